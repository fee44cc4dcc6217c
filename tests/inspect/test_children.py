"""The verdict of a forked child that shares most of a large heap with its parent."""
from pathlib import Path

import pytest

from support.compiler import compile_program
from support.product import run

SCENARIOS = ["held_by_inherited_blocks", "held_by_freed_inherited_block", "resized_in_place", "with_grandchild",
             "with_raw_grandchild"]


@pytest.mark.parametrize("allocator", ["", "libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so"])
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_child_loses_one_block(tmp_path, scenario, allocator):
    program = compile_program(Path(__file__).parent / "programs/children.c")
    traced = run(tmp_path, [program, scenario], env={"LD_PRELOAD": allocator} if allocator else {})
    assert traced.result.returncode == 0, traced.result.stderr
    child = traced.report()["processes"][1]
    assert child["totals"].get("leaked_bytes") == 70
    # Only a scan of all pages gives the split.
    assert (child.get("rss") is None) == scenario.startswith("held")
