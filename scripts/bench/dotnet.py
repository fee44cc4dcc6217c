#!/usr/bin/env python3
"""The throughput of an ASP.NET Core server under wrk on loopback, traced as a share of untraced.

Both servers stay up and take turns, in an order that alternates, so that a change in the machine's speed hits both.
"""
import argparse
import math
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from support.dotnet import dotnet, program, running  # type: ignore[import]  # noqa: E402
from support.product import TRACELENS  # type: ignore[import]  # noqa: E402

WARM_UP_SECONDS = 5  # For the hot methods to reach their last tier.


def requests_a_second(address: str, seconds: int) -> float:
    output = subprocess.check_output(["wrk", "-t1", "-c16", f"-d{seconds}s", address], text=True)
    (rate,) = re.findall(r"Requests/sec: *([\d.]+)", output)
    return float(rate)


def compare(addresses: list[str], rounds: int, seconds: int) -> str:
    for address in addresses:
        requests_a_second(address, WARM_UP_SECONDS)
    rates: list[list[float]] = [[], []]
    for number in range(rounds):
        for side in (number % 2, 1 - number % 2):
            rates[side].append(requests_a_second(addresses[side], seconds))
    logs = [math.log(traced / untraced) for untraced, traced in zip(*rates)]
    mean = statistics.mean(logs)
    margin = 2 * statistics.stdev(logs) / math.sqrt(rounds)
    return (f"{statistics.median(rates[0]):10.0f} {statistics.median(rates[1]):10.0f} {math.exp(mean):7.1%}"
            f"   {math.exp(mean - margin):.1%} to {math.exp(mean + margin):.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--seconds", type=int, default=1, help="of each turn")
    parser.add_argument("--paths", default="/orders/7,/report")
    parser.add_argument("options", nargs="*", help="for tracelens run, after --")
    arguments = parser.parse_args()
    server = [dotnet(), program("Server")]
    with tempfile.TemporaryDirectory() as folder:
        traced = [TRACELENS, "run", "-o", f"{folder}/profile.json", *arguments.options, "--", *server]
        with running(server) as (_, first), running(traced, stderr=subprocess.DEVNULL) as (_, second):
            print(f"{'path':10} {'untraced':>10} {'traced':>10} {'kept':>7}   95% interval")
            for path in arguments.paths.split(","):
                print(f"{path:10} {compare([first + path, second + path], arguments.rounds, arguments.seconds)}",
                      flush=True)


if __name__ == "__main__":
    main()
