#!/usr/bin/env python3
"""What tracing adds to the python workload with Python's own allocator, beside what memray adds.

usage: python.py BUILD_DIR PYTHON [-n RUNS] [--pairs N]

PYTHON is an interpreter that has memray, as from `micromamba create -p DIR -c conda-forge python=3.11 memray`.
tracelens is timed until its profile is complete, and memray until it has written its capture, which has no names yet.
Sampling adds a few percent, so that figure is the median ratio of paired runs, with its 90% confidence interval.
"""
import argparse
import random
import shlex
import statistics
import tempfile
from pathlib import Path

from overhead import QUOTED, check_profile, timed
from sampling import slowdown


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("build", type=Path)
    parser.add_argument("python", type=Path)
    parser.add_argument("-n", type=int, default=3)
    parser.add_argument("--pairs", type=int, default=30)
    parser.add_argument("--allocator", default="", help="PYTHONMALLOC, which overhead.py sets to malloc")
    args = parser.parse_args()

    tracelens = args.build.resolve() / "bin/tracelens"
    run = f"{shlex.quote(str(tracelens))} run -o profile.json"
    python = shlex.quote(str(args.python.absolute()))
    commands = {
        "untraced": python,
        "tracelens": f"{run} -- {python}",
        "memray": f"{python} -m memray run --native --trace-python-allocators -qf -o memray.bin",
        "sampled": f"{run} --sample 512KiB -- {python}",
    }
    with tempfile.TemporaryDirectory() as folder:
        def measure(labels: list[str], count: int) -> list[dict[str, float]]:
            rounds = [{label: timed(f"{commands[label]} {QUOTED}/parse_stdlib.py", folder, args.allocator).seconds
                       for label in random.sample(labels, len(labels))} for _ in range(count)]
            check_profile(tracelens, folder, "python")
            return rounds

        rounds = measure(["untraced", "tracelens", "memray"], args.n)
        median = {label: statistics.median(seconds[label] for seconds in rounds) for label in rounds[0]}
        added = {label: seconds - median["untraced"] for label, seconds in median.items()}
        for label, seconds in median.items():
            print(f"{label:10} {seconds:7.3f} s, adds {added[label]:.3f} s", flush=True)
        print(f"tracelens adds {added['tracelens'] / added['memray']:.1%} of what memray adds", flush=True)
        pairs = measure(["untraced", "sampled"], args.pairs)
        print(f"sampled    {slowdown([seconds['sampled'] / seconds['untraced'] for seconds in pairs])}")


if __name__ == "__main__":
    main()
