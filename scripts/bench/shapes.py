#!/usr/bin/env python3
"""Wall and CPU time, untraced and traced, of shapes of program that a tracer can be slow on.

A traced run is timed until its profile is written. CPU time is that of the whole machine, which must be idle.
"""
import argparse
import statistics
import subprocess
import tempfile
from pathlib import Path

from overhead import SOURCES, Cost, check_profile, timed

SHAPES = [("prefork", 100), ("children", 3000), ("recursion", 3000), ("recursion", 30_000), ("own-stack", 20_000_000),
          ("large-frame", 20_000_000), ("in-handler", 200_000), ("fiber", 20_000_000),
          ("large-frame-on-fiber", 20_000_000),
          ("threads-in-turn", 10_000), ("threads-at-once", 10_000), ("unused-buffers", 5_000_000)]


def median(costs: list[Cost]) -> tuple[float, float]:
    return statistics.median(cost.seconds for cost in costs), statistics.median(cost.cpu_seconds for cost in costs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the project's build folder")
    parser.add_argument("-n", type=int, default=3, help="runs (default 3)")
    args = parser.parse_args()

    tracelens = args.build.resolve() / "bin/tracelens"
    print(f"{'shape':32} {'untraced':>9} {'CPU':>6} {'traced':>7} {'CPU':>6} {'profile':>9}")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["gcc", "-O2", "-g", "-pthread", SOURCES / "shapes.c", "-o", f"{folder}/shapes"], check=True)
        for name, count in SHAPES:
            command = f"./shapes {name} {count}"
            rounds = [(timed(command, folder), timed(f"'{tracelens}' run -o profile.json -- {command}", folder))
                      for _ in range(args.n)]
            check_profile(tracelens, folder, name)
            plain, traced = (median(list(costs)) for costs in zip(*rounds))
            print(f"{name:20} {count:11,} {plain[0]:9.3f} {plain[1]:6.2f} {traced[0]:7.3f} {traced[1]:6.2f} "
                  f"{Path(folder, 'profile.json').stat().st_size / 1e6:6.2f} MB", flush=True)


if __name__ == "__main__":
    main()
