// Files that are wrong, and text that looks like markup.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import {
  address,
  compileShop,
  editedPage,
  emptyPage,
  figure,
  folder,
  pageTests,
  record,
  settle,
  show,
  tracelens,
  VIEWS,
} from "./support.mjs";

const MARKUP = '</script><img src=x onerror="alert(1)"><!--<script>\\';
const program = compileShop("shop");
const shop = record("shop", [program, MARKUP, "[1,2,3]".repeat(20), "\u2028é"]);
const text = readFileSync(shop.profile, "utf8");
const [{ totals }] = shop.report().processes;

function edited(edit) {
  const profile = JSON.parse(text);
  edit(profile);
  return JSON.stringify(profile);
}

async function drop(page, contents) {
  await page.evaluate((contents) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([contents], "dropped.json"));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
  }, contents);
  await page.waitForSelector("progress", { state: "detached" });
}

pageTests("input", {
  async "a wrong file gets a message that names the cause"(open) {
    const page = await open(emptyPage());
    const cases = [
      ["", /is empty/],
      ["heaptrack v3", /not a tracelens profile/],
      ['{"name": "package"}', /not a tracelens profile/],
      ["null", /not a tracelens profile/],
      [JSON.stringify(shop.report()), /not a tracelens profile/],
      [text.slice(0, text.length / 2), /cut off/],
      [text.slice(0, text.lastIndexOf("}")), /cut off/],
      [text.replace('"strings":', '"strings"'), /not valid JSON/],
      [edited((profile) => profile.version++), /version 2.*newer tracelens/],
      [edited((profile) => profile.nodes.parent_distance.fill(0)), /nodes\.parent_distance\[1\] is not an earlier/],
      [edited((profile) => profile.frames.inlined_into.fill(1)), /frames\.inlined_into\[1\] is not an earlier/],
      [edited((profile) => profile.processes[0].heap_sites.stack.fill(1e9)), /heap_sites\.stack\[0\] is out of range/],
      [edited((profile) => profile.processes[0].heap_sites.bytes.fill("1")), /bytes\[0\] is not a count/],
      [edited((profile) => profile.processes[0].heap_sites.bytes.pop()), /different lengths/],
      [edited((profile) => profile.processes.reverse()), /parent is not an earlier process/],
    ];
    for (const [contents, message] of cases) {
      await drop(page, contents);
      assert.match(await page.textContent("[role=alert]"), message);
    }
  },

  async "a wrong file does not cost the open profile"(open) {
    const page = await open(shop.page);
    await drop(page, "nonsense");
    await page.click("text=Back to the open profile");
    assert.equal(await figure(page, ".total-peak"), totals.peak_bytes);
  },

  async "a page that is cut off says so, wherever the cut is"(open) {
    tracelens("diff", shop.profile, shop.profile, "-o", "diff.html");
    const whole = readFileSync(join(folder, "diff.html"));
    const data = '<script type="application/zlib">';
    const [inStyles, inScript] = [whole.indexOf("</style>") - 9, whole.lastIndexOf("<script>") + 9];
    for (const length of [inStyles, inScript, whole.indexOf(`\n${data}`), whole.lastIndexOf(data), -500]) {
      writeFileSync(join(folder, "cut.html"), whole.subarray(0, length));
      assert.match(await (await open(join(folder, "cut.html"))).textContent("[role=alert]"), /cut off/);
    }
  },

  async "a profile saved by an editor reads the same"(open) {
    const page = await open(emptyPage());
    const reordered = Object.fromEntries(Object.entries(JSON.parse(text)).reverse());
    await drop(page, `\ufeff${JSON.stringify(reordered, null, 2).replaceAll("\n", "\r\n")}`);
    assert.equal(await figure(page, ".total-peak"), totals.peak_bytes);
  },

  async "a profile in gzip reads the same, unless it is cut off"(open) {
    const choose = async (buffer) => {
      const page = await open(emptyPage());
      await page.setInputFiles("[type=file]", { name: "a.json.gz", mimeType: "application/gzip", buffer });
      return page;
    };
    assert.equal(await figure(await choose(gzipSync(text)), ".total-peak"), totals.peak_bytes);
    const cut = await choose(gzipSync(text).subarray(0, -20));
    assert.match(await cut.textContent("[role=alert]"), /a\.json\.gz: Its compressed data is damaged or cut off/);
  },

  async "a long column keeps counts that need more than 31 bits"(open) {
    const page = await open(emptyPage());
    for (const bytes of [2 ** 31 - 1, 2 ** 31, 2 ** 46]) {
      const repeated = edited(({ processes: [{ heap_sites }] }) => {
        for (const column of Object.values(heap_sites)) column.push(...Array(100).fill(column[0]));
        heap_sites.bytes.fill(0).fill(bytes, -100);
      });
      await drop(page, repeated);
      await show(page, { process: 0 });
      assert.equal(await figure(page, ".total-bytes"), 100 * bytes);
    }
  },

  async "of two chosen files the user picks the old one, and can swap them"(open) {
    const later = record("later", [program, "retain"]);
    const page = await open(emptyPage());
    await page.setInputFiles("[type=file]", [later.profile, shop.profile]);
    const allocations = ({ report }) => report().processes.reduce((sum, { totals }) => sum + totals.allocations, 0);
    await page.click("button >> text=later.json");
    assert.equal(await figure(page, ".total-count"), allocations(shop) - allocations(later));
    assert.match(await page.textContent(".diff-summary"), /Old later\.json.*New shop\.json/);
    await page.click("text=Swap");
    await page.waitForSelector("text=/^Old shop/");
    assert.equal(await figure(page, ".total-count"), allocations(later) - allocations(shop));
  },

  async "an address from another profile picks nothing in this one"(open) {
    const page = await open(shop.page);
    await page.selectOption("select", "1/");
    const picked = await address(page);
    assert.equal(await (await open(shop.page, picked)).inputValue("select"), "1/");
    await open(
      editedPage(shop.profile, (profile) => profile.start_unix_ms++),
      picked,
    );
    assert.equal(await page.inputValue("select"), "/");
    await open(emptyPage(), { process: 1 });
    await drop(page, text);
    assert.equal(await page.inputValue("select"), "/");
  },

  async "an incomplete profile says so, with its warnings"(open) {
    const page = await open(emptyPage());
    await drop(
      page,
      edited((profile) => Object.assign(profile, { complete: false, warnings: [MARKUP] })),
    );
    const [incomplete, warning] = await page.locator(".notices li").allTextContents();
    assert.deepEqual([incomplete.split(":")[0], warning], ["Incomplete profile", MARKUP]);
  },

  async "commands, names and paths stay text in every view"(open) {
    const page = await open(shop.page);
    assert.equal(await page.textContent("h1"), `./shop '${MARKUP}' '${"[1,2,3]".repeat(20)}' '\u2028é'`);
    for (const view of VIEWS) {
      await show(page, { view });
      assert.equal(await page.locator("#app :is(img, script)").count(), 0, view);
    }
    await show(page, { view: "flame", search: "render", only: 1, up: 1 });
    await page.hover("canvas", { position: { x: 20, y: 30 } });
    assert.match(await page.textContent(".tooltip"), /render<img>.*<!--<script><img src=x onerror=alert\(1\)>\.cpp/);
  },

  async "every view copes with a program that allocates nothing, and with a stale address"(open) {
    const stale = { process: 99, thread: 7, by: "x", zoom: "zz.-1.!", range: "9-.", sort: "x", pick: 1e9, kind: "x" };
    const idle = record("idle", ["/bin/true"]);
    for (const [path, state] of [
      [idle.page, {}],
      [shop.page, stale],
    ]) {
      const page = await open(path);
      for (const view of VIEWS) {
        await show(page, { ...state, view });
        await settle(page);
        assert.ok((await page.locator("main :is(.empty, canvas, tbody tr)").count()) > 0, view);
        assert.doesNotMatch(await page.textContent("main"), /NaN|undefined|Infinity/, view);
      }
    }
  },
});
