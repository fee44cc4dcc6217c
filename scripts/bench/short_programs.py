#!/usr/bin/env python3
"""What tracing adds to each program of a shell loop, and what the collector keeps for each one that has ended.

A traced loop is timed until its profile is written. The collector's memory is its resident private memory at the end
of the loop, less that after a loop a tenth as long.
"""
import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LOOP = """i=0; while [ $i -lt "$0" ]; do /bin/echo $i >/dev/null; i=$((i + 1)); done
cat "/proc/${TRACELENS_SESSION%%:*}/status" 2>/dev/null; true"""


def run_loop(prefix: list[str], programs: int, folder: str) -> tuple[float, int]:
    """Seconds, and the collector's KiB."""
    start = time.perf_counter()
    status = subprocess.check_output([*prefix, "sh", "-c", LOOP, str(programs)], cwd=folder, text=True,
                                     stderr=subprocess.DEVNULL)
    return time.perf_counter() - start, sum(map(int, re.findall(r"Rss(?:Anon|Shmem):\s+(\d+)", status)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the project's build folder")
    parser.add_argument("-n", type=int, default=5, help="runs (default 5)")
    parser.add_argument("--programs", type=int, default=2000)
    args = parser.parse_args()

    tracelens = str(args.build.resolve() / "bin/tracelens")
    tracer = [tracelens, "run", "-o", "profile.json", "--"]
    with tempfile.TemporaryDirectory() as folder:
        few = args.programs // 10
        _, few_kib = run_loop(tracer, few, folder)
        rounds = [(run_loop([], args.programs, folder)[0], *run_loop(tracer, args.programs, folder))
                  for _ in range(args.n)]
        figures = json.loads(subprocess.check_output([tracelens, "report", "profile.json", "--json", "--top", "1"],
                                                     cwd=folder))
    followed = sum(process["command"][:1] == ["/bin/echo"] for process in figures["processes"])
    if followed != args.programs or not figures["complete"]:
        sys.exit(f"the profile has {followed} of {args.programs} programs: {figures['warnings']}")

    untraced, traced, kib = (statistics.median(map(float, column)) for column in zip(*rounds))
    print(f"{args.programs} programs: {untraced:.2f} s untraced, {traced:.2f} s traced, "
          f"{(traced - untraced) / args.programs * 1000:.2f} ms more for each")
    print(f"collector: {kib / 1024:.1f} MiB, {(kib - few_kib) / (args.programs - few):.1f} KiB for each ended program")


if __name__ == "__main__":
    main()
