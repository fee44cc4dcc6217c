// The page must not hide the user's code, or show as zero what the profile does not know.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { editedPage, folder, HERE, pageTests, record, rows, show, text, tracelens } from "./support.mjs";

function compile(name, ...flags) {
  const source = join(HERE, "../viewer/programs/awkward.cpp");
  execFileSync("c++", ["-O1", "-g", "-fno-builtin", source, ...flags, "-o", name], { cwd: folder });
  return `./${name}`;
}

const program = compile("awkward");
const names = record("names", [program, "names"]);

/** The page of `names`, after a change to its profile. */
function edited(edit) {
  return editedPage(names.profile, (profile) =>
    edit(profile, (from, to, origin = 0) => {
      const name = profile.strings.indexOf(from);
      profile.strings[name] = to;
      profile.frames.origin[profile.frames.function.indexOf(name)] = origin;
    }),
  );
}

const siteOf = async (page, bytes) => (await rows(page)).find((row) => row.bytes === bytes).site;

pageTests("doubts", {
  async "own code leads whatever its namespace or return type"(open) {
    const page = await open(names.page, { view: "sites" });
    assert.match(await siteOf(page, 1001), /^core::load/);
    assert.match(await siteOf(page, 1002), /^alloc::grow/);
    assert.match(await siteOf(page, 1003), /^Label::operator/);
    assert.match(await siteOf(page, 1004), /^\S* ?pad</);
  },

  async "Rust's library is known by its origin"(open) {
    const path = edited((_, rename) => {
      rename("core::load()", "<app::Log as std::io::Write>::write");
      rename("alloc::grow()", "hashbrown::raw::grow", 2);
    });
    const page = await open(path, { view: "functions", by: "bytes" });
    const listed = JSON.stringify(await rows(page));
    assert.match(listed, /app::Log as/);
    assert.doesNotMatch(listed, /hashbrown/);
  },

  async "an unnamed frame leaves modules searchable"(open) {
    const path = edited((_, rename) => rename("core::load()", "awkward+0x12"));
    const page = await open(path, { view: "sites", search: "awkward" });
    assert.match(await siteOf(page, 1002), /grow|main/);
    await show(page, { view: "sites", search: "awkward\\+0x12" });
    assert.equal((await rows(page)).length, 1);
  },

  async "a site lists the processes that have the figure that it is sorted by"(open) {
    const workers = record("workers", [program, "workers"]);
    const [, holder, leaker] = workers.report().processes;
    const page = await open(workers.page, { view: "sites", sort: "leaked", search: "^work" });
    await page.click(".table tbody tr");
    const details = await text(page, ".detail");
    assert.deepEqual(
      [leaker, holder].map(({ pid }) => details.includes(`(${pid})`)),
      [true, false],
    );
  },

  async "leaks are qualified if a process was not scanned"(open) {
    const page = await open(record("aborted", ["sh", "-c", `${program} abort; true`]).page);
    for (const view of ["flame", "functions", "modules"]) {
      await show(page, { view, by: "leaked" });
      assert.match(await page.textContent("main"), /1 process was not scanned/);
      assert.doesNotMatch(await page.textContent("main"), /Nothing leaked/);
    }
  },

  async "a sampled profile does not know temporaries or bad frees"(open) {
    const sampled = record("sampled", [program, "names"], "--sample", "512KiB");
    const page = await open(sampled.page);
    assert.match(await page.textContent(".total-temporary"), /unknown/);
    for (const state of [
      { view: "flame", by: "temporary" },
      { view: "sites", kind: "bad_frees" },
    ]) {
      await show(page, state);
      assert.match(await page.textContent(".empty"), /not determined.*sampled/);
    }
    await show(page, { view: "resident" });
    assert.match(await page.textContent(".empty"), /not split.*sampled/);
    tracelens("diff", names.profile, sampled.profile, "-o", "diff.html");
    await open(join(folder, "diff.html"), { view: "sites", by: "temporary" });
    assert.match(await page.textContent(".total-temporary"), /unknown/);
    assert.match(await page.textContent(".empty"), /not determined/);
  },

  async "each note is given once"(open) {
    const path = edited((profile) => {
      Object.assign(profile, { complete: false, lost_events: 2 });
      profile.processes[0].ending = "running";
      profile.warnings = [
        "this is a checkpoint: 1 process was still running when it was written",
        "2 events were lost, as there was no room for another thread's ring",
      ];
    });
    const page = await open(path);
    const times = async (words) => (await page.innerText("body")).split(words).length - 1;
    assert.deepEqual([await times("when it was written"), await times("were lost")], [1, 1]);
    await open(record("static", [compile("static", "-static"), "names"]).page);
    assert.equal(await times("was not traced:"), 1);
    await show(page, { view: "flame" });
    assert.match(await page.textContent(".notices"), /was not traced:/);
    for (const view of ["time", "resident"]) {
      await show(page, { view });
      assert.match(await page.textContent(".empty"), /was not traced.*static/, view);
    }
  },
});
