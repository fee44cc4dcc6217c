"""Under a seccomp filter, the tracer makes no call that the filter forbids, and records what it still can."""
import re
import subprocess
import time

import pytest

from support.figures import blocks, entries, final_report, heap, outcome, process_with, sound, stacks, unchanged
from support.product import LIBRARY, execute, preload, run
from support.sandbox import call_numbers, numbers, under_filter
from support.zoo import preloading, program

BARE_NEEDS = ["write", "brk", "exit_group"]


def sandboxed(*arguments):
    return [program("sandboxed.c", "-Wl,-z,now"), *arguments]


def codes(figures):
    return {notice["code"] for notice in figures["notices"]}


@pytest.fixture(scope="module")
def tracers_calls(tmp_path_factory):
    """The system calls that the traced program makes, by strace."""
    folder = tmp_path_factory.mktemp("strace")
    result = execute(["strace", "-f", "-qq", "-o", "calls", *preloading("p.json"), *sandboxed("work")], cwd=folder)
    assert result.returncode == 0, result.stderr
    calls = set(re.findall(r"^\d+ +(\w+)\(", (folder / "calls").read_text(), re.M))
    assert {"socket", "mremap", "futex", "prctl"} <= calls
    # Without these no program can end.
    return sorted(calls - {"exit", "exit_group"})


@pytest.mark.parametrize("way, answer", [("prctl", "kill"), ("seccomp", "trap"), ("prctl", "errno")])
def test_each_call_that_the_program_can_do_without_may_be_forbidden(tmp_path, tracers_calls, way, answer):
    tried = 0
    for call in tracers_calls:
        command = sandboxed("forbid", way, answer, numbers(call))
        if outcome(execute(command, cwd=tmp_path)) != (0, "done\n", ""):
            continue
        tried += 1
        traced = preload(tmp_path, command)
        assert outcome(traced.result) == (0, "done\n", ""), call
        first = final_report(traced.profile)["processes"][0]
        assert heap(first, "fills_ring") == blocks(150_000, 16), call
        assert heap(first, "in_thread") == blocks(300, 24), call
    assert tried >= 15


@pytest.mark.parametrize("traced_launcher", [True, False])
@pytest.mark.parametrize("busy", [True, False])
def test_a_program_that_starts_under_a_filter(tmp_path, tracers_calls, traced_launcher, busy):
    command = sandboxed("work") if busy else [program("simple.c")]
    by_argument = [f"{numbers(call)}:{rule}" for call, rule in [
        ("madvise", "2=18"), ("madvise", "2=15"), ("mmap", "3=1"), ("mmap", "3=33"), ("futex", "1=0"),
        ("rt_sigprocmask", "0=4294967295"), ("prctl", "0=16")]]
    # The library cannot ask whether it may use these two.
    unknowable = set() if traced_launcher else {"clone", "wait4"}
    for rule in [*(numbers(call) for call in tracers_calls if call not in unknowable), *by_argument]:
        launcher = [program("under_filter.c"), "kill", rule]
        plain = execute([*launcher, *command], cwd=tmp_path)
        if plain.returncode != 0:
            continue
        prefix = preloading("p.json") + launcher if traced_launcher else launcher + preloading("p.json")
        if not traced_launcher and execute([*launcher, "env", "true"]).returncode != 0:
            continue
        result = execute([*prefix, *command], cwd=tmp_path)
        assert (result.returncode, result.stdout) == (0, plain.stdout), rule
        # Only the process that could not start a collector may say so.
        assert result.stderr == "" or (not traced_launcher and result.stderr.count("\n") == 1), rule


@pytest.mark.parametrize("what, leaked", [("no-counter", None), ("no-pid", 77)])
def test_a_child_that_is_forked_with_no_clock_or_no_pid(tmp_path, what, leaked):
    figures = final_report(unchanged(tmp_path, [program("odd_moments.c"), what, numbers("getpid")]).profile)
    assert not figures["complete"]
    assert figures["processes"][0]["totals"].get("leaked_bytes") == leaked


