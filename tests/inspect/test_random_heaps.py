"""Seeded heaps whose lost blocks are known."""
from pathlib import Path

import pytest

from support.compiler import compile_library, compile_program
from support.product import functions, run

PROGRAMS = Path(__file__).parent / "programs"


@pytest.mark.parametrize("seeds", [range(25), pytest.param(range(1000), marks=pytest.mark.slow)], ids=["few", "1000"])
def test_no_leak_is_false_and_nearly_all_are_found(tmp_path, seeds):
    program = compile_program(PROGRAMS / "random_heap.c", "-ldl")
    plugin = compile_library(PROGRAMS / "storage_plugin.c")
    lost = 0
    missed = {}
    for seed in seeds:
        traced = run(tmp_path, [program, seed, plugin])
        assert traced.result.returncode == 0, (seed, traced.result.stderr)
        (process,) = traced.report("--by", "leaked")["processes"]
        assert "leaked_bytes" in process["totals"], (seed, process["leaks_unknown"])
        leaks = [site for site in process["sites"] if site.get("leaked_blocks")]
        assert [functions(site) for site in leaks if "make_lost" not in functions(site)] == [], seed
        lost += int(traced.result.stdout)
        if more := int(traced.result.stdout) - sum(site["leaked_blocks"] for site in leaks):
            missed[seed] = more
    print(f"{sum(missed.values())} of {lost} lost blocks were missed, in {len(missed)} of {len(seeds)} programs")
    assert sum(missed.values()) <= 0.005 * lost, missed
