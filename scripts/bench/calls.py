#!/usr/bin/env python3
"""What tracing adds to a call of getpid: tracelens with the stack, against uftrace without one.

The program times its own loop, so start-up is left out. Each tool must have counted every call. Exits with 1 if
tracelens adds more than uftrace.
"""
import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parent / "workloads/getpid_loop.c"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the project's build folder")
    parser.add_argument("-n", type=int, default=7, help="runs (default 7)")
    parser.add_argument("--calls", type=int, default=2_000_000)
    args = parser.parse_args()

    tracelens = str(args.build.resolve() / "bin/tracelens")
    tools: dict[str, list[str]] = {
        "untraced": [],
        "hook off": [tracelens, "run", "-o", "off.json", "--calls", "none", "--"],
        "tracelens": [tracelens, "run", "-o", "on.json", "--calls", "getpid", "--"],
        "uftrace": ["uftrace", "record", "--force"]}
    times: dict[str, list[float]] = {name: [] for name in tools}
    with tempfile.TemporaryDirectory() as folder:
        def output(*command: str) -> str:
            return subprocess.check_output(command, cwd=folder, text=True, stderr=subprocess.DEVNULL)

        output("cc", "-O2", "-g", str(SOURCE), "-o", "loop")
        for _ in range(args.n):
            for name, prefix in tools.items():
                times[name].append(float(output(*prefix, "./loop", str(args.calls))))
        ours = json.loads(output(tracelens, "report", "on.json", "--json"))["processes"][0]["calls"].get("getpid")
        theirs = sum(map(int, re.findall(r"(\d+) +getpid$", output("uftrace", "report"), re.MULTILINE)))
    if not ours == theirs == args.calls:
        sys.exit(f"of {args.calls} calls tracelens counted {ours}, and uftrace {theirs}")

    median = {name: statistics.median(runs) for name, runs in times.items()}
    print(f"{'ns a call':<10}{'median':>8}{'added':>8}{'fastest':>9}{'slowest':>9}")
    for name, runs in times.items():
        print(f"{name:<10}{median[name]:8.0f}{median[name] - median['untraced']:8.0f}{min(runs):9.0f}{max(runs):9.0f}")
    sys.exit(median["tracelens"] > median["uftrace"])


if __name__ == "__main__":
    main()
