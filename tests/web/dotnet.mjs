// The page of a .NET program. test_page.py runs this, as it knows how to get the SDK and build the program.
import assert from "node:assert/strict";
import { pageTests, record, rows, show } from "./support.mjs";

const traced = record("dotnet", [process.env.TEST_DOTNET, process.env.TEST_ASSEMBLY, "pid", "leak", "gzip", "garbage"]);
const [{ owners, managed_sites }] = traced.report().processes;

pageTests(".NET", {
  async "the overview has the GC heap, and splits native memory as the report does"(open) {
    const page = await open(traced.page);
    assert.match(await page.textContent(".u-legend"), /GC heap/);
    const parts = await page.$$eval(".parts data", (all) => all.map((amount) => Number(amount.value)));
    assert.deepEqual(
      parts.slice(0, 3),
      [owners.application, owners.native_libraries, owners.runtime].map((owner) => owner.peak_bytes),
    );
    assert.ok(parts.every((bytes) => bytes > 0));
  },

  async "managed allocations stand apart from native ones"(open) {
    const page = await open(traced.page, { view: "sites", kind: "managed_sites" });
    const shown = await rows(page);
    assert.deepEqual(
      shown.map((row) => row.managed),
      managed_sites.slice(0, 100).map((site) => site.bytes),
    );
    assert.match(shown[0].site, /^Shop\.Garbage\./);
    assert.ok(shown[0].site.includes(managed_sites[0].type));
  },

  async "a call reads from the application's method down to libc"(open) {
    const page = await open(traced.page);
    await show(page, { view: "calls", search: "get_ProcessId" });
    await page.click(".table tbody tr");
    await page.waitForSelector(".detail");
    const chain = (await page.locator(".stack .code").allTextContents()).join(" ");
    assert.match(chain, /Shop\.Program\.Main .*System\.Environment\.get_ProcessId .*SystemNative_GetPid getpid$/);
  },
});