def test_a_cleared_environment_stays_clear(tmp_path):
    command = [*under_filter("errno", "acct"), program("odd_moments.c"), "no-environment"]
    assert unchanged(tmp_path, command, env={"SECRET": "kept"}).result.stdout == "[]\n"


def test_a_filter_that_allows_next_to_nothing_still_gives_the_whole_profile(tmp_path):
    (process,) = sound(unchanged(tmp_path, sandboxed("allow", numbers(*BARE_NEEDS))).report(), True)["processes"]
    assert heap(process, "fills_ring") == blocks(150_000, 16)
    assert stacks(process, "deep", 23) == {("deep",) * 21 + ("work_alone", "main")}
    assert process["totals"]["leaked_bytes"] == 77


def test_a_child_that_cannot_join_is_in_the_profile_and_not_on_stderr(tmp_path):
    figures = final_report(unchanged(tmp_path, sandboxed("forbid", "prctl", "errno", numbers("socket"))).profile)
    assert not figures["complete"] and "refused" in codes(figures)
    assert process_with(figures, "leak")["totals"]["leaked_bytes"] == 77


def test_strict_mode_ends_the_tracing_and_says_so(tmp_path):
    figures = final_report(unchanged(tmp_path, sandboxed("strict")).profile)
    assert not figures["complete"] and "stopped_early" in codes(figures)
    assert heap(figures["processes"][0]) == blocks(1, 8)


def test_a_filter_that_does_not_pass_through_libc(tmp_path):
    command = [*preloading("p.json"), *sandboxed("unseen", numbers("read", *BARE_NEEDS))]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as app:
        assert app.stdout.readline() == "?\n"
        # The collector looks every few milliseconds, and nothing outside it shows when it has.
        time.sleep(1)
        assert (app.communicate("\n", timeout=30)[0], app.returncode) == ("done\n", 0)
    assert heap(final_report(tmp_path / "p.json")["processes"][0], "fills_ring") == blocks(150_000, 16)


def test_such_a_filter_on_another_thread(tmp_path):
    command = [*preloading("p.json"), program("odd_moments.c"), "thread-filter", numbers("read", *BARE_NEEDS)]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as app:
        assert app.stdout.readline() == "?\n"
        time.sleep(1)
        app.communicate("\n", timeout=30)
    assert app.returncode == 0


def test_a_collector_whose_inherited_filter_kills_debuggers(tmp_path):
    """As under systemd's SystemCallFilter=@system-service."""
    launcher = under_filter("kill", "ptrace", "process_vm_readv")
    result = execute([*launcher, *preloading("p.json"), *sandboxed("work")], cwd=tmp_path)
    assert outcome(result) == (0, "done\n", "")
    assert process_with(sound(final_report(tmp_path / "p.json")), "leak")["totals"]["leaked_bytes"] == 77


def test_a_collector_whose_inherited_filter_kills_whoever_sets_an_affinity(tmp_path):
    """As under systemd's SystemCallFilter=~@resources. A scan of this size takes a second thread."""
    command = ["perl", "-e", "push @all, 'x' x 1000 for 1..30000; print qq(done\\n)"]
    result = execute([*under_filter("kill", "sched_setaffinity"), *preloading("p.json"), *command], cwd=tmp_path)
    assert outcome(result) == (0, "done\n", "")
    [process] = sound(final_report(tmp_path / "p.json"))["processes"]
    assert process["totals"]["leaked_bytes"] is not None


def test_run_under_a_harmless_filter_traces_the_whole_tree(tmp_path):
    traced = run(tmp_path, [*under_filter("errno", "acct"), "env", "-i", *sandboxed("work")])
    assert traced.result.returncode == 0
    assert [entry["untraced"] for entry in entries(traced.profile)] == [""] * 5
    sound(traced.report())


def test_the_library_leaves_system_calls_to_its_one_checked_function():
    imports = {line.split()[-1].partition("@")[0] for line in execute(["nm", "-uD", LIBRARY]).stdout.splitlines()}
    assert "memcpy" in imports
    assert not imports & set(call_numbers()) - {"clock_gettime", "getsockname", "setsockopt"}
