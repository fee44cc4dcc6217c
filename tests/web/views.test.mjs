// Each view must say whose figures it shows and from when, and keep its place as the user moves about.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  editedPage,
  figure,
  folder,
  HERE,
  pageTests,
  record,
  rows,
  settle,
  show,
  text,
  tracelens,
  VIEWS,
} from "./support.mjs";

const SOURCE = join(HERE, "service.c");
const compile = (...flags) => execFileSync("cc", ["-g", "-fno-builtin", "-pthread", SOURCE, ...flags], { cwd: folder });
compile("-DSECOND_UNIT", "-c", "-o", "second.o");
compile("second.o", "-o", "service");
const service = record("service", ["./service"], "--calls", "all");
const [parent, child] = JSON.parse(readFileSync(service.profile)).processes;

const MIB = 2 ** 20;
const lineOf = (text) =>
  readFileSync(SOURCE, "utf8")
    .split("\n")
    .findIndex((line) => line.includes(text)) + 1;
const firstWord = (text) => text.split(" ")[0];
const seconds = (time_ns) => ((time_ns - parent.start_ns) / 1e9).toFixed(6);
const isReport = (bytes) => bytes > 100 * MIB && bytes < 200 * MIB;
const reportStart = parent.timeline.time_ns[parent.timeline.heap_bytes.findIndex(isReport)];

async function search(page, query) {
  await page.fill("[type=search]", query);
  return rows(page);
}

const focusIsOn = async (page, selector) => {
  await settle(page);
  return page.evaluate((selector) => document.activeElement.matches(selector), selector);
};

async function scrollOf(page, selector) {
  await settle(page);
  return page.$eval(selector, (element) => element.scrollTop);
}

async function scroll(page, selector, top) {
  await page.$eval(selector, (element, top) => element.scrollTo(0, top), top);
  assert.equal(await scrollOf(page, selector), top);
}

