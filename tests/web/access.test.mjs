// axe-core on every view, with its details open, in both themes.
import assert from "node:assert/strict";
import { fromPackages } from "./browser.mjs";
import { pageOf, recordServer } from "./server.mjs";
import { emptyPage, pageTests, settle, show, VIEWS } from "./support.mjs";

const { snapshots } = await recordServer(2);
const axe = fromPackages("axe-core");

async function violations(page) {
  const found = [];
  for (const theme of ["light", "dark"]) {
    await settle(page);
    const results = await page.evaluate(async (theme) => {
      document.documentElement.dataset.theme = theme;
      return (await window.axe.run({ resultTypes: ["violations"] })).violations;
    }, theme);
    for (const { id, impact, nodes } of results) {
      if (impact === "serious" || impact === "critical")
        found.push(`${theme} ${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
    }
  }
  return found;
}

async function expectAccessible(page, views) {
  await page.evaluate(axe.source);
  const found = views.length > 0 ? [] : await violations(page);
  for (const view of views) {
    await show(page, { view });
    await page.evaluate(() => document.querySelector("tr.selectable")?.click());
    found.push(...(await violations(page)).map((text) => `${view}: ${text}`));
  }
  assert.deepEqual(found, []);
}

pageTests("access", {
  async "a profile"(open) {
    await expectAccessible(await open(pageOf("view", snapshots[1], "--source")), VIEWS);
  },

  async "a series and a diff"(open) {
    await expectAccessible(await open(pageOf("view", ...snapshots)), ["series", "time"]);
    await expectAccessible(await open(pageOf("diff", ...snapshots)), ["flame", "sites", "holders"]);
  },

  async "the empty page"(open) {
    await expectAccessible(await open(emptyPage()), []);
  },
});
