"""Leaks that old pointers or random data could hide, and blocks that are held in unusual places."""
import os
from pathlib import Path

import pytest

from support.compiler import compile_library, compile_program
from support.product import TRACELENS, execute, report, run
from support.zoo import needs_root

PROGRAMS = Path(__file__).parent / "programs"
ALLOCATORS = ["libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so"]

LOST = {
    "beside_random_data": 1 << 30, "tagged_in_large_heap": 1 << 30, "reused_small": 77777, "reused_medium": 77777,
    "reused_large": 77777, "reused_by_realloc": 77777, "shrunk_by_realloc": 100, "reused_with_its_text": 0,
    "reused_after_busy_loop": 77777, "small_reused_in_busy_loop": 77777, "every_word_of_small_blocks": 0,
    "in_slack": 0, "in_slack_through_realloc": 0, "beyond_slack": 77777, "in_locked_blocks": 70,
    "ended_threads": 3 * 1500, "ended_threads_without_guards": 3 * 1500, "ended_threads_beside_another": 3 * 1500,
    "result_not_yet_joined": 0, "result_of_detached_thread": 100, "main_ends_holding": 70, "main_on_own_fibers": 0,
    "half_overwritten": 1 << 30, "far_past_round_address": 0, "aligned_by_hand_with_header": 0,
    "aligned_by_hand_and_used": 0, "slack_copied_by_realloc": 77777, "slack_of_aligned_block": 77777,
}
DOCKER_CAPABILITIES = ("chown dac_override fowner fsetid kill setgid setuid setpcap net_bind_service net_raw "
                       "sys_chroot mknod audit_write setfcap").split()


@pytest.fixture(scope="module")
def program():
    return compile_program(PROGRAMS / "stale.c", "-ldl")


def leaked(traced):
    assert traced.result.returncode == 0, traced.result.stderr
    return {process["totals"].get("leaked_bytes", process.get("leaks_unknown"))
            for process in traced.report()["processes"]}


@pytest.mark.parametrize("scenario", LOST)
def test_lost_bytes(tmp_path, program, scenario):
    plugin = compile_library(PROGRAMS / "storage_plugin.c")
    assert leaked(run(tmp_path, [program, scenario], env={"PLUGIN": str(plugin)})) == {LOST[scenario]}


@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.parametrize("scenario", ["in_slack", "in_slack_through_realloc", "reused_small",
                                      "slack_copied_by_realloc", "slack_of_aligned_block"])
def test_under_other_allocators(tmp_path, program, scenario, allocator):
    assert leaked(run(tmp_path, [program, scenario], env={"LD_PRELOAD": allocator})) == {LOST[scenario]}


@pytest.mark.parametrize("allocator", ["libjemalloc.so.2", "libtcmalloc_minimal_debug.so.4"])
def test_clearing_does_not_trust_the_slack_of_aligned_blocks(tmp_path, program, allocator):
    assert run(tmp_path, [program, "aligned_blocks"], env={"LD_PRELOAD": allocator}).result.returncode == 0


def test_a_block_that_was_not_cleared_never_passes_the_check(tmp_path, program):
    traced = run(tmp_path, [program, "large_reused_in_busy_loop"])
    checked = execute([TRACELENS, "check", traced.profile, "--max-leaked", "0"])
    # On a machine that is slow enough, the allowance comes back in time.
    if leaked(traced) == {77777}:
        assert checked.returncode == 1
    else:
        assert checked.returncode == 2
        assert "may have leaked 76.0 KiB more" in checked.stdout + checked.stderr
        assert "may have leaked 76.0 KiB more" in traced.result.stderr
    assert leaked(run(tmp_path, [program, "large_reused_in_busy_loop"], "--clear-all")) == {77777}


def test_empty_arrays(tmp_path):
    assert leaked(run(tmp_path, [compile_program(PROGRAMS / "empty_arrays.cpp")])) == {8 + 16 + 64}


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_empty_arrays_whose_end_is_the_next_block(tmp_path, allocator):
    traced = run(tmp_path, [compile_program(PROGRAMS / "empty_arrays.cpp")], env={"LD_PRELOAD": allocator})
    sites = traced.report()["processes"][0]["sites"]
    assert {site["leaked_bytes"] for site in sites if "make" in str(site["stack"])} == {0}


@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.parametrize("used_bytes", ["0", "100", "1024"])
def test_a_leak_behind_a_vector_never_passes_the_check(tmp_path, allocator, used_bytes):
    command = [compile_program(PROGRAMS / "vector_end.cpp"), used_bytes]
    traced = run(tmp_path, command, env={"LD_PRELOAD": allocator})
    assert "may have leaked 1.00 KiB more: the only pointer" in traced.result.stderr
    assert execute([TRACELENS, "check", traced.profile, "--max-leaked", "1MiB"]).returncode == 2
    assert "may have leaked" not in run(tmp_path, [*command, "kept"], env={"LD_PRELOAD": allocator}).result.stderr


def test_a_leak_at_the_start_of_a_mapping(tmp_path, program):
    traced = run(tmp_path, [program, "at_start_of_mapping"], env={"LD_PRELOAD": "libjemalloc.so.2"})
    assert leaked(traced) == {3 << 20}


def test_a_leak_around_a_key_of_jemallocs_cache(tmp_path, program):
    traced = run(tmp_path, [program, "across_round_address"], env={"LD_PRELOAD": "libjemalloc.so.2"})
    assert leaked(traced) == {(2 << 30) - 4096}


@needs_root
def test_a_process_that_drops_root_in_a_container(tmp_path, program):
    os.chmod(tmp_path, 0o755)
    bounds = ",".join(["-all", *(f"+{name}" for name in DOCKER_CAPABILITIES)])
    result = execute(["setpriv", f"--bounding-set={bounds}", TRACELENS, "run", "-o", tmp_path / "profile.json", "--",
                      program, "drops_root"])
    assert report(tmp_path / "profile.json")["processes"][0]["totals"].get("leaked_bytes") == 70, result.stderr
