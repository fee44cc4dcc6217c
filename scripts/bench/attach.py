#!/usr/bin/env python3
"""How long attaching stops a program and takes to record, beside `heaptrack -p`, and what it costs meanwhile and after.

usage: attach.py [--build FOLDER] [--rounds N]
"""
import argparse
import contextlib
import os
import re
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

HERE = Path(__file__).resolve().parent


class Target:
    """workloads/attached.c, which does what each line says and answers with a number of nanoseconds."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process = process
        self.pid = int(self.ask("pid"))

    def tell(self, line: str) -> None:
        assert self.process.stdin
        self.process.stdin.write(f"{line}\n")
        self.process.stdin.flush()

    def answer(self) -> float:
        assert self.process.stdout
        return float(self.process.stdout.readline())

    def ask(self, line: str) -> float:
        self.tell(line)
        return self.answer()


@contextlib.contextmanager
def started(command: Sequence[object], folder: str) -> Iterator[Target]:
    with subprocess.Popen([str(word) for word in command], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL, text=True, cwd=folder) as process:
        try:
            yield Target(process)
        finally:
            process.kill()


@contextlib.contextmanager
def attached(command: Sequence[object], is_recording: str, folder: str) -> Iterator[float]:
    """Yields the seconds until the tool has said that it is recording."""
    start = time.monotonic()
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                          cwd=folder, start_new_session=True) as tool:
        assert tool.stdout
        if not any(re.search(is_recording, line) for line in tool.stdout):
            raise SystemExit(f"{command[0]} did not attach")
        yield time.monotonic() - start
        os.killpg(tool.pid, signal.SIGINT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            tool.wait(3)
        # heaptrack's helpers wait for the program's end.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(tool.pid, signal.SIGKILL)


def measure_stop(name: str, tool: Sequence[object], is_recording: str, program: Path, folder: str, rounds: int) -> None:
    stops, delays = [], []
    for _ in range(rounds):
        with started([program], folder) as target:
            target.tell("watch")
            with attached([*tool, target.pid], is_recording, folder) as delay:
                stops.append(target.ask("") / 1e6)
                delays.append(delay * 1e3)
    print(f"{name:10} stops the program for {statistics.median(stops):6.1f} ms (at most {max(stops):.1f}), "
          f"and is recording after {statistics.median(delays):6.1f} ms (at most {max(delays):.1f})")


def measure_costs(tracelens: Path, program: Path, folder: str, rounds: int) -> None:
    """The ways take turns, and the shortest time of each counts."""
    with contextlib.ExitStack() as stack:
        def start(*prefix: object) -> Target:
            return stack.enter_context(started([*prefix, program], folder))

        ways = {"untraced": start(), "untraced again": start(), "run": start(tracelens, "run", "--"),
                "attached": start(), "detached": start()}
        with attached([tracelens, "attach", ways["detached"].pid], "attached to", folder):
            ways["detached"].ask("malloc")
        stack.enter_context(attached([tracelens, "attach", ways["attached"].pid], "attached to", folder))
        for work, unit in [("malloc", "a malloc and a free alone"), ("table", "a key in a hash table")]:
            best = dict.fromkeys(ways, float("inf"))
            for _ in range(rounds):
                for name, target in ways.items():
                    best[name] = min(best[name], target.ask(work))
            print(f"{unit}:")
            for name, nanoseconds in best.items():
                print(f"  {name:15} {nanoseconds:7.2f} ns  {nanoseconds / best['untraced']:.3f} x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parents[1] / "build")
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    tracelens = options.build.resolve() / "bin/tracelens"
    # A collector may still be writing its profile there.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        program = Path(folder) / "attached"
        subprocess.run(["cc", "-O2", "-g", "-fno-builtin", HERE / "workloads/attached.c", "-o", program], check=True)
        measure_stop("tracelens", [tracelens, "attach"], "attached to", program, folder, options.rounds)
        measure_stop("heaptrack", ["heaptrack", "-p"], "injection finished", program, folder, min(options.rounds, 3))
        measure_costs(tracelens, program, folder, options.rounds * 3)


if __name__ == "__main__":
    main()
