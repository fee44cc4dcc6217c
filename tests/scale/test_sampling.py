from pathlib import Path

import pytest

from support.compiler import compile_program
from support.product import functions, run

SEEDED = {"TRACELENS_SEED": "1"}


@pytest.fixture(scope="module")
def sampled(tmp_path_factory):
    program = compile_program(Path(__file__).parent / "programs/sizes.c")
    traced = run(tmp_path_factory.mktemp("sampled"), [program], "--sample", "512KiB", env=SEEDED)
    assert traced.result.returncode == 0
    return traced


@pytest.mark.parametrize("function, size, count, kept", [
    ("tiny", 16, 200_000_000, 0), ("near", 400_000, 8000, 4000), ("huge", 16 << 20, 100, 50)])
def test_estimates_are_within_five_percent(sampled, function, size, count, kept):
    [site] = [site for site in sampled.report()["processes"][0]["sites"] if functions(site)[:1] == [function]]
    assert site["count"] == pytest.approx(count, rel=0.05)
    assert site["bytes"] == pytest.approx(size * count, rel=0.05)
    assert site["unfreed_bytes"] == pytest.approx(size * kept, rel=0.05)


def test_a_sampled_run_claims_nothing_that_it_cannot_know(sampled):
    totals = sampled.report()["processes"][0]["totals"]
    assert totals["unmatched_frees"] == 0
    assert "leaked_bytes" not in totals
    assert "estimate" in sampled.result.stderr


def test_no_free_is_missed_among_samples_that_look_alike(tmp_path):
    program = compile_program(Path(__file__).parent / "programs/crowd.c")
    totals = run(tmp_path, [program], "--sample", "1KiB", env=SEEDED).report()["processes"][0]["totals"]
    assert (totals["allocations"], totals["unfreed_blocks"]) == (3600, 10)


def test_a_real_program_is_estimated_as_it_is_counted(tmp_path):
    # sqlite3 grows many of its blocks with realloc, which frees a sampled block and may not sample the next.
    command = ["sqlite3", ":memory:", "SELECT length(group_concat(x)) FROM (SELECT group_concat(hex(value)) AS x "
               "FROM generate_series(1, 300000) GROUP BY value / 50)"]
    exact = run(tmp_path, command).report()["processes"][0]["totals"]
    estimate = run(tmp_path, command, "--sample", "1KiB", env=SEEDED).report()["processes"][0]["totals"]
    for figure in ("allocations", "bytes", "peak_bytes"):
        assert estimate[figure] == pytest.approx(exact[figure], rel=0.05)
    assert estimate["unmatched_frees"] == 0
    assert estimate["unfreed_bytes"] < exact["unfreed_bytes"] + 16384


def test_forked_children_are_sampled_independently(tmp_path):
    program = compile_program(Path(__file__).parent / "programs/children.c")
    processes = run(tmp_path, [program], "--sample", "512KiB", env=SEEDED).report()["processes"]
    assert sum(process["totals"]["bytes"] for process in processes) == pytest.approx(300 * 400_000, rel=0.2)
