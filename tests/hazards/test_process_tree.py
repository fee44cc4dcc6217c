"""Every way to start a process is followed into one profile."""
import signal

import pytest

from support.figures import (NOTHING, blocks, call_count, entries, eventually, final_report, heap, heap_sites,
                             process_with, sound, stacks, unchanged)
from support.product import execute, preload, report
from support.zoo import is_glibc, preloading, program, unshare

ENVIRONMENTS = pytest.mark.parametrize("environment", [[], ["empty"]], ids=["inherited", "emptied"])


@pytest.mark.portable
@pytest.mark.parametrize("way", ["fork", "_Fork", "clone", "syscall"])
def test_a_forked_child_counts_only_its_own(tmp_path, way):
    traced = unchanged(tmp_path, [program("fork.c"), way])
    parent, child, grandchild = sound(traced.report())["processes"]
    assert heap(parent) == (12, 50 + 100 + 1000, 4, 10 + 20 + 1000)
    assert heap(child, "in_child") == blocks(6, 30, kept=2)
    assert heap(child) == (7, 180 + 5000, 3, 60 + 5000)
    assert heap(grandchild) == blocks(7, 40, kept=3)
    assert stacks(child, "in_child", 2) == {("in_child", "child")}
    assert (child["parent_pid"], grandchild["parent_pid"]) == (parent["pid"], child["pid"])
    assert parent["command"] == child["command"] == grandchild["command"] == [str(program("fork.c")), way]
    assert [(entry["parent"], entry["ending"], entry["status"]) for entry in entries(traced.profile)] \
        == [(None, "exited", 0), (0, "exited", 3), (1, "exited", 4)]


@pytest.mark.parametrize("way", ["shares_memory", "environment_split_in_place", "wakes_after_parent"])
def test_a_child_that_is_easy_to_miss(tmp_path, way):
    traced = preload(tmp_path, [program("rare_children.c"), way])
    assert (traced.result.returncode, traced.result.stderr) == (0, "")
    eventually(lambda: any(heap_sites(process, "in_child") for process in traced.report()["processes"]),
               "the child's allocations", seconds=5)
    assert heap(process_with(sound(final_report(traced.profile)), "in_child"), "in_child") == blocks(50, 10, kept=2)


@pytest.mark.portable
def test_fork_while_other_threads_allocate(tmp_path):
    traced = preload(tmp_path, [program("fork_while_busy.c")])
    assert (traced.result.returncode, traced.result.stderr) == (0, "")
    parent, *children = sound(traced.report())["processes"]
    assert heap(parent, "in_background") == blocks(int(traced.result.stdout), 64)
    assert heap(parent, "in_prepare_handler") == blocks(40, 11)
    assert len(children) == 40
    for child in children:
        assert heap(child, "in_child_handler") == blocks(1, 12, kept=1)
        assert heap(child, "in_child") == blocks(10, 13, kept=2)
        assert heap(child, "in_childs_thread") == blocks(20, 14, kept=1)
        assert heap(child, "in_background") == NOTHING


@pytest.mark.portable
@ENVIRONMENTS
@pytest.mark.parametrize("way", ["vfork", "clone_vfork", "posix_spawn", "posix_spawnp", "system", "popen"])
def test_a_spawned_program(tmp_path, way, environment):
    traced = unchanged(tmp_path, [program("spawn.c"), way, program("simple.c"), *environment])
    figures = sound(traced.report())
    parent, child = figures["processes"][0], process_with(figures, "load")
    assert heap(parent, "before_spawn") == blocks(5, 10, kept=1)
    assert heap(parent, "after_spawn") == blocks(5, 20, kept=1)
    assert stacks(parent, "after_spawn", 2) == {("after_spawn", "main")}
    assert (child["command"], heap(child)) == ([str(program("simple.c")), "5"], blocks(10, 32, kept=2))
    assert [entries(traced.profile)[0][field] for field in ("ending", "status")] == ["exited", 0]
    if way not in ("system", "popen"):
        assert len(figures["processes"]) == 2
        assert (child["parent_pid"], entries(traced.profile)[1]["parent"]) == (parent["pid"], 0)
    if "vfork" in way:
        assert call_count(parent, "getpid", "in_shared_memory") == 2


@pytest.mark.portable
@ENVIRONMENTS
@pytest.mark.parametrize("way", ["execl", "execle", "execlp", "execv", "execve", "execvp", "execvpe", "fexecve",
                                 *(["execveat"] if is_glibc else [])])
def test_exec_starts_a_new_entry_unless_it_fails(tmp_path, way, environment):
    check_exec(unchanged(tmp_path, [program("exec.c"), way, program("simple.c"), *environment], status=5))


@pytest.mark.portable
def test_exec_by_system_call(tmp_path):
    check_exec(unchanged(tmp_path, [program("exec.c"), "syscall", program("simple.c")], status=5))


def check_exec(traced):
    before, after = sound(traced.report())["processes"]
    assert heap(before, "before_exec") == blocks(5, 10, kept=1)
    assert heap(before, "after_failed_exec") == blocks(5, 20, kept=1)
    assert heap(after) == blocks(10, 32, kept=2)
    assert (after["pid"], after["command"]) == (before["pid"], [str(program("simple.c")), "5"])
    first, second = entries(traced.profile)
    assert (first["ending"], second["parent"], second["ending"], second["status"]) == ("exec", 0, "exited", 5)


def test_an_emptied_environment_gains_only_the_tracers_variables(tmp_path):
    traced = unchanged(tmp_path, ["env", "-i", "ONLY=this", program("surroundings.c")])
    assert traced.result.stdout.endswith("\nONLY\n")
    assert heap(process_with(sound(traced.report()), "work"), "work") == blocks(100, 8, kept=1)


def test_a_child_with_a_preload_of_its_own(tmp_path):
    traced = unchanged(tmp_path, ["env", "LD_PRELOAD=libjemalloc.so.2", program("operators.cpp")])
    process = process_with(sound(traced.report()), "new_plain")
    assert [(site["function"], site["count"]) for site in heap_sites(process, "new_plain")] == [("operator new", 3)]


def test_a_pid_is_not_an_identity(tmp_path):
    profile = tmp_path / "profile.json"
    result = execute([*unshare("--pid", "--fork", "--mount-proc"), *preloading(profile), program("same_pid.c")])
    assert (result.returncode, result.stderr) == (0, "")
    _, *children = sound(report(profile))["processes"]
    assert [(child["pid"], heap(child)) for child in children] == [(500, blocks(n, 10, kept=n)) for n in (1, 2, 3)]
    _, first, killed, third = entries(profile)
    assert [(entry["ending"], entry["status"]) for entry in (first, third)] == [("exited", 0)] * 2
    assert (killed["ending"], killed["status"]) in [("killed", signal.SIGKILL), ("unknown", 0)]


def test_a_descendant_in_a_pid_namespace_of_its_own(tmp_path):
    traced = unchanged(tmp_path, [*unshare("--pid", "--fork", "--mount-proc"), program("fork.c"), "fork"])
    figures = sound(traced.report())
    assert heap(process_with(figures, "after_fork"), "after_fork") == blocks(5, 20, kept=1)
    assert heap(process_with(figures, "in_grandchild")) == blocks(7, 40, kept=3)
