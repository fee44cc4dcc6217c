#!/usr/bin/env node
// The size of a profile's page, and how long it takes to open and to answer.
//
// usage: page.mjs BUILD_DIR [PROFILE...]      (default: the python workload, with Python's frames and under --no-python)
//
// Each figure is the median of RUNS loads (default 5). Wall time lasts until the browser has drawn the whole result. CPU time is
// that of the page's main thread, which a busy machine disturbs less. Needs Chromium, and `npm ci` in viewer/web.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { launch } from "../../tests/web/browser.mjs";

const RUNS = Number(process.env.RUNS ?? 5);
const WORKLOAD = fileURLToPath(new URL("workloads/parse_stdlib.py", import.meta.url));

/** Runs in the page: does one thing as a user would, and returns the milliseconds until all of it is drawn. */
async function timed({ click, select, search, row, point, key, scroll, range }) {
  const drawn = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const onRow = (type, number) => {
    const canvas = document.querySelector("canvas");
    const { left, top } = canvas.getBoundingClientRect();
    canvas.dispatchEvent(new MouseEvent(type, { clientX: left + 2, clientY: top + 20 * number + 10 }));
  };
  const named = [...document.querySelectorAll("a, button, label")].find((node) => node.textContent === click);
  const target = select ? document.querySelector(select) : named;
  await drawn();
  const [start, address] = [performance.now(), location.hash];
  const followed = new Promise((done) => addEventListener("hashchange", done, { once: true }));
  if (click || select) {
    target.click();
    if (target.href) await followed;
  } else if (range) {
    location.hash += `&range=${range}`;
    await followed;
  } else if (row) onRow("click", row);
  else if (point) onRow("mousemove", point);
  else if (key) document.querySelector("tr.picked").dispatchEvent(new KeyboardEvent("keydown", { key }));
  else if (scroll) document.querySelector(".flame-scroller").scrollTo(0, scroll);
  else Object.assign(document.querySelector("[type=search]"), { value: search }).dispatchEvent(new Event("input"));
  do await drawn();
  while (document.querySelector("[aria-busy=true]"));
  if (!point && !scroll && location.hash === address) throw new Error(`nothing happened: ${click ?? search ?? row}`);
  return performance.now() - start;
}

// By allocations, since every site has some. No step waits for the page to prepare anything.
const STEPS = [
  ["open the flame graph", { click: "Flame graph" }],
  ["zoom in", { row: 2 }],
  ["zoom out", { click: "Reset zoom" }],
  ["scroll", { scroll: 80 }],
  ["search", { search: "alloc|parse" }],
  ["go to the next match", { click: "Next match" }],
  ["search again", { search: "e" }],
  ["draw only the matches", { click: "Only matches" }],
  ["end the search", { search: "" }],
  ["turn bottom-up", { click: "Bottom-up" }],
  ["point at a box", { point: 1 }],
  ["zoom in, bottom-up", { row: 2 }],
  ["fold recursion", { click: "Fold recursion" }],
  ["turn top-down, folded", { click: "Top-down" }],
  ["change the figure", { click: "Allocated" }],
  ["unfold", { click: "Fold recursion" }],
  ["show allocator frames", { click: "Allocator frames" }],
  ["open the functions", { click: "Functions" }],
  ["pick a function", { select: "tbody tr" }],
  ["step to the next", { key: "ArrowDown" }],
  ["open the sites", { click: "Sites" }],
  ["pick a line", { select: "tbody tr" }],
  ["search the sites", { search: "py" }],
  ["end that search", { search: "" }],
  ["group by function", { click: "By function" }],
  ["list every stack", { click: "By stack" }],
  ["sort by the peak", { click: "Peak" }],
  ["sort by name", { click: "Site" }],
  ["show more", { click: "Show more" }],
  ["open the time", { click: "Time" }],
  ["select a range", { range: "0.2-0.8" }],
  ...["Modules", "Sizes", "Calls", "RSS", "Processes", "Overview"].map((click) => [`open ${click}`, { click }]),
];

/** Runs in the page before its own script: `loaded` gives the milliseconds from the navigation until the overview is drawn. */
function noteWhenLoaded() {
  window.loaded = new Promise((done) => {
    const observer = new MutationObserver(() => {
      if (!document.querySelector(".top-site")) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => done(performance.now())));
    });
    observer.observe(document, { childList: true, subtree: true });
  });
}

async function measure(browser, path) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  let cpuSoFar = 0;
  const withCpu = async (wall) => {
    const { metrics } = await devtools.send("Performance.getMetrics");
    const cpu = 1000 * metrics.find(({ name }) => name === "TaskDuration").value - cpuSoFar;
    cpuSoFar += cpu;
    return { wall, cpu };
  };
  await page.addInitScript(noteWhenLoaded);
  await page.goto(`${pathToFileURL(path)}#by=count`);
  const times = [await withCpu(await page.evaluate(() => window.loaded))];
  for (const [, step] of STEPS) times.push(await withCpu(await page.evaluate(timed, step)));
  const rowCount = async () => {
    const [more = ""] = await page.locator(".more").allTextContents();
    return Number(/of ([\d,]+)/.exec(more)?.[1].replaceAll(",", "") ?? (await page.locator("tbody tr").count()));
  };
  await page.evaluate(timed, { click: "Sites" });
  const heapSites = await rowCount();
  await page.evaluate(timed, { click: "Calls" });
  const sites = heapSites + (await rowCount());
  await page.close();
  return { times, sites };
}

const [build, ...given] = process.argv.slice(2);
if (!build) {
  console.error("usage: page.mjs BUILD_DIR [PROFILE...]");
  process.exit(2);
}
const env = { ...process.env, PYTHONMALLOC: "malloc" };
const tracelens = (...args) => execFileSync(resolve(build, "bin/tracelens"), args, { env, stdio: "pipe" });
const folder = mkdtempSync(join(tmpdir(), "page-bench-"));

function record(name, ...options) {
  const profile = join(folder, name);
  tracelens("run", "-o", profile, ...options, "--", "/usr/bin/python3", WORKLOAD);
  return profile;
}

async function report(browser, profile) {
  const path = join(folder, "page.html");
  tracelens("view", profile, "-o", path);
  const runs = [];
  for (let run = 0; run < RUNS; run++) runs.push(await measure(browser, path));

  const line = (name, ...values) => console.log(name.padEnd(24), ...values.map((value) => `${value}`.padStart(10)));
  const { processes } = JSON.parse(tracelens("report", profile, "--json", "--top", "1"));
  line(basename(profile), `${(statSync(profile).size / 1e6).toFixed(1)} MB`);
  line("page", `${(statSync(path).size / 1e6).toFixed(1)} MB`);
  line("sites in the page", runs[0].sites);
  line(
    "sites in the report",
    processes.reduce((sum, { site_count }) => sum + site_count, 0),
  );
  line("", "wall", "slowest", "CPU");
  for (const [index, name] of ["load, to the overview", ...STEPS.map(([name]) => name)].entries()) {
    const [walls, cpus] = ["wall", "cpu"].map((clock) =>
      runs.map(({ times }) => times[index][clock]).sort((a, b) => a - b),
    );
    line(name, ...[walls[RUNS >> 1], walls[RUNS - 1], cpus[RUNS >> 1]].map((time) => `${time.toFixed(0)} ms`));
  }
}

const browser = await launch();
try {
  const profiles = given.length > 0 ? given : [record("python.json"), record("no-python.json", "--no-python")];
  for (const profile of profiles) await report(browser, profile);
} finally {
  await browser.close();
  rmSync(folder, { recursive: true });
}
