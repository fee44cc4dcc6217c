#!/usr/bin/env python3
"""What a library that waits for `attach` costs real programs, and two loops, before it is attached to.

usage: waiting.py [--build FOLDER]... [--processes N] [--turns N] [--only NAME,...]

The cost is smaller than the difference between two runs of a program, whose addresses differ. So each way gets many
processes, which take short turns on one CPU. A process counts with its shortest turn, and a way with its median
process. "again" is a second set of untraced processes, and shows what is left of the noise.
"""
import argparse
import contextlib
import os
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent


class Workload(NamedTuple):
    command: list[str]
    request: str  # One line, which is answered with one line.


PARSE = ("import ast, gc, sys, textwrap\n"
         "gc.disable()\n"
         "source = open(textwrap.__file__).read()\n"
         "for line in sys.stdin: print(sum(len(ast.dump(ast.parse(source))) for _ in range(2)), flush=True)")
ORDERS = ("CREATE TABLE orders AS SELECT value AS id, 'customer ' || (value % 977) AS name "
          "FROM generate_series(1, 5000); CREATE INDEX by_name ON orders(name); "
          "SELECT count(*) FROM (SELECT group_concat(id) FROM orders GROUP BY name); DROP TABLE orders;")
GROUP = '[range(.) | {id: ., name: "item \\(. % 97)"}] | group_by(.name) | length'
WORKLOADS = {
    "python": Workload(["/usr/bin/python3", "-c", PARSE], ""),
    "sqlite": Workload(["sqlite3", ":memory:"], ORDERS),
    "jq": Workload(["jq", "--unbuffered", GROUP], "2000"),
    "table": Workload(["./attached"], "table"),
    "malloc": Workload(["./attached"], "malloc"),
}


def time_turn(process: "subprocess.Popen[str]", request: str) -> float:
    assert process.stdin and process.stdout
    start = time.perf_counter()
    print(request, file=process.stdin, flush=True)
    if not process.stdout.readline():
        raise SystemExit(f"{process.args!r} has ended")
    return time.perf_counter() - start


def measure(workload: Workload, prefixes: dict[str, list[str]], turns: int, folder: str) -> dict[str, float]:
    """The shortest turn of one process of each way."""
    with contextlib.ExitStack() as stack:
        processes = {way: stack.enter_context(subprocess.Popen(
            [*prefix, *workload.command], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
            text=True, cwd=folder, env={**os.environ, "PYTHONHASHSEED": "0"})) for way, prefix in prefixes.items()}
        best = dict.fromkeys(processes, float("inf"))
        for _ in range(turns):
            for way in random.sample(list(processes), len(processes)):
                best[way] = min(best[way], time_turn(processes[way], workload.request))
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build", type=Path, action="append")
    parser.add_argument("--processes", type=int, default=30)
    parser.add_argument("--turns", type=int, default=12)
    parser.add_argument("--only", default=",".join(WORKLOADS))
    options = parser.parse_args()
    prefixes: dict[str, list[str]] = {"untraced": [], "again": []}
    for build in options.build or [HERE.parents[1] / "build"]:
        prefixes[str(build)] = [str(build.resolve() / "bin/tracelens"), "run", "--wait", "--no-scan", "--"]
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["cc", "-O2", "-fno-builtin", HERE / "workloads/attached.c", "-o", f"{folder}/attached"],
                       check=True)
        for name in options.only.split(","):
            rounds = [measure(WORKLOADS[name], prefixes, options.turns, folder) for _ in range(options.processes)]
            untraced = statistics.median(best["untraced"] for best in rounds)
            print(f"{name}: a turn takes {untraced * 1e3:.2f} ms")
            for way in list(prefixes)[1:]:
                low, median, high = statistics.quantiles([best[way] / untraced - 1 for best in rounds])
                print(f"  {median:+7.2%}  (quartiles {low:+.2%} and {high:+.2%})  {way}", flush=True)


if __name__ == "__main__":
    main()
