// Records server.cpp, with a snapshot of its holders after each round of requests.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { folder, HERE, TRACELENS, tracelens } from "./support.mjs";

const SOURCE = join(HERE, "server.cpp");

export const lineOf = (text) =>
  readFileSync(SOURCE, "utf8")
    .split("\n")
    .findIndex((line) => line.includes(text)) + 1;

/** The paths of the snapshots, and that of the final profile. */
export async function recordServer(rounds) {
  execFileSync("c++", ["-g", "-fno-builtin", SOURCE, "-o", "server"], { cwd: folder });
  const profile = join(folder, "server.json");
  const run = spawn(TRACELENS, ["run", "-o", profile, "--", "./server"], {
    cwd: folder,
    stdio: ["pipe", "pipe", "ignore"],
  });
  const answers = createInterface({ input: run.stdout })[Symbol.asyncIterator]();
  const snapshots = Array.from({ length: rounds }, (_, round) => join(folder, `round${round}.json`));
  try {
    for (const path of snapshots) {
      run.stdin.write("\n");
      tracelens("snapshot", (await answers.next()).value, "--holders", "-o", path);
    }
  } finally {
    run.stdin.end();
  }
  await once(run, "exit");
  return { snapshots, profile };
}

let pages = 0;

/** The page that a command writes. */
export function pageOf(...args) {
  const path = join(folder, `page${pages++}.html`);
  tracelens(...args, "-o", path);
  return path;
}
