"""Hooks and scans assume nothing of a thread's stack, nor that it has libc's storage."""
import pytest

from support.figures import blocks, entries, final_report, heap, outcome, stacks, unchanged
from support.product import execute, report
from support.sandbox import without_ptrace
from support.zoo import preloading, program

WAITS = ["fiber-wait", "signal-wait", "idle-wait"]


def small_stacks(what):
    # The loader's lazy binding would not fit these stacks itself.
    return [program("small_stacks.c", "-Wl,-z,now"), what]


@pytest.mark.parametrize("variables", [{}, {"TRACELENS_CALLS": "all", "TRACELENS_EVENTS": "/dev/null"}],
                         ids=["default", "events"])
@pytest.mark.parametrize("action", ["exit", "fork", "exec"])
@pytest.mark.parametrize("stack", ["fiber", "signal"])
def test_hooks_on_two_kilobytes_of_stack(tmp_path, stack, action, variables):
    traced = unchanged(tmp_path, small_stacks(f"{stack}-{action}"), env=variables, status=0 if action == "exec" else 7)
    figures = final_report(traced.profile)
    assert figures["complete"]
    assert heap(figures["processes"][0], "on_small_stack") == blocks(1, 44)
    if stack == "signal":
        assert all("main" in names for names in stacks(figures["processes"][0], "on_small_stack", 20))


@pytest.mark.parametrize("memory", ["shared", "copied"])
def test_a_child_with_blank_thread_local_storage(tmp_path, memory):
    assert unchanged(tmp_path, small_stacks(f"blank-{memory}"), status=7).report()["complete"]


@pytest.mark.parametrize("what", WAITS)
def test_a_thread_that_waits_on_a_small_stack_is_scanned(tmp_path, what):
    (process,) = unchanged(tmp_path, small_stacks(what), status=7).report()["processes"]
    assert process["totals"]["leaked_bytes"] == 77


@pytest.mark.parametrize("what", WAITS)
def test_without_ptrace_it_gets_no_signal_and_the_verdict_is_unknown(tmp_path, what):
    result = execute([*without_ptrace(), *preloading("p.json"), *small_stacks(what)], cwd=tmp_path)
    assert outcome(result) == (7, "", "")
    assert report(tmp_path / "p.json")["complete"]
    (entry,) = entries(tmp_path / "p.json")
    assert entry["leaks"] is None and "CAP_SYS_PTRACE" in entry["leaks_unknown"]
