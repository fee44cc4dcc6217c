#!/usr/bin/env python3
"""What tracing costs with an allocator linked in, against the same allocator as a shared library.

Each run lasts until its profile is written. The start is timed apart, with a run that allocates next to nothing.
"""
import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CHURN = Path(__file__).with_name("workloads") / "churn.cpp"
ALLOCATORS = {"jemalloc": ("-ljemalloc", "-l:libjemalloc_pic.a"),
              "tcmalloc": ("-ltcmalloc_minimal", "-l:libtcmalloc_minimal.a")}


def seconds(command: list[str], folder: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the project's build folder")
    parser.add_argument("-n", type=int, default=5, help="runs (default 5)")
    parser.add_argument("--pairs", type=int, default=10_000_000, help="of malloc and free")
    args = parser.parse_args()

    tracelens = str(args.build.resolve() / "bin/tracelens")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["c++", "-O2", "-std=c++17", "-c", str(CHURN.resolve()), "-o", "churn.o"], cwd=folder,
                       check=True)

        def traced(program: str, pairs: int) -> float:
            taken = seconds([tracelens, "run", "-o", "profile.json", "--", f"./{program}", "1", str(pairs)], folder)
            (process,) = json.loads(Path(folder, "profile.json").read_bytes())["processes"]
            if process["totals"]["allocations"] < pairs:
                sys.exit(f"{program} was not traced")
            return taken

        for name, links in ALLOCATORS.items():
            programs = ["shared", "linked"]
            for program, link in zip(programs, links):
                subprocess.run(["c++", "churn.o", link, "-pthread", "-Wl,-S", "-o", program], cwd=folder, check=True)
            for pairs in args.pairs, 1:
                rounds = [[traced(program, pairs) for program in programs] for _ in range(args.n)]
                shared, linked = (statistics.median(map(float, column)) for column in zip(*rounds))
                print(f"{name}, {pairs:,} pairs: {shared * 1000:.0f} ms shared, {linked * 1000:.0f} ms linked in, "
                      f"{linked / shared:.2f} times as long")


if __name__ == "__main__":
    main()
