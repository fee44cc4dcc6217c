"""Where resident memory goes, the program's own mappings, and bad frees."""
import signal
from pathlib import Path

import pytest

from support.compiler import compile_program
from support.product import execute, functions, run, tracelens

MIB = 1 << 20
BLOCKS = 400_000
PARTS = ["live_heap_bytes", "retained_bytes", "anonymous_bytes", "file_bytes", "tracer_bytes"]


@pytest.fixture(scope="module")
def program():
    return compile_program(Path(__file__).parent / "programs/memory.c")


def split_and_verdict(folder, command, **options):
    traced = run(folder, command, **options)
    process = traced.report()["processes"][-1]
    assert sum(process["rss"][part] for part in PARTS) == process["rss"]["total_bytes"]
    assert process["totals"]["leaked_bytes"] < 100
    return process["rss"], "fragmentation" in tracelens("report", traced.profile, "--pid", process["pid"]).stdout


@pytest.mark.parametrize("scenario", ["retention", "retention_in_thread", "inherited_retention"])
def test_every_hundredth_block_kept_is_retention(tmp_path, program, scenario):
    rss, says_retention = split_and_verdict(tmp_path, [program, scenario])
    assert rss["live_heap_bytes"] == pytest.approx(BLOCKS, rel=0.1)
    assert rss["retained_bytes"] == pytest.approx(BLOCKS * 112 * 0.99, rel=0.02)
    assert says_retention


@pytest.mark.parametrize("allocator", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so.2"])
def test_retention_by_other_allocators(tmp_path, program, allocator):
    assert split_and_verdict(tmp_path, [program, "retention"], env={"LD_PRELOAD": allocator})[1]
    assert not split_and_verdict(tmp_path, [program, "all_live"], env={"LD_PRELOAD": allocator})[1]


@pytest.mark.parametrize("scenario, resident", [
    ("all_live", BLOCKS * 112), ("tiny_blocks", BLOCKS * 32), ("untouched_block", 16 * MIB),
    ("inherited_live", BLOCKS * 112),
])
def test_live_blocks_and_their_headers_are_not_retention(tmp_path, program, scenario, resident):
    rss, says_retention = split_and_verdict(tmp_path, [program, scenario])
    assert rss["live_heap_bytes"] == pytest.approx(resident, rel=0.02)
    assert rss["retained_bytes"] < MIB
    assert not says_retention


def test_all_but_the_tracers_part_is_what_the_program_takes_alone(tmp_path, program):
    alone = int(execute(["/usr/bin/time", "-f", "%M", program, "all_live"]).stderr) * 1024
    rss, _ = split_and_verdict(tmp_path, [program, "all_live"])
    assert rss["total_bytes"] - rss["tracer_bytes"] == pytest.approx(alone, abs=1.5 * MIB)


def test_a_scan_past_the_collectors_budget_is_left_out(tmp_path, program):
    process = run(tmp_path, [program, "a_million_blocks"], "--max-memory", "16MiB").report()["processes"][0]
    assert process["totals"]["unfreed_blocks"] == 1_000_000 and "leaked_bytes" not in process["totals"]
    assert "--max-memory" in process["leaks_unknown"]


def test_the_pointers_that_a_scan_keeps_count_against_the_budget(tmp_path, program):
    assert run(tmp_path, [program, "dense_graph"]).report()["processes"][0]["totals"]["leaked_bytes"] == 0
    process = run(tmp_path, [program, "dense_graph"], "--max-memory", "16MiB").report()["processes"][0]
    assert "--max-memory" in process["leaks_unknown"]


def test_a_leak_through_mmap_is_found_with_its_stack(tmp_path, program):
    traced = run(tmp_path, [program, "mapping_leak"])
    process = traced.report()["processes"][0]
    [site] = process["mappings"]
    assert functions(site)[:3] == ["leak_mapping", "mapping_leak", "main"]
    assert (site["count"], site["anonymous_bytes"]) == (10, 40 * MIB)
    assert process["rss"]["anonymous_bytes"] == pytest.approx(40 * MIB, abs=MIB)
    assert "leak_mapping" in tracelens("report", traced.profile).stdout


@pytest.mark.parametrize("allocator", ["", "libjemalloc.so.2"])
def test_mappings_by_site(tmp_path, program, allocator):
    process = run(tmp_path, [program, "mappings"], env={"LD_PRELOAD": allocator}).report()["processes"][0]
    assert {functions(site)[0]: tuple(site[f"{kind}_bytes"] / MIB for kind in ["anonymous", "file", "reserved"])
            for site in process["mappings"]} == {
        "with_holes": (7, 0, 0), "reserve": (3, 0, 59), "commit": (2, 0, 0), "before_growth": (0, 0, 0),
        "grow": (5, 0, 0), "move_break": (2, 0, 0), "map_file": (0, 8, 0),
    }
    assert process["rss"]["file_bytes"] > 8 * MIB


def test_an_unmap_does_not_take_another_threads_new_mapping(tmp_path, program):
    sites = run(tmp_path, [program, "racing_mappings"]).report()["processes"][0]["mappings"]
    assert sum(site["anonymous_bytes"] for site in sites) == 20000 * 4096


@pytest.mark.parametrize("scenario, function, caller, status", [
    ("double_free", "free", "release_again", 128 + signal.SIGABRT),
    ("interior_free", "free", "release_again", 128 + signal.SIGABRT),
    ("global_free", "free", "release_again", 128 + signal.SIGABRT),
    ("freed_realloc", "realloc", "resize_again", 128 + signal.SIGSEGV),
    ("unnoticed_free", "free", "release_again", 0),
])
def test_a_bad_free_has_its_stack_also_when_libc_aborts(tmp_path, program, scenario, function, caller, status):
    traced = run(tmp_path, [program, scenario])
    assert traced.result.returncode == status
    process = traced.report()["processes"][0]
    [site] = process["bad_frees"]
    assert (site["function"], functions(site)[:3]) == (function, [caller, scenario, "main"])
    assert process["totals"]["unmatched_frees"] == 1
