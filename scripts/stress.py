#!/usr/bin/env python3
"""Kills a traced program at random moments, and then its collector.

Nothing may hang, stay behind or leave an invalid profile. When the program is killed, the profile must hold every
allocation that had returned to it.
"""
import argparse
import json
import mmap
import os
import random
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PATIENCE_SECONDS = 20
PID, COLLECTOR, STOP, RETURNED = range(4)  # The words of stress_target.c's board.
THREADS = 2


class Fault(Exception):
    pass


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Fault(otherwise)


@dataclass
class Round:
    """A traced program that has reached main."""
    tracelens: Path
    profile: Path
    board: memoryview
    program: subprocess.Popen[bytes]
    collector: int  # A pidfd, which cannot come to mean another process.
    chance: random.Random

    def await_both(self, may_leave_draft: bool = False) -> int:
        status = self.program.wait(PATIENCE_SECONDS)
        require(select.select([self.collector], [], [], PATIENCE_SECONDS)[0], "the collector stayed behind")
        left = set(os.listdir(self.profile.parent)) - {self.profile.name}
        if may_leave_draft:
            left = {name for name in left if not name.startswith(".tracelens-")}
        require(not left, f"files stayed behind: {left}")
        return status

    def read(self) -> tuple[Any, int]:
        """The report, and the allocations in it that the program counted too."""
        result = subprocess.run([self.tracelens, "report", self.profile, "--json", "--top", "0",
                                 "--match", "^counted$"], capture_output=True, text=True)
        require(result.returncode == 0, f"invalid profile: {result.stderr.strip()}")
        figures = json.loads(result.stdout)
        require(not any(process["totals"]["unmatched_frees"] for process in figures["processes"]), "unmatched frees")
        return figures, sum(site["count"] for process in figures["processes"] for site in process["sites"])

    def returned(self) -> int:
        return sum(self.board[RETURNED:])

    def pause(self) -> None:
        """Mostly for a moment, and now and then until about when the first checkpoint is written."""
        time.sleep(self.chance.uniform(1.97, 2.05) if self.chance.random() < 0.02 else self.chance.expovariate(30))


def kill_program(run: Round) -> None:
    run.pause()
    run.program.kill()
    run.await_both()
    figures, recorded = run.read()
    require(figures["complete"] and not figures["lost_events"], f"incomplete: {figures['warnings']}")
    # Each thread may have been killed between an allocation and counting it.
    require(0 <= recorded - run.returned() <= THREADS, f"{run.returned()} allocations returned, {recorded} recorded")


def kill_collector(run: Round) -> None:
    run.pause()
    if run.chance.random() < 0.5:  # While it writes the last profile.
        run.board[STOP] = 1
        time.sleep(run.chance.uniform(0, 0.03))
    try:
        signal.pidfd_send_signal(run.collector, signal.SIGKILL)
    except ProcessLookupError:
        pass
    time.sleep(run.chance.uniform(0, 0.03))
    run.board[STOP] = 1
    # Replacing a file takes two system calls, and the kill can fall between them.
    status = run.await_both(may_leave_draft=True)
    require(status == 0, f"the program ended with status {status}")
    if run.profile.exists():
        figures, recorded = run.read()
        require(recorded == run.returned() if figures["complete"] else recorded <= run.returned(),
                f"{run.returned()} allocations returned, {recorded} recorded, complete: {figures['complete']}")


def play(build: Path, target: Path, scenario: Callable[[Round], None], seed: int) -> None:
    with tempfile.TemporaryDirectory() as folder, tempfile.NamedTemporaryFile() as board_file:
        board_file.truncate(8 * (RETURNED + THREADS))
        board = memoryview(mmap.mmap(board_file.fileno(), 0)).cast("q")
        profile = Path(folder) / "profile.json"
        variables = {"LD_PRELOAD": str(build / "lib/libtrace.so"), "TRACELENS_OUTPUT": str(profile)}
        program = subprocess.Popen([target, board_file.name], env={**os.environ, **variables},
                                   stderr=subprocess.DEVNULL)
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not board[PID]:
                require(program.poll() is None and time.monotonic() < deadline, "the program did not start traced")
                time.sleep(0.0005)
            with open(os.pidfd_open(board[COLLECTOR])) as collector:
                scenario(Round(build / "bin/tracelens", profile, board, program, collector.fileno(),
                               random.Random(seed)))
        except subprocess.TimeoutExpired as error:
            raise Fault("the program hung") from error
        finally:
            program.kill()
            program.wait()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the project's build folder")
    parser.add_argument("-n", type=int, default=500, help="kills of each kind (default 500)")
    parser.add_argument("--seed", type=int, default=1, help="the first round's seed")
    args = parser.parse_args()

    all_faults = 0
    with tempfile.TemporaryDirectory() as folder:
        target = Path(folder) / "stress_target"
        source = Path(__file__).with_name("stress_target.c")
        subprocess.run(["cc", "-O2", "-fno-builtin", "-pthread", str(source), "-o", str(target)], check=True)
        for scenario in (kill_program, kill_collector):
            faults = 0
            for seed in range(args.seed, args.seed + args.n):
                try:
                    play(args.build.resolve(), target, scenario, seed)
                except Fault as fault:
                    faults += 1
                    print(f"{scenario.__name__}, seed {seed}: {fault}", flush=True)
            print(f"{scenario.__name__}: {args.n} kills, {faults} faults", flush=True)
            all_faults += faults
    return 1 if all_faults else 0


if __name__ == "__main__":
    sys.exit(main())
