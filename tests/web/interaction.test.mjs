// The page as a user works it, on a program whose every allocation is known.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { IS_FIREFOX } from "./browser.mjs";
import { compileShop, figure, folder, pageTests, record, rows, settle, show, text, tracelens } from "./support.mjs";

const shop = record("shop", [compileShop("shop")]);
const [{ totals }] = shop.report().processes;
const ROW_HEIGHT = 20;
const MIB = 2 ** 20;

const firstWord = (words) => words.split(" ")[0];
const focused = (page) => text(page, ".focus .code");

/** Walks down the heaviest boxes with the keyboard, and returns their names. */
async function walkDown(page) {
  await settle(page);
  await page.focus("canvas");
  const names = [];
  for (let last = ""; ; ) {
    await page.keyboard.press("ArrowDown");
    const name = await text(page, ".tooltip strong");
    if (name === last) return names;
    names.push(name.replace(/\(.*/, ""));
    last = name;
  }
}

async function colorAt(page, x, row) {
  await settle(page);
  // From a copy: the browser warns about reading the page's own canvas often.
  const read = (canvas, [x, y]) => {
    const copy = new OffscreenCanvas(1, 1).getContext("2d");
    copy.drawImage(canvas, -x, -y);
    return [...copy.getImageData(0, 0, 1, 1).data];
  };
  return page.$eval("canvas", read, [x, row * ROW_HEIGHT + 1]);
}

pageTests("interaction", {
  async "a click zooms, a reload keeps the zoom, and Back undoes it"(open) {
    const page = await open(shop.page, { process: 0, view: "flame", up: 1 });
    const position = { x: 20, y: 1.5 * ROW_HEIGHT };
    await page.hover("canvas", { position });
    assert.match(
      await text(page, ".tooltip"),
      /^load_catalog.*2\.00 MiB 2,097,152 bytes held at the peak.*shop\.cpp:27.*application/,
    );
    await page.click("canvas", { position });
    assert.equal(await figure(page, ".focus"), 2 * MIB);
    await page.hover("canvas", { position: { x: 1200, y: 2.5 * ROW_HEIGHT } });
    assert.match(await text(page, ".tooltip"), /^main.*100% of the zoom/);
    await page.reload();
    assert.equal(await focused(page), "load_catalog");
    await page.goBack();
    assert.equal(await figure(page, ".focus"), totals.peak_bytes);
  },

  async "the keyboard switches views, searches, moves and zooms"(open) {
    const page = await open(shop.page, { process: 0 });
    await page.keyboard.press("2");
    assert.deepEqual((await walkDown(page)).slice(-2), ["main", "load_catalog"]);
    await page.keyboard.press("ArrowRight");
    await page.keyboard.press("Enter");
    assert.equal(await figure(page, ".focus"), 40 * 30_000);
    await page.keyboard.press("Backspace");
    assert.equal(await focused(page), "main");
    await page.keyboard.press("Escape");
    assert.equal(await figure(page, ".focus"), totals.peak_bytes);
    await page.keyboard.type("/fill_cache|open_s");
    assert.equal(await figure(page, ".matched"), 40 * 50_000);
    await page.goBack();
    await settle(page);
    assert.equal(await page.inputValue("[type=search]"), "");
  },

  async "a search colours its matches, and a bad one says what is wrong"(open) {
    const page = await open(shop.page, { process: 0, view: "flame", up: 1 });
    const plain = await colorAt(page, 20, 1);
    await page.fill("[type=search]", "catalog");
    assert.notDeepEqual(await colorAt(page, 20, 1), plain);
    assert.deepEqual([(await colorAt(page, 20, 1))[3], (await colorAt(page, 20, 2))[3] < 128], [255, true]);
    await page.check("text=Only matches");
    assert.equal(await figure(page, ".focus"), 2 * MIB);
    await page.fill("[type=search]", "catalog(");
    assert.match(await page.textContent("[role=alert]"), /Unterminated group/);
    assert.equal(await figure(page, ".focus"), totals.peak_bytes);
  },

  async "a deep recursion scrolls to its end, and folds"(open) {
    const page = await open(shop.page, { view: "flame", search: "parse_item", only: 1 });
    const parsing = async () => (await walkDown(page)).filter((name) => name.startsWith("parse_"));
    assert.equal((await parsing()).length, 122);
    await page.check("text=Fold recursion");
    assert.deepEqual(await parsing(), ["parse_list", "parse_item"]);
    assert.equal(await figure(page, ".focus"), 5000);
  },

  async "a container's memory belongs to its user, unless allocator frames are shown"(open) {
    const page = await open(shop.page, { view: "functions", search: "^sum_totals" });
    assert.deepEqual(
      (await rows(page)).map(({ self, total }) => [self, total]),
      [[40_000, 40_000]],
    );
    await page.check("text=Allocator frames");
    assert.deepEqual(
      (await rows(page)).map(({ self, total }) => [self, total]),
      [[0, 40_000]],
    );
  },

  async "a range of time shows who grew in it"(open) {
    const page = await open(shop.page, { process: 0, view: "time" });
    // Ranges are given by the heap's size, as a busy machine stretches the program's phases unevenly.
    const [{ timeline, start_ns, end_ns }] = JSON.parse(readFileSync(shop.profile)).processes;
    const reaching = (bytes) =>
      (timeline.time_ns[timeline.heap_bytes.findIndex((heap) => heap >= bytes)] - start_ns) / (end_ns - start_ns);
    const drag = async (from, to) => {
      await settle(page);
      const { x, y, width } = await page.locator(".u-over").first().boundingBox();
      await page.mouse.move(x + reaching(from) * width, y + 40);
      await page.mouse.down();
      await page.mouse.move(x + reaching(to) * width, y + 40, { steps: 4 });
      await page.mouse.up();
      return (await rows(page)).filter((row) => row.change > 10_000);
    };

    const early = await drag(2.8e6, 3.4e6);
    assert.equal(firstWord(early[0].site), "fill_cache");
    assert.equal(early[0].change % 30_000, 0);
    const late = await drag(3.8e6, 4.4e6);
    assert.equal(firstWord(late[0].site), "open_sessions");
    assert.ok(!late.some((row) => row.site.startsWith("load_catalog")));
    assert.equal(late[0].change, late[0].after - late[0].before);
    await page.click("text=Clear the range");
    assert.equal((await rows(page))[0].change, 2 * MIB);

    await page.click("nav >> text=Overview");
    assert.equal(firstWord((await drag(3.8e6, 4.4e6))[0].site), "open_sessions");
  },

  async "a table sorts, filters and leads to the flame graph"(open) {
    const page = await open(shop.page, { view: "sites", search: "^(format_prices|load_catalog|fill_cache)" });
    const order = async () => (await rows(page)).map((row) => firstWord(row.site));
    assert.deepEqual(await order(), ["load_catalog", "fill_cache", "format_prices"]);
    await page.click("th >> text=Site");
    assert.deepEqual(await order(), ["fill_cache", "format_prices", "load_catalog"]);
    await page.click("th >> text=Allocations");
    assert.deepEqual(await order(), ["format_prices", "fill_cache", "load_catalog"]);
    await page.click("th >> text=Allocations");
    assert.deepEqual(await order(), ["load_catalog", "fill_cache", "format_prices"]);
    await page.click(".table tbody tr");
    await page.keyboard.press("ArrowDown");
    await page.click("text=Show in the flame graph");
    assert.equal(await focused(page), "fill_cache");
  },

  async "a function lists its callers and callees"(open) {
    const page = await open(shop.page, { view: "functions", search: "^parse_list" });
    await page.click(".table tbody tr");
    const related = (title) => page.locator(`[aria-label=${title}] .code`).allTextContents();
    await settle(page);
    assert.deepEqual(
      [(await related("Callers")).sort(), await related("Callees")],
      [["main", "parse_item"], ["parse_item"]],
    );
    await page.click("[aria-label=Callers] >> text=main");
    assert.equal(await figure(page, '[aria-label=Callees] li:has-text("fill_cache")'), 40 * 30_000);
  },

  async "the theme follows the system and the button, canvas included"(open) {
    const page = await open(shop.page, { view: "flame" });
    const brightness = async () => (await colorAt(page, 600, 0))[0];
    assert.ok((await brightness()) > 200);
    // Playwright cannot change the system's theme for Firefox.
    if (IS_FIREFOX) await page.click('[aria-label="Switch to the dark theme"]');
    else await page.emulateMedia({ colorScheme: "dark" });
    await page.waitForSelector("[data-theme=dark]");
    assert.ok((await brightness()) < 80);
    await open(shop.page, { view: "flame" });
    assert.ok((await brightness()) < 80);
    await page.click('[aria-label="Switch to the light theme"]');
    assert.ok((await brightness()) > 200);
    await open(shop.page, { view: "flame" });
    assert.ok((await brightness()) > 200, "the choice is remembered");
  },

  async "a diff matches a rebuilt program by names, in red and blue"(open) {
    const rebuilt = record("rebuilt", [compileShop("shop-2", "-DNEW_RELEASE")]);
    tracelens("diff", shop.profile, rebuilt.profile, "-o", "diff.html");
    const page = await open(join(folder, "diff.html"), { up: 1 });
    assert.equal(await figure(page, ".total-peak"), MIB - 300_000);
    const [grew, shrank] = [await colorAt(page, 20, 1), await colorAt(page, 1200, 1)];
    assert.ok(grew[0] > grew[2] + 50 && shrank[2] > shrank[0] + 50, `${grew} and ${shrank}`);
    await show(page, { view: "sites" });
    assert.deepEqual(
      (await rows(page)).map(({ site, before, after }) => [firstWord(site), before, after]),
      [
        ["load_catalog", 2 * MIB, 3 * MIB],
        ["legacy_index", 300_000, 0],
      ],
    );
    // Stacks are merged by function, so no one line stands for main.
    await page.click(".table tbody tr");
    assert.equal(await page.textContent('.stack li:has(.code:text-is("main")) .muted'), "shop.cpp · shop-2");
  },
});
