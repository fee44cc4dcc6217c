#!/usr/bin/env python3
"""What `tracelens top PID`, in a terminal of 200 by 50, adds to a traced run.

That is less than the noise of one run. So each round makes both runs, in random order, and the figure is the median of
the ratios of their wall times, with its 90% confidence interval. Needs Debian's python3.
"""
import argparse
import fcntl
import os
import pty
import random
import shlex
import statistics
import struct
import subprocess
import tempfile
import termios
import threading
import time
from pathlib import Path

from overhead import WORKLOADS
from sampling import slowdown


def watch(tracelens: Path, pid: int, screens: list[bytes]) -> None:
    ours, theirs = pty.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", 50, 200, 0, 0))
    # By then the program has joined its collector.
    time.sleep(0.1)
    with subprocess.Popen([tracelens, "top", str(pid)], stdin=theirs, stdout=theirs, stderr=theirs,
                          env={**os.environ, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}):
        os.close(theirs)
        try:
            while piece := os.read(ours, 65536):
                screens.append(piece)
        except OSError:
            os.close(ours)


def timed_run(tracelens: Path, workload: str, folder: str, with_top: bool) -> float:
    screens: list[bytes] = []
    start = time.perf_counter()
    with subprocess.Popen([tracelens, "run", "-o", "profile.json", "--", *shlex.split(workload)], cwd=folder,
                          env={**os.environ, "PYTHONMALLOC": "malloc"}, stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as run:
        watcher = threading.Thread(target=watch, args=(tracelens, run.pid, screens))
        if with_top:
            watcher.start()
    seconds = time.perf_counter() - start
    if with_top:
        watcher.join()
    if run.returncode != 0 or (with_top and b"GROWTH" not in b"".join(screens)):
        raise SystemExit(f"the run failed, or top showed no table: {b''.join(screens)!r}")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("-n", type=int, default=30)
    args = parser.parse_args()

    tracelens = args.build.resolve() / "bin/tracelens"
    with tempfile.TemporaryDirectory() as folder:
        rounds = [{with_top: timed_run(tracelens, WORKLOADS["python"], folder, with_top)
                   for with_top in random.sample([False, True], 2)} for _ in range(args.n)]
    alone = statistics.median(seconds[False] for seconds in rounds)
    print(f"python: {alone:.2f} s traced; top adds {slowdown([seconds[True] / seconds[False] for seconds in rounds])}")


if __name__ == "__main__":
    main()
