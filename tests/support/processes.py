"""Long-running commands, and the three ways to start one: untraced, under `run` and preloaded."""
import contextlib
import os
import pty
import re
import select
import signal
import subprocess
import time
from pathlib import Path

from support.product import LIBRARY, TRACELENS, execute


def prefix_for(way, profile, command=TRACELENS, library=LIBRARY):
    return {"untraced": [], "run": [command, "run", "-o", profile, "--"],
            "preload": ["env", f"LD_PRELOAD={library}", f"TRACELENS_OUTPUT={profile}"]}[way]


def children(pid):
    """Oldest first."""
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def state(pid):
    """The letter that `ps` shows."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


class Output:
    """What a descriptor gives, read as far as a pattern at a time."""

    def __init__(self, descriptor):
        self.descriptor = descriptor
        self.unread = ""

    def expect(self, pattern, seconds=30):
        """Returns the match. Its string is all the text since the previous one."""
        deadline = time.monotonic() + seconds
        while not (match := re.search(pattern, self.unread)):
            is_ready = select.select([self.descriptor], [], [], max(deadline - time.monotonic(), 0))[0]
            piece = os.read(self.descriptor, 65536) if is_ready else b""
            assert piece, f"no {pattern!r} in {self.unread!r}"
            self.unread += piece.decode(errors="replace")
        self.unread = self.unread[match.end():]
        return re.search(pattern, match.string[:match.end()])


@contextlib.contextmanager
def started(command, env=None, **options):
    """Yields a Popen with pipes and an `output`. If it is still running at the end, it is killed."""
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0, **options}
    with subprocess.Popen([str(word) for word in command], env={**os.environ, **(env or {})}, **options) as process:
        process.output = process.stdout and Output(process.stdout.fileno())
        try:
            yield process
        finally:
            process.kill()


class Terminal(Output):
    def type(self, text):
        os.write(self.descriptor, text.encode())

    def hang_up(self):
        """Closes our end, but keeps its number in use."""
        with open(os.devnull) as null:
            os.dup2(null.fileno(), self.descriptor, inheritable=False)


@contextlib.contextmanager
def in_terminal(command, **options):
    """Yields a command that leads a session on a new pseudo-terminal, and that terminal."""
    ours, theirs = pty.openpty()
    try:
        with started(["setsid", "--ctty", "env", "--default-signal", *command], stdin=theirs, stdout=theirs,
                     stderr=theirs, **options) as process:
            terminal = Terminal(ours)
            try:
                yield process, terminal
            finally:
                # A shell passes this on to its jobs.
                process.send_signal(signal.SIGHUP)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(5)
    finally:
        os.close(ours)
        os.close(theirs)


PROMPT = "prompt% "


@contextlib.contextmanager
def interactive_shell(folder, prefix=()):
    """Yields the terminal of a bash that shows its PROMPT."""
    env = {"PS1": PROMPT, "TERM": "dumb", "HOME": str(folder), "LC_ALL": "C"}
    with in_terminal([*prefix, "bash", "--norc", "--noediting", "-i"], env=env, cwd=folder) as (_, terminal):
        terminal.expect(PROMPT)
        yield terminal


def collector_of(pid):
    """It is the one that holds the process's rings."""
    rings = next(line for line in Path(f"/proc/{pid}/maps").read_text().splitlines() if "-rings:" in line)
    name = rings.split("-rings:")[1].split()[0]
    others = execute(["pgrep", "-x", "tracelens"]).stdout.split()
    return next(int(other) for other in others if name in execute(["cat", f"/proc/{other}/maps"]).stdout)
