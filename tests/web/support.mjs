// Records real profiles, and opens their pages in a browser that must stay silent and off the network.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { launch } from "./browser.mjs";

export const HERE = fileURLToPath(new URL(".", import.meta.url));
export const TRACELENS = resolve(process.env.TEST_BUILD_DIR ?? join(HERE, "../../build"), "bin/tracelens");
export const VIEWS = [
  "overview",
  "flame",
  "time",
  "functions",
  "sites",
  "holders",
  "modules",
  "sizes",
  "calls",
  "resident",
  "processes",
];
export const folder = mkdtempSync(join(tmpdir(), "page-test-"));
process.on("exit", () => rmSync(folder, { recursive: true }));

export function tracelens(...args) {
  return execFileSync(TRACELENS, args, { cwd: folder, stdio: "pipe", maxBuffer: 2 ** 30 }).toString();
}

export function compileShop(name, ...flags) {
  execFileSync("c++", ["-O1", "-g", "-w", "-fno-builtin", "-pthread", join(HERE, "shop.cpp"), ...flags, "-o", name], {
    cwd: folder,
  });
  return `./${name}`;
}

/** The page of a recorded profile, after a change to it. */
export function editedPage(path, edit) {
  const profile = JSON.parse(readFileSync(path));
  edit(profile);
  writeFileSync(join(folder, "edited.json"), JSON.stringify(profile));
  tracelens("view", "edited.json", "-o", "edited.html");
  return join(folder, "edited.html");
}

export function record(name, command, ...options) {
  const [profile, page] = [join(folder, `${name}.json`), join(folder, `${name}.html`)];
  tracelens("run", "-o", profile, ...options, "--", ...command);
  tracelens("view", profile, "-o", page);
  const report = (...args) => JSON.parse(tracelens("report", profile, "--json", "--top", "0", ...args));
  return { profile, page, report };
}

export function emptyPage() {
  tracelens("view", "-o", "empty.html");
  return join(folder, "empty.html");
}

/** Only ends a test that would wait for ever. A loaded machine can outlast Playwright's 30 s. */
const PATIENCE_MS = 120_000;

/** Runs each of `cases` as a test, with a function that loads a page afresh. */
export function pageTests(title, cases, browserOptions) {
  test(title, async (suite) => {
    const browser = await launch(browserOptions);
    try {
      const page = await browser.newPage();
      page.setDefaultTimeout(PATIENCE_MS);
      const faults = watch(page);
      for (const [name, body] of Object.entries(cases)) {
        await suite.test(name, async () => {
          await body((path, state) => open(page, path, state));
          assert.deepEqual(faults.splice(0), []);
        });
      }
    } finally {
      await browser.close();
    }
  });
}

function watch(page) {
  const faults = [];
  page.on("console", (message) => faults.push(`console: ${message.text()}`));
  page.on("pageerror", (error) => faults.push(`error: ${error.stack}`));
  page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
  page.on("request", (request) => request.isNavigationRequest() || faults.push(`request: ${request.url()}`));
  return faults;
}

const VIEWPORT = { width: 1280, height: 800 };
let loads = 0;

async function open(page, path, state = {}) {
  await page.setViewportSize(VIEWPORT);
  await page.mouse.move(0, 0);
  // With the same query, the browser would only follow the fragment.
  await page.goto(`${pathToFileURL(path)}?${loads++}#${new URLSearchParams(state)}`);
  await page.waitForSelector("main, .drop, [role=alert]");
  await settle(page);
  return page;
}

export function settle(page) {
  return page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
}

export async function show(page, state) {
  await page.evaluate((hash) => location.assign(`#${hash}`), `${new URLSearchParams(state)}`);
  await settle(page);
}

/** From the page itself: Playwright's own copy may lag behind. */
export async function address(page) {
  await settle(page);
  return Object.fromEntries(new URLSearchParams(await page.evaluate(() => location.hash.slice(1))));
}

export async function text(page, selector) {
  await settle(page);
  return page.textContent(selector);
}

/** The exact figure behind the first amount in an element. */
export async function figure(page, selector) {
  await settle(page);
  return Number(await page.locator(`${selector} data`).first().getAttribute("value"));
}

/** The table's rows, as each column's exact figure or else its text. */
export async function rows(page) {
  await settle(page);
  return page.$$eval(".table tbody tr", (rows) =>
    rows.map((row) =>
      Object.fromEntries(
        [...row.cells].map((cell) => {
          const amount = cell.querySelector("data");
          return [cell.dataset.column, amount ? Number(amount.value) : cell.textContent];
        }),
      ),
    ),
  );
}

export const heapSites = (process) => process.sites.filter((site) => "peak_bytes" in site);
export const total = (sites, field) => sites.reduce((sum, site) => sum + site[field], 0);
export const through = (sites, name) => sites.filter(({ stack }) => stack.some((frame) => frame.function === name));
