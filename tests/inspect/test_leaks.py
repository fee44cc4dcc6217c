"""The scan at exit, against figures worked out from the programs and against valgrind."""
import re
from pathlib import Path

import pytest

from support.compiler import compile_program
from support.product import execute, functions, report, run
from support.sandbox import without_ptrace
from support.zoo import preloading, unshare

SOURCE = Path(__file__).parent / "programs/leaks.c"
ALLOCATORS = ["libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so"]

AS_VALGRIND = {
    "nothing": 0, "all_freed": 0, "one_block": 100, "globals": 0, "lost_list": 100 * 48, "cycles": 3 * 48 + 64,
    "empty_block": 1, "large_blocks": 3 << 20, "interior": 64, "before_free_space": 24, "freed_owner": 77,
    "resized": 7000 + 2 * 48, "aligned": 640, "own_mappings": 800, "own_break": 33, "tls": 50,
    "waiting_threads": 3 * 400, "running_thread": 70, "ended_thread": 700, "other_arena": 77, "by_exit": 400,
    "by_underscore_exit": 400, "by_quick_exit": 400, "by_errx": 400, "by_other_thread": 400, "exit_handler": 200,
}
BEYOND_VALGRIND = {
    "tagged": 70, "locked_mapping": 70, "held_by_epoll": 70, "untouched_terabyte": 70, "on_fiber": 0,
    "on_signal_stack": 0, "main_ends_first": 70, "forked": 70 + 77, "many_threads": 1500 * 400,
    "on_local_fiber": 0, "thread_on_local_fiber": 0,
}


@pytest.fixture(scope="module")
def program():
    return compile_program(SOURCE, "-Wno-unused-result")


def lost_to_valgrind(command):
    # At valgrind's usual low addresses, any number of some 80 million could pass for a pointer into a large block.
    options = ["--leak-check=summary", "--fair-sched=yes", "--aspace-minaddr=0x200000000"]
    output = execute(["valgrind", *options, *command]).stderr
    assert "HEAP SUMMARY" in output
    return sum(int(size.replace(",", "")) for size in re.findall(r"(?:definitely|indirectly) lost: ([\d,]+)", output))


@pytest.mark.parametrize("scenario", [*AS_VALGRIND, *BEYOND_VALGRIND])
def test_leaked_bytes(tmp_path, program, scenario):
    traced = run(tmp_path, [program, scenario])
    assert traced.result.returncode == (10 if scenario == "on_signal_stack" else 0), traced.result.stderr
    process = traced.report()["processes"][-1]
    assert process["totals"].get("leaked_bytes") == {**AS_VALGRIND, **BEYOND_VALGRIND}[scenario], process


@pytest.mark.parametrize("scenario", AS_VALGRIND)
def test_valgrind_agrees(program, scenario):
    assert lost_to_valgrind([program, scenario]) == AS_VALGRIND[scenario]


@pytest.mark.parametrize("scenario", ["lost_list", "waiting_threads", "ended_thread", "by_exit"])
def test_unoptimised_code(tmp_path, scenario):
    program = compile_program(SOURCE, "-Wno-unused-result", "-O0")
    totals = run(tmp_path, [program, scenario]).report()["processes"][0]["totals"]
    assert totals["leaked_bytes"] == AS_VALGRIND[scenario]


def test_a_leak_is_filed_under_its_site(tmp_path, program):
    sites = run(tmp_path, [program, "cycles"]).report("--by", "leaked")["processes"][0]["sites"]
    assert {tuple(functions(site)[:3]) for site in sites} == {("list", "ring", "cycles")}
    assert sum(site["leaked_blocks"] for site in sites) == 4
    assert sum(site["unfreed_blocks"] for site in sites) == 7


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_other_allocators(tmp_path, program, allocator):
    for scenario, lost in [("globals", 0), ("own_mappings", 800), ("tls", 50), ("waiting_threads", 1200)]:
        process = run(tmp_path, [program, scenario], env={"LD_PRELOAD": allocator}).report()["processes"][0]
        assert process["totals"]["leaked_bytes"] == lost, scenario


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_a_child_under_another_allocator(tmp_path, program, allocator):
    child = run(tmp_path, [program, "forked"], env={"LD_PRELOAD": allocator}).report()["processes"][1]
    assert [site["leaked_bytes"] for site in child["sites"] if "list" in functions(site)] == [0]
    assert child["totals"]["leaked_bytes"] == BEYOND_VALGRIND["forked"]


@pytest.mark.parametrize("scenario, options, reason", [
    ("killed", [], "killed"),
    ("replaced", [], "exec"),
    ("one_block", ["--sample", "1KiB"], "sampled"),
])
def test_no_figure_where_it_cannot_be_trusted(tmp_path, program, scenario, options, reason):
    process = run(tmp_path, [program, scenario], *options).report()["processes"][0]
    assert "leaked_bytes" not in process["totals"]
    assert reason in process["leaks_unknown"]


def test_a_thread_that_blocks_every_signal_can_be_stopped_only_by_ptrace(tmp_path, program):
    assert run(tmp_path, [program, "deaf_thread"]).report()["processes"][0]["totals"]["leaked_bytes"] == 70
    execute([*without_ptrace(), *preloading("p.json"), program, "deaf_thread"], cwd=tmp_path)
    (process,) = report(tmp_path / "p.json")["processes"]
    assert "leaked_bytes" not in process["totals"]
    assert "cannot be stopped" in process["leaks_unknown"]


@pytest.mark.parametrize("mount", [[], ["--mount-proc"]], ids=["outer proc", "own proc"])
def test_threads_in_another_pid_namespace(tmp_path, program, mount):
    traced = run(tmp_path, [*unshare("--pid", "--fork", *mount), program, "waiting_threads"])
    assert traced.report()["processes"][-1]["totals"]["leaked_bytes"] == 1200, traced.result.stderr


@pytest.mark.parametrize("command", [["dash", "-c", "x=1"], ["sort", "/etc/passwd"], ["perl", "-e", "1"]],
                         ids=lambda command: command[0])
def test_real_programs_leak_what_valgrind_says(tmp_path, command):
    assert run(tmp_path, command).report()["processes"][0]["totals"]["leaked_bytes"] == lost_to_valgrind(command)
