#!/usr/bin/env python3
"""Times the scan for leaks, by the pause that the program itself sees in exit."""
import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TRACELENS = ROOT / "build/bin/tracelens"

# Blocks of 64 bytes in one list of random order, each with a second random pointer. With one block lost, the scan
# cannot end early. The time from the last instruction of main to the end of the process is the scan's.
SOURCE = r"""
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
void** volatile head;
int main(int count, char** words) {
  const long blocks = atol(words[1]);
  void*** all = malloc(blocks * sizeof *all);
  for (long at = 0; at < blocks; ++at) {
    const long other = random() % (at + 1);
    all[at] = all[other], all[other] = calloc(1, 64);
  }
  for (long at = 0; at < blocks; ++at) all[at][0] = head, all[at][1] = all[random() % blocks], head = all[at];
  free(all);
  if (calloc(1, 100) == NULL) return 1;
  usleep(200000);
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  dprintf(1, "%ld.%09ld\n", now.tv_sec, now.tv_nsec);
}
"""


def seconds_in_exit(command: list[str]) -> float:
    """The shell reports the program's end, which comes before the profile is written."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as shell:
        assert shell.stdout is not None
        began = float(shell.stdout.readline())
        shell.stdout.readline()
        return time.clock_gettime(time.CLOCK_MONOTONIC) - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-n", "--runs", type=int, default=5)
    parser.add_argument("blocks", type=int, nargs="*", default=[100, 100_000, 1_000_000, 4_000_000])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        program, profile = f"{folder}/heap", f"{folder}/profile.json"
        subprocess.run(["cc", "-O1", "-fno-builtin", "-xc", "-", "-o", program], input=SOURCE, text=True, check=True)
        print("| Live blocks | Exit, untraced | Exit, with the scan |\n|---:|---:|---:|")
        for blocks in arguments.blocks:
            plain = ["sh", "-c", f'"$0" {blocks}; echo', program]
            traced = [str(TRACELENS), "run", "-o", profile, "--", *plain]
            times = [statistics.median(seconds_in_exit(command) for _ in range(arguments.runs))
                     for command in (plain, traced)]
            report = json.loads(subprocess.check_output([TRACELENS, "report", profile, "--json"]))
            assert report["processes"][-1]["totals"]["leaked_bytes"] == 100
            print(f"| {blocks:,} | {times[0] * 1000:.1f} ms | {times[1] * 1000:.1f} ms |", flush=True)


if __name__ == "__main__":
    main()
