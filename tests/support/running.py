"""Keeps a traced program running, for snapshots. It prints "ready", and again after each line of input."""
import subprocess
from contextlib import contextmanager

from support.product import LIBRARY, tracelens


class Running(subprocess.Popen):
    def snapshot(self, path, option="--holders"):
        result = tracelens("snapshot", self.pid, option, "-o", path)
        assert result.returncode == 0, result.stderr
        return path

    def step(self):
        self.stdin.write(b"\n")
        assert self.stdout.readline() == b"ready\n"


@contextmanager
def until_hung_up(process):
    """Yields a process that has said that it is ready, and must end well when the test hangs up."""
    with process:
        try:
            assert process.stdout.readline() == b"ready\n"
            yield process
            process.stdin.close()
            assert process.wait(timeout=30) == 0
        finally:
            process.kill()


def running(folder, program, *variables, launcher=()):
    command = [*launcher, "env", f"LD_PRELOAD={LIBRARY}", f"TRACELENS_OUTPUT={folder}/exit.json", *variables, program]
    return until_hung_up(Running(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0))
