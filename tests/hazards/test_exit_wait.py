"""While an exiting process waits for its scan, nothing of the program runs, and nothing else waits."""
import os
import signal
import subprocess

import pytest

from support.figures import entries, eventually, final_report, outcome, sound
from support.product import TRACELENS, execute, preload, report, run
from support.sandbox import without_ptrace
from support.zoo import is_alive, preloading, program

# With its roots, some 400 MB to read.
BLOCKS = 200_000


def slow_exit(*arguments, blocks=BLOCKS):
    return [program("slow_exit.c"), blocks, *arguments]


def start(folder, command):
    return subprocess.Popen(list(map(str, command)), cwd=folder, stdout=subprocess.PIPE, text=True)


@pytest.mark.parametrize("stop", ["ptrace", "signal"])
@pytest.mark.parametrize("what", ["destroyed", "second-exit", "signal"])
def test_nothing_of_the_program_runs_after_its_end(tmp_path, what, stop):
    prefix = without_ptrace() if stop == "signal" else []
    result = execute([*prefix, *preloading("p.json"), *slow_exit(what)], cwd=tmp_path)
    assert outcome(result) == (3, "last words of 0\n", "")
    assert sound(report(tmp_path / "p.json"))["processes"][0]["totals"]["leaked_bytes"] == 77


@pytest.mark.parametrize("what", ["second-exit", "fork-in-exit"])
def test_what_a_thread_does_before_it_is_stopped_does_not_count(tmp_path, what):
    """A child that hung would keep the pipes open."""
    for _ in range(10):
        assert outcome(preload(tmp_path, [program("odd_moments.c"), what], timeout=20).result) == (0, "", "")


def test_a_vfork_child_that_calls_exit_leaves_its_parent_a_verdict(tmp_path):
    traced = preload(tmp_path, [program("odd_moments.c"), "vfork-exit"])
    assert traced.result.returncode == 0
    assert traced.report()["processes"][0]["totals"]["leaked_bytes"] == 77


def test_output_is_flushed_before_the_wait(tmp_path):
    """A supervisor that loses patience kills the process in the middle of its scan."""
    with start(tmp_path, [*preloading("p.json"), *slow_exit(blocks=3 * BLOCKS)]) as app:
        assert app.stdout.readline() == f"last words of {app.pid}\n"
        app.kill()
    assert app.returncode == -signal.SIGKILL
    assert final_report(tmp_path / "p.json")["processes"][0]["totals"]["allocations"] > 3 * BLOCKS


@pytest.mark.parametrize("way", ["preload", "run"])
def test_a_scan_that_takes_too_long_is_given_up(tmp_path, way):
    if way == "run":
        traced = run(tmp_path, slow_exit("destroyed"), "--exit-wait", "10ms")
    else:
        traced = preload(tmp_path, slow_exit("destroyed"), env={"TRACELENS_EXIT_WAIT": "10ms"})
    assert (traced.result.returncode, traced.result.stdout) == (3, "last words of 0\n")
    (process,) = sound(final_report(traced.profile))["processes"]
    assert process["totals"]["allocations"] > BLOCKS
    (entry,) = entries(traced.profile)
    assert (entry["leaks"], entry["leaks_unknown_code"], entry["status"]) == (None, "timeout", 3)


@pytest.mark.parametrize("options, code", [(["--no-scan"], "no_scan"), (["--exit-wait", "0"], "")])
def test_no_scan_and_no_limit(tmp_path, options, code):
    traced = run(tmp_path, slow_exit(blocks=10), *options)
    (entry,) = entries(traced.profile)
    assert (entry.get("leaks_unknown_code", ""), entry["leaks"] is None) == (code, code != "")
    assert execute([TRACELENS, "check", traced.profile, "--max-leaked", "100"]).returncode == (2 if code else 0)


def test_other_processes_start_and_end_during_a_scan(tmp_path):
    """The large process writes its line as its wait begins."""
    script = '"$@" | { read -r _ _ _ pid; /bin/true; /bin/true; kill -0 "$pid" && echo "still waits"; }'
    traced = run(tmp_path, ["sh", "-c", script, "sh", *slow_exit(blocks=3 * BLOCKS)])
    assert traced.result.stdout == "still waits\n"
    assert 77 in [process["totals"].get("leaked_bytes") for process in traced.report()["processes"]]


def test_a_collector_that_is_suspended_while_it_holds_threads_does_not_hold_the_exit(tmp_path):
    script = 'echo "${TRACELENS_SESSION%%:*}"; exec "$@"'
    with start(tmp_path, [*preloading("p.json"), "sh", "-c", script, "sh", *slow_exit("destroyed")]) as app:
        collector = int(app.stdout.readline())
        app.stdout.readline()
        os.kill(collector, signal.SIGSTOP)
        try:
            assert app.wait(20) == 3
        finally:
            if is_alive(collector):
                os.kill(collector, signal.SIGCONT)
    eventually(lambda: not is_alive(collector), "the collector to end")
