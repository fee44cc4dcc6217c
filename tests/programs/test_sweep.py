"""Hundreds of the machine's own programs print the same and end the same, traced and untraced."""
import shlex
import shutil
from pathlib import Path

import pytest

from support.figures import entries, outcome
from support.isolation import AS_USER, isolated, scratch_place, without_summary
from support.product import execute
from support.zoo import needs_root

PATH = "/usr/bin:/bin"
# Pid 1 is a shell, which outlasts the command and its collector.
FIRST_PROCESS = ["sh", "-c", """
    "$@"; status=$?
    while pgrep --runstates R,S,D -x tracelens >/dev/null; do sleep 0.01; done
    exit $status""", "sh"]


def commands():
    for line in (Path(__file__).parent / "inputs/sweep.txt").read_text().splitlines():
        if line.startswith("--"):
            option, *names = line.split()
            yield from ([name, option] for name in names)
        elif not line.startswith("#"):
            yield shlex.split(line)


def differences(place, prefix, command):
    def attempt(way):
        place.profile.unlink(missing_ok=True)
        result = execute([*prefix, *place.prefix(way), *command], cwd=place.folder)
        assert way == "untraced" or entries(place.profile), f"{command} was not traced"
        return result

    plain, preloaded, by_run = map(attempt, ("untraced", "preload", "run"))
    by_run.stderr = without_summary(by_run.stderr)
    return [(command, outcome(plain), outcome(traced)) for traced in (preloaded, by_run)
            if outcome(traced) != outcome(plain)]


@pytest.mark.slow
@needs_root
def test_no_program_differs():
    present = [command for command in commands() if shutil.which(command[0], path=PATH)]
    assert len({command[0] for command in present}) >= 200
    with scratch_place() as place:
        (place.folder / "words").write_text("gamma\nalpha\nalpha\nbeta\n")
        prefix = [*isolated(), *FIRST_PROCESS, *AS_USER, "env", "-i", f"PATH={PATH}", f"HOME={place.folder}"]
        assert [found for command in present for found in differences(place, prefix, command)] == []
