// The address, in a browser that limits how often it may change, as users' browsers do.
import assert from "node:assert/strict";
import { address, pageTests, record, rows } from "./support.mjs";

const listing = record("listing", ["ls", "-l"]);

pageTests(
  "address",
  {
    async "a held key outlasts the browser's limit on changes of the address"(open) {
      const page = await open(listing.page, { view: "modules" });
      await page.$eval("[type=search]", async (input) => {
        for (const value of [...Array(250).keys(), "libc\\.so"]) {
          Object.assign(input, { value }).dispatchEvent(new Event("input"));
          await Promise.resolve();
        }
      });
      assert.deepEqual(
        (await rows(page)).map(({ name }) => name.split(".")[0]),
        ["libc"],
      );
      await page.waitForFunction(() => location.hash.includes("search=libc"));
      await page.goBack();
      assert.deepEqual(await address(page), { view: "modules" });
    },
  },
  { limitsAddressChanges: true },
);
