"""A traced program whose heap changes only when a test says so."""
import contextlib
import subprocess
import time

from support.compiler import compile_program
from support.processes import started
from support.product import ROOT, TRACELENS


def grower():
    return compile_program(ROOT / "tests/top/grower.c")


@contextlib.contextmanager
def growing(folder, *options, prefix=(), program=None):
    """Yields `run`, with a method `step`. At the end the program exits, and `run.summary` is what `run` printed."""
    command = [*prefix, TRACELENS, "run", "-o", "app.json", *options, "--", *(program or [grower()])]
    with started(command, cwd=folder, stderr=subprocess.PIPE) as run:
        def step(line):
            run.stdin.write(line.encode() + b"\n")
            run.output.expect("done\n")

        run.step = step
        step("")
        yield run
        run.stdin.close()
        run.summary = run.stderr.read().decode()
        run.wait()


def eventually(look, seconds=60):
    """Returns the first true result."""
    deadline = time.monotonic() + seconds
    while not (result := look()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result
