"""What must hold wherever tracelens runs. It asks nothing of Linux, and is what scripts/test.sh runs on a Mac."""
import sys

import pytest

from support.figures import blocks, heap, process_with, sound, stacks
from support.compiler import compile_program
from support.platforms import PROGRAMS
from support.product import BUILD, execute, report, run, tracelens

PRELOAD = {"DYLD_INSERT_LIBRARIES": str(BUILD / "lib/libtrace.dylib")} if sys.platform == "darwin" \
    else {"LD_PRELOAD": str(BUILD / "lib/libtrace.so")}


@pytest.mark.parametrize("by_run", [True, False])
def test_a_family_of_processes(tmp_path, by_run):
    program, profile = compile_program(PROGRAMS / "family.c"), tmp_path / "profile.json"
    result = run(tmp_path, [program]).result if by_run \
        else execute([program], env={**PRELOAD, "TRACELENS_OUTPUT": str(profile)})
    assert result.returncode == 0, result.stderr
    figures = sound(report(profile))
    for caller, size in {"in_parent": 10, "in_thread": 20, "in_fork": 30, "after_exec": 40}.items():
        assert heap(process_with(figures, caller), caller) == blocks(100, size, kept=1)
    assert stacks(figures["processes"][0], "in_parent", 2) == {("in_parent", "main")}
    assert figures["processes"][0]["calls"]["fork"] == 1
    assert tracelens("view", profile, "-o", tmp_path / "page.html").returncode == 0
