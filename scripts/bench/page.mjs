#!/usr/bin/env node
// The size of a large profile's page, and how long it takes to open and to answer.
//
// usage: page.mjs BUILD_DIR [PROFILE]      (default: a new profile of the python workload)
//
// Each figure is the median of five loads. Wall time lasts until the browser has drawn the result. A huge flame graph comes a
// few rows at a time, and "whole" lasts until the last. CPU time is that of the page's main thread, which holds on a busy
// machine too. Needs Chromium, and `npm ci` in viewer/web.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { launch } from "../../tests/web/browser.mjs";

const RUNS = 5;
const WORKLOAD = fileURLToPath(new URL("workloads/parse_stdlib.py", import.meta.url));

/** Runs in the page: does one thing as a user would, and returns the milliseconds until it is drawn, and until it is whole. */
async function timed({ click, search, row }) {
  const drawn = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  await drawn();
  const [start, address] = [performance.now(), location.hash];
  if (click) {
    const followed = new Promise((done) => addEventListener("hashchange", done, { once: true }));
    const target = [...document.querySelectorAll("a, button, label")].find((node) => node.textContent === click);
    target.click();
    if (target.href) await followed;
  } else if (row) {
    const canvas = document.querySelector("canvas");
    const { left, top } = canvas.getBoundingClientRect();
    canvas.dispatchEvent(new MouseEvent("click", { clientX: left + 2, clientY: top + 20 * row + 10 }));
  } else {
    const input = document.querySelector("[type=search]");
    input.value = search;
    input.dispatchEvent(new Event("input"));
  }
  await drawn();
  if (location.hash === address) throw new Error(`nothing happened: ${click ?? search ?? row}`);
  const wall = performance.now() - start;
  while (document.querySelector("[aria-busy=true]")) await drawn();
  return { wall, whole: performance.now() - start };
}

// By allocations, since every site has some.
const STEPS = [
  ["open the flame graph", { click: "Flame graph" }],
  ["zoom in", { row: 20 }],
  ["zoom out", { row: 2 }],
  ["search", { search: "alloc|Parse" }],
  ["search again", { search: "e" }],
  ["end the search", { search: "" }],
  ["turn bottom-up", { click: "Bottom-up" }],
  ["zoom in, bottom-up", { row: 3 }],
  ["zoom deep, bottom-up", { row: 25 }],
  ["fold recursion", { click: "Fold recursion" }],
  ["open the functions", { click: "Functions" }],
  ["open the sites", { click: "Sites" }],
];

async function measure(browser, path) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  let cpuSoFar = 0;
  const withCpu = async ({ wall, whole = wall }) => {
    const { metrics } = await devtools.send("Performance.getMetrics");
    const cpu = 1000 * metrics.find(({ name }) => name === "TaskDuration").value - cpuSoFar;
    cpuSoFar += cpu;
    return { wall, whole, cpu };
  };
  await page.goto(`${pathToFileURL(path)}#by=count`);
  await page.waitForSelector(".top-site");
  const times = [await withCpu(await page.evaluate(() => ({ wall: performance.now() })))];
  for (const [, step] of STEPS) times.push(await withCpu(await page.evaluate(timed, step)));
  const rowCount = async () => {
    const [more = ""] = await page.locator(".more").allTextContents();
    return Number(/of ([\d,]+)/.exec(more)?.[1].replaceAll(",", "") ?? (await page.locator("tbody tr").count()));
  };
  await page.evaluate(timed, { click: "By stack" });
  const heapSites = await rowCount();
  await page.evaluate(timed, { click: "Calls" });
  const sites = heapSites + (await rowCount());
  await page.close();
  return { times, sites };
}

const [build, given] = process.argv.slice(2);
if (!build) {
  console.error("usage: page.mjs BUILD_DIR [PROFILE]");
  process.exit(2);
}
const env = { ...process.env, PYTHONMALLOC: "malloc" };
const tracelens = (...args) => execFileSync(resolve(build, "bin/tracelens"), args, { env, stdio: "pipe" });
const folder = mkdtempSync(join(tmpdir(), "page-bench-"));
const browser = await launch();
try {
  const [profile, path] = [given ?? join(folder, "profile.json"), join(folder, "page.html")];
  if (!given) tracelens("run", "-o", profile, "--no-python", "--", "/usr/bin/python3", WORKLOAD);
  tracelens("view", profile, "-o", path);
  const runs = [];
  for (let run = 0; run < RUNS; run++) runs.push(await measure(browser, path));

  const line = (name, ...values) => console.log(name.padEnd(24), ...values.map((value) => `${value}`.padStart(10)));
  const { processes } = JSON.parse(tracelens("report", profile, "--json", "--top", "1"));
  line("profile", `${(statSync(profile).size / 1e6).toFixed(1)} MB`);
  line("page", `${(statSync(path).size / 1e6).toFixed(1)} MB`);
  line("sites in the page", runs[0].sites);
  line(
    "sites in the report",
    processes.reduce((sum, { site_count }) => sum + site_count, 0),
  );
  line("", "wall", "whole", "CPU");
  for (const [index, name] of ["load, to the overview", ...STEPS.map(([name]) => name)].entries()) {
    const median = (clock) => runs.map(({ times }) => times[index][clock]).sort((a, b) => a - b)[RUNS >> 1];
    line(name, ...["wall", "whole", "cpu"].map((clock) => `${median(clock).toFixed(0)} ms`));
  }
} finally {
  await browser.close();
  rmSync(folder, { recursive: true });
}