pageTests("views", {
  async "a site that grows in many threads is seen beside their larger buffers"(open) {
    // When the collector takes its samples depends on the machine's load, so these two are made from the sites.
    const path = editedPage(service.profile, ({ processes: [first] }) => {
      const sample = (time_ns, sizes) => {
        const sites = [...first.heap_sites.bytes.keys()].filter((row) => sizes.includes(first.heap_sites.bytes[row]));
        const bytes = sites.map((row) => first.heap_sites.bytes[row]);
        return { time_ns, sites, bytes, heap_bytes: bytes.reduce((sum, part) => sum + part) };
      };
      first.heap_samples = [sample(first.end_ns + 1e9, [MIB]), sample(first.end_ns + 2e9, [MIB, 100_000])];
    });
    const page = await open(path, {
      view: "time",
      range: `${seconds(parent.end_ns + 1e9)}-${seconds(parent.end_ns + 2e9)}`,
    });
    assert.deepEqual(
      (await rows(page)).map(({ site, change }) => [firstWord(site), change]),
      [["cache_put", 16 * 100_000]],
    );
  },

  async "a spike inside a range leads to its sites"(open) {
    const range = `0-${seconds(parent.end_ns)}`;
    const page = await open(service.page, { view: "time", range });
    await page.click(".spike a");
    const [{ site, change }] = await rows(page);
    assert.deepEqual([firstWord(site), change], ["import_batch", 200 * MIB]);
  },

  async "a drag up to a lesser spike, or into it, shows its sites"(open) {
    const page = await open(service.page);
    const reportEnd = parent.timeline.time_ns[parent.timeline.heap_bytes.findLastIndex(isReport)];
    for (const [from, to] of [
      [reportStart - 1e8, reportStart - 2e6],
      [reportStart - 1e8, (reportStart + reportEnd) / 2],
    ]) {
      await show(page, { view: "time", range: `${seconds(from)}-${seconds(to)}` });
      const [{ site, change }] = await rows(page);
      assert.deepEqual([firstWord(site), change], ["build_report", 100 * MIB]);
    }
  },

  async "a spike that no sample caught is said to be unknown, with the sites that could have made it"(open) {
    const path = editedPage(service.profile, ({ processes: [first] }) => {
      first.heap_samples = first.heap_samples.filter(({ heap_bytes }) => !isReport(heap_bytes));
    });
    const page = await open(path, { view: "time", range: `${seconds(reportStart)}-${seconds(reportStart + 1e6)}` });
    assert.ok(isReport(await figure(page, ".spike")));
    assert.match(await text(page, ".spike"), /not recorded.*build_report/);
    assert.ok(Number(await page.inputValue("[aria-label=From]")) < Number(await page.inputValue("[aria-label=To]")));
    const { x, y, width } = await page.locator(".u-over").boundingBox();
    await page.mouse.move(x + (width * seconds(reportStart + 1e8)) / seconds(parent.end_ns), y + 40);
    assert.match(await text(page, ".u-legend"), /whole heap10\d MiB.*unknown/);
  },

  async "Time and RSS say which figures are not a picked thread's, and what a child inherited"(open) {
    const page = await open(service.page, { view: "time", process: 0, thread: 1 });
    assert.match(await text(page, ".above"), /sites of thread .*the heap of all threads changed/);
    await show(page, { view: "resident", process: 0, thread: 1 });
    assert.match(await text(page, ".above"), /whole process.*mapped itself in thread/);
    assert.equal(await figure(page, ".split-notes"), 123456);
    assert.doesNotMatch(await text(page, ".above"), /forked/);
    await show(page, { view: "resident", process: 1 });
    assert.match(await text(page, ".above"), /forked child/);
  },

  async "a later process has one clock, from its own start"(open) {
    const path = editedPage(service.profile, ({ processes: [, later] }) => {
      Object.assign(later, { peak_ns: later.start_ns + 4e9, end_ns: later.start_ns + 9e9 });
    });
    const page = await open(path, { process: 1 });
    assert.match(await text(page, ".heading"), /ran 9\.00 s · started .* into the run/);
    assert.match(await text(page, ".total-peak"), /4\.00 s after its start/);
    await show(page, { process: 1, view: "time", range: "0-4" });
    assert.deepEqual(
      [await page.inputValue("[aria-label=From]"), await page.inputValue("[aria-label=To]")],
      ["0", "4"],
    );
  },

  async "with only the matches drawn, shares are still of all"(open) {
    const page = await open(service.page, { view: "flame", by: "bytes", search: "build_report", only: 1 });
    const built = await figure(page, ".focus");
    const share = `${((100 * built) / (parent.totals.bytes + child.totals.bytes)).toFixed(1)}% of all`;
    assert.match(await text(page, ".focus"), /^100 MiB in the matches, of 3\d\d MiB allocated in all/);
    await page.hover("canvas", { position: { x: 20, y: 10 } });
    assert.ok((await text(page, ".tooltip")).includes(share));
    await page.click("text=Next match");
    assert.ok((await text(page, ".focus")).includes(share));
  },

  async "matches narrower than a pixel can be reached, one after the other"(open) {
    const page = await open(service.page, { view: "flame", search: "^init$", process: 0 });
    const reached = [];
    for (let step = 0; step < 3; step++) {
      await page.click("text=Next match");
      reached.push(await figure(page, ".focus"));
    }
    assert.deepEqual(reached, [2222, 1111, 2222]);
  },

  async "a search does not follow the user to where it means something else"(open) {
    const page = await open(service.page, { view: "flame", search: "cache_put", only: 1 });
    await page.click("nav >> text=Sites");
    assert.equal((await rows(page)).length, 1);
    await page.click("nav >> text=Overview");
    await page.click(".total-peak");
    assert.equal(await figure(page, ".focus"), parent.totals.peak_bytes);
    await show(page, { view: "processes", search: "service" });
    await page.click("nav >> text=Sites");
    await settle(page);
    assert.equal(await page.inputValue("[type=search]"), "");
  },

  async "a line, a pid or an error finds its row"(open) {
    const page = await open(service.page, { view: "sites" });
    const sizes = async (query) => (await search(page, query)).map((row) => row.peak);
    assert.deepEqual(await sizes(`service.c:${lineOf("keep(300000)")}`), [300000]);
    assert.deepEqual(await sizes(`main:${lineOf("keep(200000)")}`), [200000]);
    await show(page, { view: "processes" });
    assert.deepEqual(
      (await search(page, `${child.pid}`)).map((row) => row.peak),
      [child.totals.peak_bytes],
    );
    await show(page, { view: "calls" });
    assert.deepEqual(
      (await search(page, "ENOENT")).map((row) => row.notes),
      ["ENOENT × 1"],
    );
    const path = editedPage(service.profile, (profile) => {
      profile.strings = profile.strings.map((name) => name.replace(/libc\.so\.6$/, "libstdc++.so.6"));
    });
    await open(path, { view: "modules" });
    assert.deepEqual(
      (await search(page, "libstdc++")).map((row) => firstWord(row.name)),
      ["libstdc++.so.6"],
    );
  },

  async "static functions of one name have a row each"(open) {
    const shown = await rows(await open(service.page, { view: "functions", search: "^init$" }));
    assert.deepEqual(
      shown.map(({ name, self }) => [name.match(/\w+\.c$/)[0], self]),
      [
        ["second.c", 2222],
        ["service.c", 1111],
      ],
    );
  },

  async "so have Python's, and its sites that differ only further in have labels of their own"(open) {
    const body = "def load(kept):\n    kept.append(bytes(SIZE))\n    kept.append(bytearray(SIZE))\n";
    writeFileSync(join(folder, "small.py"), body.replaceAll("SIZE", "1000000"));
    writeFileSync(join(folder, "large.py"), body.replaceAll("SIZE", "3000000"));
    const main = "import small, large, json\nkept = []\nsmall.load(kept)\nlarge.load(kept)\n";
    const library = "kept.append((json.dumps('a' * 2000000), json.loads('[' + '0,' * 400000 + '0]')))\n";
    writeFileSync(join(folder, "main.py"), main + library);
    const python = record("python", ["/usr/bin/python3", "-B", "main.py"]);
    const page = await open(python.page, { view: "functions", search: "^load$" });
    assert.deepEqual(
      (await rows(page)).map(({ name, self }) => [name.match(/\w+\.py$/)?.[0], Math.round(self / 1e6)]),
      [
        ["large.py", 6],
        ["small.py", 2],
      ],
    );
    await show(page, { view: "flame" });
    assert.match(await text(page, ".legend"), /managed/);
    await show(page, { view: "time" });
    const labels = await page.locator(".u-label").allTextContents();
    assert.equal(new Set(labels).size, labels.length, `${labels}`);
  },

  async "callers have their lines, which tell the sites of one function apart"(open) {
    const page = await open(service.page, { view: "functions", search: "^keep$", process: 0 });
    await page.click(".table tbody tr");
    await settle(page);
    assert.deepEqual(
      await page.locator("[aria-label=Callers] a").allTextContents(),
      ["keep(300000)", "keep(200000)", "keep(1)"].map((call) => `main service.c:${lineOf(call)}`),
    );
    await show(page, { view: "time", search: "^keep$", process: 0 });
    assert.equal(new Set((await rows(page)).map((row) => row.site)).size, 3);
    const labels = await page.locator(".u-label").allTextContents();
    assert.equal(new Set(labels.filter((label) => label.startsWith("keep"))).size, 3);
  },

  async "a diff lists the largest change first, by its --by, and gives each snapshot its own time"(open) {
    const snapshot = (name, edit) => {
      const profile = { ...JSON.parse(readFileSync(service.profile)), snapshot: true };
      edit(profile.processes[0], profile.processes[0].heap_sites.bytes);
      writeFileSync(join(folder, name), JSON.stringify(profile));
      return name;
    };
    const later = snapshot("later.json", (process, bytes) => {
      process.end_ns += 60e9;
      bytes[bytes.indexOf(100 * MIB)] = 0;
      bytes[bytes.indexOf(1111)] += 5;
    });
    tracelens(
      "diff",
      snapshot("earlier.json", () => {}),
      later,
      "--by=bytes",
      "-o",
      "diff.html",
    );
    const page = await open(join(folder, "diff.html"), { view: "sites" });
    assert.deepEqual(
      (await rows(page)).map((row) => row.change),
      [-100 * MIB, 5],
    );
    const [before, after] = await page.locator(".profile .muted").allTextContents();
    assert.notEqual(before.replace(/,[^,]*$/, ""), after.replace(/,[^,]*$/, ""));
    await page.click(".table tbody tr");
    assert.match(await text(page, ".figures"), /-104,857,600 bytes/);
  },

  async "Back undoes each search, zoom and pick"(open) {
    const page = await open(service.page, { view: "flame", up: 1 });
    await page.keyboard.type("/import_batch");
    await page.click("canvas", { position: { x: 20, y: 30 } });
    await page.keyboard.type("/keep");
    await page.goBack();
    assert.equal(await text(page, ".focus .code"), "import_batch");
    assert.equal(await page.inputValue("[type=search]"), "import_batch");

    await show(page, { view: "functions" });
    await page.click(".table tbody tr:nth-child(1)");
    await page.click(".table tbody tr:nth-child(2)");
    await page.goBack();
    assert.equal(await text(page, ".detail h2"), "import_batch");
  },

  async "a double click zooms once"(open) {
    const page = await open(service.page, { view: "flame", up: 1 });
    await page.evaluate(() => {
      const click = (row, detail) => {
        const canvas = document.querySelector("canvas");
        const { left, top } = canvas.getBoundingClientRect();
        canvas.dispatchEvent(new MouseEvent("click", { clientX: left + 20, clientY: top + 20 * row + 10, detail }));
      };
      // The zoom may scroll another row under the pointer.
      click(1, 1);
      click(2, 2);
    });
    assert.equal(await text(page, ".focus .code"), "import_batch");
  },

  async "the keyboard alone reaches a leak's exact bytes"(open) {
    const page = await open(service.page, { process: 0, by: "leaked" });
    await page.keyboard.press("2");
    assert.ok(await focusIsOn(page, "canvas"));
    await page.keyboard.press("5");
    assert.ok(await focusIsOn(page, "tbody tr"));
    await page.keyboard.type("/lose\n");
    assert.ok(await focusIsOn(page, "tbody tr"));
    await page.keyboard.press("Enter");
    assert.match(await text(page, ".figures"), /Leaked121 KiB 123,456 bytes/);
    await page.focus(".detail a");
    await page.keyboard.press("Escape");
    assert.ok(await focusIsOn(page, "tbody tr"));
    assert.equal(await page.locator(".detail").count(), 0);
    await page.keyboard.press("/");
    await page.keyboard.press("Escape");
    assert.ok((await focusIsOn(page, "tbody tr")) && (await rows(page)).length > 1);
  },

  async "the chosen figure carries across views"(open) {
    const page = await open(service.page, { view: "flame" });
    await page.click("button >> text=Leaked");
    await page.click("nav >> text=Sites");
    assert.equal(firstWord((await rows(page))[0].site), "lose");
    await page.click("th >> text=Allocations");
    await page.click("nav >> text=Functions");
    assert.equal(await text(page, "[aria-pressed=true]"), "Allocations");
  },

  async "a new sort or pick starts at the top, and Back returns to the place"(open) {
    const page = await open(service.page, { view: "sites", group: "stack", search: "^branch" });
    await page.setViewportSize({ width: 1280, height: 400 });
    await page.click(".table tbody tr");
    await scroll(page, ".detail", 50);
    await page.keyboard.press("ArrowDown");
    assert.equal(await scrollOf(page, ".detail"), 0);
    await scroll(page, ".pane", 900);
    // A real click, but not Playwright's, leaves the table where it is.
    await page.dispatchEvent("th >> text=Unfreed", "click");
    assert.equal(await scrollOf(page, ".pane"), 0);
    await page.goBack();
    assert.equal(await scrollOf(page, ".pane"), 900);
    await page.click("nav >> text=Overview");
    await page.goBack();
    assert.equal(await scrollOf(page, ".pane"), 900);
  },

  async "no control or figure is cut off on a narrow screen"(open) {
    const page = await open(service.page);
    const cutOff = () =>
      [
        ...document.querySelectorAll(
          ":is(header, .toolbar, .status, .page, .above) :is(a, button, input, select, data), td data",
        ),
      ]
        .filter((element) => {
          const { left, right } = element.getBoundingClientRect();
          return left < 0 || right > innerWidth;
        })
        .map((element) => element.outerHTML);
    for (const width of [800, 400]) {
      await page.setViewportSize({ width, height: 800 });
      for (const view of VIEWS) {
        await show(page, { view, search: "e", pick: 3 });
        assert.deepEqual(await page.evaluate(cutOff), [], `${view} at ${width}`);
      }
    }
  },
});
