"""Tests run in several processes at once, which share what they install and build."""
import contextlib
import fcntl

from support.product import BUILD


@contextlib.contextmanager
def exclusive(name):
    """Lets one process at a time into the block. Check inside it whether the work is still to be done."""
    folder = BUILD / "test-locks"
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / name, "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
