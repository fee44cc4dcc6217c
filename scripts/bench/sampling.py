#!/usr/bin/env python3
"""The slowdown of --sample 512KiB, beside jemalloc's own profiler and a preload that does nothing.

These are a few percent, which is also the noise of one run. So each round runs every command once, in random order, and
the figure is the median over the rounds of the ratio to the baseline, with its 90% confidence interval.
Needs Debian's gcc, clang, python3, sqlite3, jq and libjemalloc2.
"""
import argparse
import random
import shlex
import statistics
import subprocess
import tempfile
from pathlib import Path

from overhead import SOURCES, WORKLOADS, check_profile, timed

JEMALLOC = "env LD_PRELOAD=libjemalloc.so.2"


def slowdown(ratios: list[float]) -> str:
    medians = [statistics.median(random.choices(ratios, k=len(ratios))) for _ in range(2000)]
    low, *_, high = statistics.quantiles(medians, n=20)
    return f"{statistics.median(ratios) - 1:+.1%} ({low - 1:+.1%} to {high - 1:+.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("-n", type=int, default=30)
    parser.add_argument("--only", default="python,sqlite,jq,clang")
    args = parser.parse_args()

    tracelens = args.build.resolve() / "bin/tracelens"
    # Each prefix, and that of its baseline.
    pairs = {
        "tracelens": (f"{shlex.quote(str(tracelens))} run -o profile.json --sample 512KiB --", ""),
        "passing on": ("env LD_PRELOAD=./pass_on.so", ""),
        "jemalloc's": (f"{JEMALLOC} MALLOC_CONF=prof:true", JEMALLOC),
    }
    prefixes = sorted({prefix for pair in pairs.values() for prefix in pair})
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["gcc", "-O2", "-fno-plt", "-shared", "-fPIC", SOURCES / "pass_on.c", "-o", "pass_on.so"],
                       cwd=folder, check=True)
        for name in args.only.split(","):
            rounds = [{prefix: timed(f"{prefix} {WORKLOADS[name]}", folder).seconds
                       for prefix in random.sample(prefixes, len(prefixes))} for _ in range(args.n)]
            check_profile(tracelens, folder, name)
            for label, (prefix, baseline) in pairs.items():
                ratios = [seconds[prefix] / seconds[baseline] for seconds in rounds]
                print(f"{name:8} {label:12} {slowdown(ratios)}", flush=True)


if __name__ == "__main__":
    main()
