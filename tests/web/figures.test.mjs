// The page's figures against those of `report --json`, which shares no code with it.
import assert from "node:assert/strict";
import { compileShop, emptyPage, figure, heapSites, pageTests, record, rows, show, text, total } from "./support.mjs";

const program = compileShop("shop");
const shop = record("shop", [program], "--calls", "all");
const [parent, child] = shop.report().processes;
const python = record("python", ["env", "PYTHONMALLOC=malloc", "/usr/bin/python3", "-S", "-c", "pass"], "--no-python");
const interpreter = python.report().processes.at(-1);

const SITE_FIELDS = {
  peak: "peak_bytes",
  unfreed: "unfreed_bytes",
  count: "count",
  bytes: "bytes",
  temporary: "temporary",
};
const descending = (values) => values.sort((a, b) => b - a);

async function expectTotals(page, totals) {
  for (const [by, field] of Object.entries({ ...SITE_FIELDS, count: "allocations" })) {
    assert.equal(await figure(page, `.total-${by}`), totals[field], by);
  }
}

async function expectInterpreter(page) {
  const process = interpreter.index;
  await show(page, { process });
  await expectTotals(page, interpreter.totals);
  const sites = heapSites(interpreter);
  for (const [sort, field] of Object.entries(SITE_FIELDS)) {
    await show(page, { process, view: "sites", group: "stack", sort });
    const shown = (await rows(page)).map((row) => row[sort]);
    assert.deepEqual(shown, descending(sites.map((site) => site[field])).slice(0, 100), sort);
  }
  assert.match(await page.textContent(".more"), new RegExp(`of ${sites.length.toLocaleString("en")} rows`));
}

/** Self and total by one field of the frames, worked out the plain way. */
function rollUp(sites, key, field) {
  const groups = new Map();
  for (const site of sites) {
    for (const name of new Set(site.stack.map(key))) {
      const group = groups.get(name) ?? { self: 0, total: 0 };
      group.total += site[field];
      if (name === key(site.stack[0])) group.self += site[field];
      groups.set(name, group);
    }
  }
  return [...groups.values()].filter((group) => group.total > 0);
}

/** The functions of a stack in the order in which a flame graph draws them, worked out the plain way. */
function drawnPath({ stack }, { up, fold }) {
  const path = [];
  for (const { function: name } of [...stack].reverse()) {
    if (fold && path.includes(name)) path.length = path.indexOf(name);
    path.push(name);
  }
  return up ? path.reverse() : path;
}

