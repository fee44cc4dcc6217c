"""The small programs of tests/hazards/programs, and what is needed to drive them."""
import contextlib
import os
import select
import signal
import subprocess
from pathlib import Path

import pytest

from support.compiler import CC, compile_library, compile_program
from support.figures import heap
from support.product import LIBRARY, ROOT, execute, report

SOURCES = ROOT / "tests/hazards/programs"
NOBODY = 65534
# The promise is 3 s. The rest is for a busy machine.
GOES_ON_WITHIN = 8
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="changing user needs root")
is_glibc = "musl" not in " ".join(CC)


def program(source, *flags, **options):
    return compile_program(SOURCES / source, *flags, **options)


def library(source, *flags, **options):
    return compile_library(SOURCES / source, *flags, **options)


def preloading(profile):
    """A command prefix that traces what follows it, and nothing before."""
    return ["env", f"LD_PRELOAD={LIBRARY}", f"TRACELENS_OUTPUT={profile}"]


def unshare(*options):
    """A command prefix that enters new namespaces. Skips the test where the system allows none."""
    prefix = ["unshare", *([] if os.geteuid() == 0 else ["--map-root-user"]), *options]
    if execute([*prefix, "true"]).returncode != 0:
        pytest.skip("namespaces are not allowed here")
    return prefix


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def checkpointed_batches(profile):
    """How many of a puppet's batches the file holds by now."""
    processes = report(profile)["processes"] if profile.exists() else []
    return processes and heap(processes[0], "on_request").unfreed_blocks


class Puppet:
    """A running puppet.c. Each `batch` is BATCH_COUNT blocks of 100 bytes under `on_request`, one of them kept."""
    BATCH_COUNT = 1000

    def __init__(self, process):
        self.process = process
        self.pid, self.collector = map(int, self.read_line().split())

    def read_line(self, seconds=20):
        assert select.select([self.process.stdout], [], [], seconds)[0], f"the program hung for {seconds} s"
        return self.process.stdout.readline()

    def batch(self, times=1, seconds=20):
        self.process.stdin.write(f"{times}\n")
        self.process.stdin.flush()
        assert self.read_line(seconds) == "done\n"

    def finish(self, seconds=20):
        """Lets the program return from main. Gives its status and stderr."""
        _, stderr = self.process.communicate(timeout=seconds)
        return self.process.returncode, stderr


@contextlib.contextmanager
def puppet(folder, prefix):
    """Starts puppet.c after a command prefix, in a process group of its own."""
    command = [str(word) for word in [*prefix, program("puppet.c")]]
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          text=True, errors="replace", start_new_session=True,
                          preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        try:
            yield Puppet(process)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
