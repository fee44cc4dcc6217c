// From growth to its cause: holders, lines, what their blocks are like, and a series of snapshots.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { inflateSync } from "node:zlib";
import { lineOf, pageOf, recordServer } from "./server.mjs";
import { address, editedPage, emptyPage, figure, pageTests, rows, settle, show, text, tracelens } from "./support.mjs";

const { snapshots, profile } = await recordServer(3);
const [first, , last] = snapshots;
const report = (path, ...args) => JSON.parse(tracelens("report", path, "--json", "--top", "0", ...args)).processes[0];
const latest = report(last);
const plain = pageOf("view", last);

const ROUND_BYTES = 500 * 4000;
const firstWord = (words) => words.split(" ")[0];
const finding = (topic) => `.findings [data-topic=${topic}]`;
const holders = async (page) => (await rows(page)).map((row) => firstWord(row.holder));
const server = latest.holders.find(({ name }) => name === "g_server");
const cache = server.children.find(({ name }) => name === "cache");

pageTests("causes", {
  async "the overview names the main holder, which leads to its place in the report's tree"(open) {
    const page = await open(plain);
    assert.match(await text(page, finding("Holder")), /g_server → cache keeps/);
    assert.equal(await figure(page, finding("Holder")), cache.retained_bytes);
    await page.click(`${finding("Holder")} a`);
    const shown = await rows(page);
    for (const { name, retained_bytes, retained_blocks } of [server, ...server.children]) {
      const row = shown.find(({ holder }) => holder.includes(name));
      assert.deepEqual([row.retained, row.blocks], [retained_bytes, retained_blocks], name);
    }
    assert.match(await text(page, ".detail"), /g_server → cache.*std::vector<Page\*>/);
    assert.ok(shown.some(({ holder }) => holder.startsWith("leaked, from lose_ticket")));
  },

  async "the keyboard folds and unfolds holders, and a search finds a folded one"(open) {
    const page = await open(plain);
    await page.keyboard.press("h");
    const press = async (...keys) => {
      for (const key of keys) {
        await settle(page);
        await page.keyboard.press(key);
      }
      return holders(page);
    };
    assert.deepEqual((await press("ArrowLeft")).slice(0, 2), ["g_server", "g_scratch"]);
    assert.deepEqual((await press("ArrowRight", "ArrowRight", "ArrowLeft")).slice(0, 3), [
      "g_server",
      "cache",
      "templates",
    ]);
    assert.equal(await text(page, ".detail h2"), "cache");
    await press("ArrowLeft");
    assert.equal(await text(page, ".detail h2"), "g_server");
    await show(page, { view: "holders", search: "render" });
    assert.deepEqual(await holders(page), ["g_server", "cache", "blocks", "templates", "blocks"]);
  },

  async "a bar of the chart is as wide as its share, zooms, and leads to the sites"(open) {
    const page = await open(plain, { view: "holders" });
    const width = async (name) => (await page.locator(`.icicle [title^="${name}:"]`).boundingBox()).width + 1;
    const share = cache.retained_bytes / server.retained_bytes;
    assert.ok(Math.abs((await width("cache")) / (await width("g_server")) - share) < 0.002);
    await page.click('.icicle [title^="templates:"]');
    await settle(page);
    assert.equal(await width("templates"), await width("all"));
    await page.click('.icicle [title^="blocks from render"]');
    await page.click("text=Show the sites");
    assert.match(await text(page, "tr.picked"), /^render server\.cpp/);
  },

  async "a diff shows the holders that grew and shrank, and no others"(open) {
    const page = await open(pageOf("diff", first, last, "--by", "holders"));
    const changes = new Map((await rows(page)).map(({ holder, change }) => [firstWord(holder), change]));
    assert.deepEqual(
      ["cache", "g_scratch", "log", "templates"].map((name) => changes.get(name)),
      [2 * ROUND_BYTES, -200_000, 2 * 500 * 16, undefined],
    );
    await open(pageOf("diff", first, profile), { view: "holders" });
    assert.match(await text(page, ".empty"), /not in the new profile/);
  },

  async "holders that are unknown have their reason"(open) {
    const path = editedPage(last, ({ processes: [process] }) => {
      Object.assign(process, { holders: {}, holders_unknown: "the pointers did not fit" });
    });
    assert.match(await text(await open(path, { view: "holders" }), ".empty"), /unknown.*did not fit/);
  },

  async "the holders of objects count the native blocks that those keep alive"(open) {
    const path = editedPage(last, ({ processes: [process] }) => {
      process.gc_holders_unknown = "";
      process.gc_types = { name: ["Shop.Order"], objects: [7], bytes: [900] };
      process.gc_holders = {
        ...{ parent: [null, null], kind: ["static", "static"], name: ["Shop.Orders", "Shop.Streams"], type: ["", ""] },
        ...{
          bytes: [800, 100],
          blocks: [6, 1],
          native_bytes: [0, 5000],
          native_blocks: [0, 2],
          frame: [0, 0],
          stack: [0, 0],
        },
      };
    });
    const page = await open(path, { view: "holders" });
    assert.deepEqual(
      (await rows(page)).map(({ holder, retained, native, blocks }) => [holder.trim(), retained, native, blocks]),
      [
        ["Shop.Streams", 5100, 5000, 1],
        ["Shop.Orders", 800, 0, 6],
      ],
    );
    await page.click("text=Live objects");
    assert.deepEqual(await holders(page), ["Shop.Order"]);
  },

  async "sites are grouped as in the report, past an allocator's wrapper"(open) {
    const page = await open(plain);
    const spell = (name, bytes, count) => `${name} ${bytes} ${count}`;
    for (const group of ["line", "function"]) {
      await show(page, { view: "sites", group });
      const own = report(last, "--group", group).groups.filter(({ file }) => file.endsWith("server.cpp"));
      assert.deepEqual(
        (await rows(page))
          .filter(({ site }) => /^\S+ server\.cpp/.test(site))
          .map(({ site, unfreed, count }) => spell(firstWord(site), unfreed, count))
          .sort(),
        own.map((one) => spell(one.function.replace(/\(.*/, ""), one.unfreed_bytes, one.count)).sort(),
      );
    }
    await show(page, { view: "sites" });
    await page.click(".table tbody tr");
    assert.match(await text(page, "tr.picked"), /^render .*2 stacks/);
    await page.click("[aria-label=Stacks] li:last-child a");
    assert.equal(await figure(page, "tr.picked [data-column=unfreed]"), 50 * 4000);
  },

  async "the main leak and the worst churn lead to their lines, with sizes and lifetimes"(open) {
    const page = await open(plain);
    assert.ok((await text(page, finding("Leak"))).includes(`lose_ticket at server.cpp:${lineOf("void lose_ticket")}`));
    assert.equal(await figure(page, finding("Churn")), 3 * 500 * 40);
    await page.click(`${finding("Churn")} a`);
    assert.equal(await text(page, ".detail h2"), "parse");
    const { sizes, count } = latest.groups.find((group) => group.function.startsWith("parse"));
    const shares = (await page.locator("[aria-label=Sizes] .share").allTextContents()).map(Number.parseFloat);
    assert.match(await text(page, "[aria-label=Sizes]"), /of 60,000 blocks48 B.*1000 B/);
    assert.ok(
      sizes.every(({ blocks }, at) => Math.abs(shares[at] - (100 * blocks) / count) < 0.1),
      `${shares}`,
    );
    assert.match(await text(page, '[aria-label^="Lifetimes"]'), /under \d+ ms/);
    assert.equal(await page.locator('[aria-label^="Ages"]').count(), 0);
    await show(page, { view: "sites", search: "write_log" });
    await page.click(".table tbody tr");
    assert.match(await text(page, "[aria-label=Realloc]"), /1,499 grew a block, by 16 B.*by a factor/);
    assert.match(await text(page, '[aria-label^="Ages"]'), /1 block/);
  },

  async "what grows all through the run is a finding, and what stays level is not"(open) {
    // How a real run's growth is spread over time depends on the machine's load.
    const withSamples = (bytesAt) =>
      editedPage(last, ({ processes: [process] }) => {
        const site = process.heap_sites.unfreed_bytes.indexOf(3 * ROUND_BYTES);
        process.end_ns = process.start_ns + 10e9;
        process.heap_samples = Array.from({ length: 10 }, (_, second) => {
          const bytes = bytesAt(second);
          return { time_ns: process.start_ns + second * 1e9, heap_bytes: bytes, sites: [site], bytes: [bytes] };
        });
      });
    const page = await open(withSamples((second) => second * 500_000));
    assert.match(await text(page, finding("Growth")), /render .* kept growing, by .* between 3\.00 s and 9\.00 s/);
    assert.equal(await figure(page, finding("Growth")), 3_000_000);
    await open(withSamples((second) => Math.min(second, 5) * 500_000));
    assert.equal(await page.locator(finding("Growth")).count(), 0);
  },

  async "source is in the page only on request, as text, with figures beside its lines"(open) {
    const embedded = (path) =>
      inflateSync(Buffer.from(/zlib">([\w+/=]+)</.exec(readFileSync(path, "utf8"))[1], "base64")).toString();
    const withSource = pageOf("view", last, "--source");
    assert.deepEqual(
      [plain, withSource].map((path) => embedded(path).includes("return new Page")),
      [false, true],
    );
    const page = await open(withSource, { view: "sites" });
    await page.click(".table tbody tr");
    assert.match(await text(page, ".source .lead"), /Page\* render\(\).*<\/script><img src=x>$/);
    assert.equal(await figure(page, ".source .lead"), 3 * ROUND_BYTES + 50 * 4000);
    await open(plain, { view: "sites" });
    await page.click(".table tbody tr");
    assert.match(await text(page, ".detail"), /No source: tracelens view --source/);
  },

  async "a series opens in order of time, and leads to each snapshot and to a diff of any two"(open) {
    const page = await open(pageOf("view", profile, last, first, snapshots[1]));
    const [{ site, change, rises }] = await rows(page);
    assert.deepEqual([firstWord(site), change, rises], ["render", 2 * ROUND_BYTES, "2 of 2"]);
    await page.keyboard.press("3");
    assert.match(await text(page, ".marks"), /3 marks.*snapshot 1.*snapshot 2.*snapshot 3/);
    await page.click("nav >> text=Overview");
    await page.selectOption(".series select >> nth=0", "2");
    assert.equal(await figure(page, ".total-unfreed"), latest.totals.unfreed_bytes);
    await page.selectOption(".series select >> nth=1", "1");
    await page.click("nav >> text=Sites");
    assert.equal((await rows(page))[0].change, ROUND_BYTES);
    await page.click("text=Swap");
    assert.equal((await rows(page))[0].change, -ROUND_BYTES);
  },

  async "three dropped files are a series, in which another process is no growth"(open) {
    const other = editedPage(last, ({ processes: [process] }) => {
      process.pid++;
      process.end_ns = process.start_ns;
    }).replace(/html$/, "json");
    const page = await open(emptyPage());
    await page.setInputFiles("[type=file]", [last, other, first]);
    await page.waitForSelector("main");
    assert.match(await text(page, ".above h2"), /^2 profiles of server/);
    assert.equal((await rows(page))[0].change, 2 * ROUND_BYTES);
  },

  async "a profile alone has the snapshots that were taken until then"(open) {
    const page = await open(pageOf("view", profile), { view: "time" });
    assert.deepEqual(await page.locator(".marks a").allTextContents(), ["snapshot", "snapshot", "snapshot"]);
    const timesIn = (path) => JSON.parse(readFileSync(path)).processes[0].snapshots_ns;
    assert.deepEqual(
      snapshots.map(timesIn),
      [1, 2, 3].map((count) => timesIn(profile).slice(0, count)),
    );
    await page.click(".marks summary");
    await page.click(".marks li:nth-child(2) a");
    assert.equal(firstWord((await rows(page))[0].site), "render");
    await open(pageOf("view", profile, snapshots[1]), { view: "time" });
    assert.deepEqual(await page.locator(".marks a").allTextContents(), ["snapshot", "snapshot 1", "snapshot"]);
  },

  async "marks are listed as text, and each selects the time since the one before"(open) {
    const path = editedPage(profile, ({ processes: [process] }) => {
      const time_ns = [process.start_ns + 1e6, process.start_ns + 5e7];
      process.snapshots_ns = [];
      process.marks = { time_ns, label: ["<img src=x>", ""], heap_bytes: [1234, 5] };
    });
    const page = await open(path, { view: "time" });
    await page.click(".marks summary");
    assert.deepEqual(await page.locator(".marks a").allTextContents(), ["<img src=x>", "(no label)"]);
    assert.equal(await figure(page, ".marks"), 1234);
    await page.click("text=(no label)");
    await page.waitForSelector("text=Clear the range");
    assert.equal((await address(page)).range, "0.001000-0.050000");
  },
});