pageTests("figures", {
  async "an embedded profile has the report's totals and sites"(open) {
    await expectInterpreter(await open(python.page));
  },

  async "so has a chosen file"(open) {
    const page = await open(emptyPage());
    await page.setInputFiles("[type=file]", python.profile);
    await page.waitForSelector("main");
    await expectInterpreter(page);
  },

  async "functions and modules count a recursive stack once"(open) {
    const page = await open(python.page);
    const keys = { functions: (frame) => `${frame.module} ${frame.function}`, modules: (frame) => frame.module };
    for (const [view, key] of Object.entries(keys)) {
      const expected = rollUp(heapSites(interpreter), key, "bytes");
      for (const sort of ["self", "total"]) {
        await show(page, { process: interpreter.index, view, by: "bytes", wrappers: 1, sort });
        const shown = (await rows(page)).map((row) => row[sort]);
        assert.deepEqual(shown, descending(expected.map((group) => group[sort])).slice(0, 100), `${view} ${sort}`);
      }
    }
  },

  async "the flame graph and the matched share agree with --match"(open) {
    const page = await open(python.page);
    const search = "^PyDict_|Unicode";
    const matched = heapSites(python.report("--match", search).processes.at(-1));
    for (const [by, field] of Object.entries(SITE_FIELDS)) {
      for (const shape of [{}, { up: 1 }, { fold: 1 }]) {
        await show(page, { process: interpreter.index, view: "flame", by, search, ...shape });
        assert.equal(await figure(page, ".focus"), total(heapSites(interpreter), field));
        assert.equal(await figure(page, ".matched"), total(matched, field));
      }
    }
    assert.ok(total(matched, "bytes") > 0 && matched.length < heapSites(interpreter).length);
  },

  async "each box on the way down has the figure of its stacks, folded or not, from either end"(open) {
    const page = await open(python.page);
    for (const shape of [{}, { fold: 1 }, { up: 1 }, { up: 1, fold: 1 }]) {
      await show(page, { process: interpreter.index, view: "flame", by: "count", wrappers: 1, ...shape });
      await page.focus("canvas");
      let sites = heapSites(interpreter).map((site) => ({ count: site.count, path: drawnPath(site, shape) }));
      for (let depth = 0; depth < 16 && sites.some(({ path }) => path.length > depth); depth++) {
        await page.keyboard.press("ArrowDown");
        const name = await text(page, ".tooltip strong");
        sites = sites.filter(({ path }) => path[depth] === name);
        const shown = Number(await page.getAttribute(".tooltip data", "value"));
        assert.equal(shown, total(sites, "count"), `${JSON.stringify(shape)} ${depth} ${name}`);
      }
    }
  },

  async "picking a process or a thread narrows the views"(open) {
    const page = await open(shop.page);
    assert.equal(await figure(page, ".total-count"), parent.totals.allocations + child.totals.allocations);
    assert.equal(await figure(page, ".total-peak"), parent.totals.peak_bytes);
    await page.selectOption("select", "1/");
    await expectTotals(page, child.totals);

    await page.click("nav >> text=Processes");
    assert.match((await rows(page)).at(-1).tree, /killed by SIGABRT/);
    const worker = parent.threads.find((thread) => thread.name === "<img src=x>");
    await page.click(`main >> text=(${worker.tid})`);
    await expectTotals(page, worker);
    await page.click("nav >> text=Sizes");
    assert.deepEqual(
      [total(await rows(page), "count"), total(await rows(page), "bytes")],
      [worker.allocations, worker.bytes],
    );
  },

  async "leaks are shown where they are known, and are not zero where they are not"(open) {
    const page = await open(shop.page, { process: 0 });
    assert.equal(await figure(page, ".total-leaked"), parent.totals.leaked_bytes);
    assert.match(await page.textContent('[aria-label="Leaked"] .top-site'), /^lose_orders/);
    await show(page, { process: 1, view: "flame", by: "leaked" });
    assert.ok((await page.textContent(".empty")).includes(child.leaks_unknown));
    await show(page, { view: "sites", group: "stack", search: "free_twice|lose_orders" });
    assert.deepEqual(
      (await rows(page)).map((row) => row.leaked),
      [30_000, "unknown", 0],
    );
    await show(page, { process: 1 });
    assert.match(await page.textContent(".total-leaked"), /unknown/);
  },

  async "calls have their errors and their chain"(open) {
    const page = await open(shop.page, { view: "calls", search: "read_settings" });
    const shown = (await rows(page)).map(({ calls, failures, notes }) => [calls, failures, notes]);
    assert.deepEqual(shown, [
      [3, 0, ""],
      [2, 2, "ENOENT × 2"],
      [1, 0, ""],
    ]);
    await page.click(".table tbody tr");
    await page.waitForSelector(".detail");
    const chain = await page.locator(".detail > .stack .code").allTextContents();
    assert.deepEqual(chain, ["main", "read_settings", "getpid"]);
    await page.click("text=Descriptors left open");
    const { descriptor } = parent.open_descriptors.find(({ target }) => target === "/dev/null");
    assert.deepEqual(
      (await rows(page)).map((row) => row.notes),
      [`${descriptor} /dev/null`],
    );
  },

  async "a call whose outcome is not seen has no failures or time, not zero"(open) {
    const [{ calls, failures, call_time }] = await rows(await open(shop.page, { view: "calls", search: "^dlopen$" }));
    assert.deepEqual([calls, failures, call_time], [1, "–", "–"]);
  },

  async "a bad free leads from the overview to its stack"(open) {
    const page = await open(shop.page);
    await page.click('.findings li:has-text("not live") a');
    const [row, ...others] = await rows(page);
    assert.deepEqual([row.bad_frees, row.notes, others], [1, child.bad_frees[0].first_address, []]);
    assert.match(row.site, /^free_twice/);
  },

  async "resident memory has its parts, its mappings and its diagnosis"(open) {
    const page = await open(shop.page, { process: 0, view: "resident", search: "map_arena" });
    assert.equal((await rows(page))[0].mapped, 2 ** 20);
    assert.equal(await page.locator(".diagnosis").count(), 0);

    const retained = record("retained", [program, "retain"]);
    const [{ rss }] = retained.report().processes;
    await open(retained.page, { view: "resident" });
    const parts = await page.$$eval(".parts data", (all) => all.map((amount) => Number(amount.value)));
    assert.deepEqual(parts, [
      rss.live_heap_bytes,
      rss.retained_bytes,
      rss.anonymous_bytes,
      rss.file_bytes,
      rss.tracer_bytes,
    ]);
    assert.match(await page.textContent(".diagnosis"), /retention or fragmentation/);
  },

  async "a process that could not be traced has a reason, and no figures"(open) {
    const mixed = record("mixed", ["sh", "-c", `${compileShop("static-shop", "-static")} retain; true`]);
    const { index, untraced } = mixed.report().processes.find((process) => process.untraced);
    const page = await open(mixed.page);
    assert.ok((await page.textContent(".findings")).includes(untraced));
    await show(page, { view: "processes", search: "^./static-shop" });
    assert.deepEqual(
      (await rows(page)).map(({ peak, count }) => [peak, count]),
      [["unknown", "unknown"]],
    );
    await show(page, { process: index });
    assert.match(await page.textContent(".total-peak"), /unknown/);
    await show(page, { process: index, view: "flame" });
    assert.ok((await page.textContent(".empty")).includes(untraced));
  },

  async "a sampled profile says so above every view"(open) {
    const page = await open(record("sampled", [program, "retain"], "--sample", "64KiB").page);
    for (const view of ["overview", "flame", "sites"]) {
      await show(page, { view });
      assert.match(await page.textContent(".notices"), /64\.0 KiB.*estimates/);
    }
    await open(shop.page);
    assert.equal(await page.locator(".notices").count(), 0);
  },
});
