// The page shows what tracelens worked out, also for a profile that is older than those conclusions.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { editedPage, emptyPage, figure, folder, HERE, pageTests, record, rows, show, tracelens } from "./support.mjs";

const VERSION_1 = join(HERE, "../viewer/version1.json");

const pageOf = (edit) => editedPage(VERSION_1, (profile) => edit(profile.processes[1]));

async function dropped(open, path) {
  const page = await open(emptyPage());
  await page.setInputFiles("[type=file]", path);
  await page.waitForSelector("main");
  await show(page, { view: "sites", process: 1 });
  return rows(page);
}

pageTests("conclusions", {
  async "an old profile gets the report's names, and the same figures if it is dropped"(open) {
    const made = await rows(
      await open(
        pageOf(() => {}),
        { view: "sites", process: 1, sort: "peak" },
      ),
    );
    const leads = tracelens("report", VERSION_1, "--program", "shop", "--by", "peak").matchAll(/% {2}(\S+)/g);
    assert.deepEqual(
      made.map(({ site }) => site.split(" ")[0]),
      [...leads].map(([, name]) => name),
    );
    const figures = (sites) => sites.map(({ site, ...rest }) => rest);
    assert.deepEqual(figures(await dropped(open, VERSION_1)), figures(made));
  },

  async "a new profile carries its names with it"(open) {
    execFileSync("c++", ["-O1", "-g", "-fno-builtin", join(HERE, "../viewer/programs/shop.cpp"), "-o", "shop"], {
      cwd: folder,
    });
    const recorded = record("shop", ["./shop", "1000"]);
    const made = await rows(await open(recorded.page, { view: "sites" }));
    assert.match(made[0].site, /^shop::remember shop\.cpp/);
    assert.deepEqual(await dropped(open, recorded.profile), made);
  },

  async "direct leaks lead, and have a figure of their own"(open) {
    const path = pageOf((process) => {
      const [held] = process.leaks.site;
      const holder = process.heap_sites.unfreed_blocks.indexOf(1);
      process.leaks = { site: [held, holder], blocks: [1000, 1], bytes: [100000, 24] };
      process.held_leaks = { site: [held], blocks: [1000], bytes: [100000], holders: [[holder]] };
      process.tells_direct_leaks = true;
    });
    const page = await open(path, { process: 1 });
    assert.match(await page.textContent(".total-leaked"), /24.B directly/);
    const listed = await page.locator(".top-site[href*='sort=leaked']").allTextContents();
    assert.deepEqual(
      listed.map((text) => /print_receipt.*indirect/.test(text)),
      [false, true],
    );
    await show(page, { process: 1, view: "flame", by: "direct" });
    assert.equal(await figure(page, ".focus"), 24);
  },

  async "a hidden heap is named above every view, and peak RSS is among the totals"(open) {
    const hidden_heaps = [{ code: "python", text: "Set PYTHONMALLOC=malloc" }];
    const page = await open(
      pageOf((process) => Object.assign(process, { hidden_heaps, leaks: {}, peak_rss_bytes: 1e8 })),
    );
    assert.equal(await figure(page, ".total-rss"), 1e8);
    await show(page, { view: "flame", by: "leaked" });
    assert.match(await page.textContent(".notices"), /shop miss a heap: Set PYTHONMALLOC=malloc/);
    assert.match(await page.textContent(".empty"), /No leak in the traced heap/);
  },
});
