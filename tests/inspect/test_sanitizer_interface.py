"""LeakSanitizer's interface, with LeakSanitizer itself as the oracle."""
import re
from pathlib import Path

import pytest

from support.compiler import compile_program
from support.figures import entries, unchanged
from support.product import execute, run

PROGRAMS = Path(__file__).parent / "programs"
LOST = {"ignored": 70, "ignored_until_freed": 70, "disabled": 70 + 800, "disabled_across_fork": 70,
        "root_regions": 2 * 1000 + 200, "checks_after_one_test": 0}


def lost_to_sanitizer(result):
    return sum(map(int, re.findall(r"SUMMARY: LeakSanitizer: (\d+) byte", result.stderr)))


@pytest.mark.parametrize("scenario", LOST)
def test_excused_blocks(tmp_path, scenario):
    traced = run(tmp_path, [compile_program(PROGRAMS / "excused.c"), scenario])
    assert traced.result.returncode == 0, traced.result.stderr
    assert traced.report()["processes"][-1]["totals"]["leaked_bytes"] == LOST[scenario]


@pytest.mark.parametrize("scenario", LOST)
def test_the_sanitizer_agrees_and_still_gets_its_calls(tmp_path, scenario):
    command = [compile_program(PROGRAMS / "excused.c", "-fsanitize=leak"), scenario]
    # What the sanitizer leaves on the stack could hide a block from it.
    env = {"LSAN_OPTIONS": "use_stacks=0:use_registers=0"}
    assert lost_to_sanitizer(execute(command, env=env)) == LOST[scenario]
    assert lost_to_sanitizer(run(tmp_path, command, env=env).result) == LOST[scenario]


@pytest.mark.parametrize("flags", [[], ["-O0", "-fcf-protection"], ["-no-pie", "-fno-pie"], ["-rdynamic", "-s"],
                                   ["-DIN_VARIABLE", "-fPIC"]], ids=" ".join)
def test_default_suppressions(tmp_path, flags):
    traced = run(tmp_path, [compile_program(PROGRAMS / "excused.c", *flags), "by_default"])
    assert entries(traced.profile)[0]["suppressions"] == "leak:by_default\n"


def test_a_program_that_only_asks_finds_no_sanitizer(tmp_path):
    traced = unchanged(tmp_path, [compile_program(PROGRAMS / "asks_if_sanitized.c", "-ldl")])
    assert traced.result.stdout == "0 0 0 0 0 0\n"
