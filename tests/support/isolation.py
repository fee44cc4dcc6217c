"""Runs the machine's own programs where they can do no harm, as root or as an ordinary user."""
import contextlib
import os
import re
import shutil
import tempfile
from pathlib import Path

from support.processes import prefix_for
from support.product import LIBRARY, TRACELENS
from support.zoo import NOBODY, unshare

AS_USER = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]


def isolated():
    """A command prefix: no network, mounts of its own, and no process that outlives the command."""
    return unshare("--net", "--mount", "--pid", "--mount-proc", "--kill-child")


def without_summary(stderr):
    """What came before the lines that `run` prints at its end."""
    program_part, _ = re.split(r"tracelens: [\d,]+ allocations? \(", stderr, maxsplit=1)
    return program_part


class Place:
    """A scratch folder that any user can write, with a copy of the product, since the build may be root's alone."""

    def __init__(self, folder):
        self.folder = folder
        self.profile = folder / "profile.json"
        for file, name in [(TRACELENS, "bin"), (LIBRARY, "lib")]:
            (folder / name).mkdir(mode=0o755)
            shutil.copy(file, folder / name)

    def prefix(self, way):
        return prefix_for(way, self.profile, self.folder / "bin/tracelens", self.folder / "lib/libtrace.so")


@contextlib.contextmanager
def scratch_place():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        yield Place(Path(folder))
