#!/usr/bin/env python3
"""How cost grows with events, live blocks, stacks and threads, and what tracing adds to the program's own memory.

CPU time is user plus system. Memory is resident memory at the end of main. The collector's peak also covers
the scan for leaks and the writing of the profile.
Each figure is the median of the runs.
"""
import argparse
import ctypes
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

SOURCE = Path(__file__).resolve().parent / "workloads/scale.cpp"
PR_SET_CHILD_SUBREAPER = 36
MIB = 1 << 20

# The arguments of scale.cpp: threads, pairs for each, bits of stacks, live blocks, and the order of the stacks.
CASES: dict[str, tuple[int | str, ...]] = {
    "start": (1, 1, 1, 0),
    "5M pairs": (1, 5_000_000, 12, 0),
    "50M pairs": (1, 50_000_000, 12, 0),
    "5M live blocks": (1, 1, 1, 5_000_000),
    "50M live blocks": (1, 1, 1, 50_000_000),
    "400k nested": (1, 400_000, 22, 0, "nested"),
    "4M nested": (1, 4_000_000, 22, 0, "nested"),
    "400k scattered": (1, 400_000, 22, 0),
    "4M scattered": (1, 4_000_000, 22, 0),
    "2 threads": (2, 12_800_000, 4, 0),
    "256 threads": (256, 100_000, 4, 0),
}


class Cost(NamedTuple):
    seconds: float
    program_cpu: float
    program_bytes: float
    collector_cpu: float
    collector_bytes: float
    collector_peak: float


def measure(command: list[str], folder: str, env: dict[str, str]) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, env={**os.environ, **env}, stdout=subprocess.PIPE)
    own_bytes, collector_bytes = map(int, process.stdout.read().split() if process.stdout else ())
    _, process.returncode, program = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if process.returncode != 0:
        raise SystemExit(f"{command} failed")
    cpu, peak = 0.0, 0
    if env:  # The collector is an orphan, and so our child.
        collector = os.wait4(-1, 0)[2]
        cpu, peak = collector.ru_utime + collector.ru_stime, collector.ru_maxrss * 1024
    return Cost(seconds, program.ru_utime + program.ru_stime, own_bytes, cpu, collector_bytes, peak)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("-n", type=int, default=3)
    parser.add_argument("--only", default=",".join(CASES))
    args = parser.parse_args()
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    build = args.build.resolve()

    print(f"{'':16}{'added s':>8}{'added CPU ns':>13}{'program +MiB':>13}{'collector MiB':>14}{'peak MiB':>10}"
          f"{'profile KiB':>12}{'nodes':>10}  scanned")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["g++", "-O1", "-g", "-std=c++20", "-pthread", SOURCE, "-o", f"{folder}/scale"], check=True)
        profile = Path(folder, "profile.json")
        tracing = {"LD_PRELOAD": str(build / "lib/libtrace.so"), "TRACELENS_OUTPUT": str(profile)}
        for name in args.only.split(","):
            command = ["./scale", *map(str, CASES[name])]
            rounds = [(measure(command, folder, {}), measure(command, folder, tracing)) for _ in range(args.n)]
            plain, traced = (Cost._make(statistics.median(column) for column in zip(*costs)) for costs in zip(*rounds))
            figures = json.loads(profile.read_bytes())
            [process] = figures["processes"]
            if not figures["complete"] or process["totals"]["unmatched_frees"]:
                raise SystemExit(f"{name}: events were lost: {figures['warnings']}")
            events = process["totals"]["allocations"] + process["totals"]["frees"]
            added_cpu = traced.program_cpu + traced.collector_cpu - plain.program_cpu
            print(f"{name:16}{traced.seconds - plain.seconds:8.2f}{added_cpu / events * 1e9:13.0f}"
                  f"{(traced.program_bytes - plain.program_bytes) / MIB:13.1f}{traced.collector_bytes / MIB:14.1f}"
                  f"{traced.collector_peak / MIB:10.1f}{profile.stat().st_size / 1024:12.0f}"
                  f"{len(figures['nodes']['frame']):10}  "
                  f"{'no' if process['leaks'] is None else 'yes'}", flush=True)


if __name__ == "__main__":
    main()
