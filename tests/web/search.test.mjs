// `--match` and the page's search must find the same sites for the same text, and refuse the same texts.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { folder, HERE, pageTests, rows, tracelens } from "./support.mjs";

const NAMES = [
  ...["cache_put", "CachePut", "crc32", "größe", "GRÖSSE", "é", "e", "缓存::放", "😀", "a b", "a\u00a0b", "ab", "aab"],
  ...["operator new[](unsigned long)", "run::{lambda()#1}", "vector<int>", "a-b", "a]b", "a^b", "a\\b", "a.b"],
  ...[
    "add_item(int)",
    "lib.so+0x920dff",
    "Counter::operator++()",
    "a_rather_long_name_of_one_function::with_a_second_part",
  ],
];

/** One site for each name, which allocates as many bytes as its number. */
function writeProfile() {
  const profile = JSON.parse(readFileSync(join(HERE, "../viewer/version1.json")));
  const numbers = NAMES.map((_, index) => index + 1);
  const all = (value) => numbers.map(() => value);
  const blank = [0, ...all(0)];
  profile.strings = ["", ...NAMES];
  for (const column of Object.keys(profile.frames)) profile.frames[column] = blank;
  profile.frames.function = [0, ...numbers];
  profile.nodes = { parent_distance: [0, ...numbers], frame: [0, ...numbers] };
  const { pid, parent_pid, start_ns, end_ns, peak_ns, ending, status, totals, threads, heap_sites } =
    profile.processes[1];
  for (const column of Object.keys(heap_sites)) heap_sites[column] = all(0);
  Object.assign(heap_sites, { function: numbers, stack: numbers, count: all(1), bytes: numbers });
  profile.processes = [{ pid, parent_pid, start_ns, end_ns, peak_ns, ending, status, totals, threads, heap_sites }];
  writeFileSync(join(folder, "names.json"), JSON.stringify(profile));
  tracelens("view", "names.json", "-o", "names.html");
  return join(folder, "names.html");
}

const path = writeProfile();
const named = (sites) => sites.map(({ bytes }) => NAMES[bytes - 1]).sort();

function byCommand(pattern) {
  try {
    return named(
      JSON.parse(tracelens("report", "names.json", "--json", "--top", "0", `--match=${pattern}`)).processes[0].sites,
    );
  } catch (error) {
    assert.equal(error.status, 2, pattern);
    return "refused";
  }
}

async function byPage(page, pattern) {
  // As a paste: for Firefox, Playwright would type each letter of a very long pattern.
  const paste = (input, value) => Object.assign(input, { value }).dispatchEvent(new Event("input"));
  await page.$eval("[type=search]", paste, pattern);
  const sites = await rows(page);
  return (await page.locator("[role=alert]").count()) > 0 ? "refused" : named(sites);
}

const CASES = [
  ["cache", ["cache_put", "CachePut"]],
  ["Cache", ["CachePut"]],
  ["^.$", ["é", "e", "😀"]],
  ["^gr..e$", ["größe"]],
  ["^[à-ÿ]$|[放]", ["é", "缓存::放"]],
  ["^[^e]$", ["é", "😀"]],
  ["\\d{2}", ["crc32", "lib.so+0x920dff"]],
  ["c[[:digit:]]+$", ["crc32"]],
  ["^[[:upper:]]{2}", ["GRÖSSE"]],
  ["a\\sb", ["a b"]],
  ["\\<int\\>", ["vector<int>", "add_item(int)"]],
  ["new\\[]\\(", ["operator new[](unsigned long)"]],
  ["{lambda", ["run::{lambda()#1}"]],
  ["a[]^\\\\-]b", ["a-b", "a]b", "a^b", "a\\b"]],
  ["^(?:a+?)b$", ["ab", "aab"]],
  ["^a{,1}b$", ["ab"]],
  ["^a{2,}b|^(e|é)*$", ["aab", "e", "é"]],
  // A backtracking engine would never finish this.
  ["(\\w+:*)+Foo", []],
  ...["(", ")", "[a", "*a", "a++", "(?=a)", "(a)\\1", "[z-a]", "[[:word:]]", "a{2,1}", "a{999}", "a\\"].map((text) => [
    text,
    "refused",
  ]),
  [`${"(".repeat(30000)}a${")".repeat(30000)}`, "refused"],
];

function randomPatterns(count) {
  const pieces = "a b e é ö 存 . . * + ? | ( ) [ [^ ] ] - ^ $ \\ \\w \\S \\b {1,2} { } C [:alpha:]".split(" ");
  let state = 1;
  const below = (limit) => {
    state = (state * 48271) % 2147483647;
    return state % limit;
  };
  const pattern = () => Array.from({ length: 1 + below(5) }, () => pieces[below(pieces.length)]).join("");
  return Array.from({ length: count }, pattern);
}

pageTests("search", {
  async "both give the known answers"(open) {
    const page = await open(path, { view: "sites" });
    for (const [pattern, answer] of CASES) {
      const expected = answer === "refused" ? answer : [...answer].sort();
      assert.deepEqual([byCommand(pattern), await byPage(page, pattern)], [expected, expected], pattern.slice(0, 40));
    }
  },

  async "a name that is no pattern for itself is found as it is shown"(open) {
    const page = await open(path, { view: "sites" });
    for (const name of ["add_item(int)", "lib.so+0x920dff", "Counter::operator++()", "operator new[](unsigned long)"]) {
      assert.deepEqual(await byPage(page, name), [name]);
    }
    assert.deepEqual(await byPage(page, "lib.so+0x920"), []);
  },

  async "both agree on random patterns"(open) {
    const page = await open(path, { view: "sites" });
    for (const pattern of randomPatterns(Number(process.env.TEST_PATTERNS ?? 40))) {
      assert.deepEqual(await byPage(page, pattern), byCommand(pattern), pattern);
    }
  },
});
