"""The collector says how a program crashed, and why it has failed itself."""
import json
import resource
import signal

import pytest

from support.figures import blocks, entries, final_report, heap, outcome, sound
from support.product import TRACELENS, execute, report, run
from support.sandbox import under_filter
from support.zoo import preloading, program, puppet, unshare

CRASHES = ["fault", "abort", "one-shot", "restored"]


@pytest.mark.parametrize("how", CRASHES)
def test_a_crash_of_a_containers_first_process_keeps_every_event(tmp_path, how):
    container = unshare("--pid", "--fork", "--mount-proc")
    command = [program("crash.c"), how]
    result = execute([*container, *preloading("p.json"), *command], cwd=tmp_path)
    assert outcome(result) == outcome(execute([*container, *command], cwd=tmp_path))
    assert heap(sound(report(tmp_path / "p.json"))["processes"][0], "last_words") == blocks(1000, 32, kept=7)
    # The kernel drops pid 1's SIGABRT, and abort() then faults.
    (entry,) = entries(tmp_path / "p.json")
    assert (entry["ending"], entry["status"]) == ("killed", signal.SIGSEGV)


@pytest.mark.parametrize("how", [*CRASHES, "recovers"])
def test_a_crash_where_the_kernel_does_not_tell_the_status(tmp_path, how):
    """Without this ioctl, as before Linux 6.15."""
    result = execute([*under_filter("errno", "ioctl"), *preloading("p.json"), program("crash.c"), how], cwd=tmp_path)
    status = {"abort": -signal.SIGABRT, "recovers": 5}.get(how, -signal.SIGSEGV)
    assert outcome(result) == (status, "", "")
    sound(final_report(tmp_path / "p.json"))
    (entry,) = entries(tmp_path / "p.json")
    assert (entry["ending"], entry["status"]) == ("killed" if status < 0 else "exited", abs(status))


def test_a_vfork_child_does_not_disturb_its_parents_crash_handler(tmp_path):
    command = [*under_filter("errno", "ioctl"), *preloading("p.json"), program("odd_moments.c"), "vfork-signal"]
    assert outcome(execute(command, cwd=tmp_path)) == (42, "", "")


@pytest.mark.parametrize("way", ["preload", "run"])
def test_a_collector_that_runs_out_of_memory_says_so(tmp_path, way):
    prefix = preloading("p.json") if way == "preload" else [TRACELENS, "run", "-o", "p.json", "--"]
    with puppet(tmp_path, [*prefix, "sh", "-c", 'exec "$0" 3000000', program("long_list.c")]) as app:
        resource.prlimit(app.collector, resource.RLIMIT_DATA, (1 << 20, 1 << 20))
        status, stderr = app.finish(60)
    assert status == (0 if way == "preload" else 125)
    assert "ran out of memory" in stderr
    assert not report(tmp_path / "p.json")["complete"]


def test_a_collector_that_cannot_start_a_thread_says_so(tmp_path):
    launcher = under_filter("errno", "clone3")
    result = execute([*launcher, *preloading("p.json"), program("simple.c")], cwd=tmp_path)
    assert (result.returncode, result.stdout) == (0, "simple\n")
    assert "cannot start a thread" in result.stderr and result.stderr.count("\n") == 1
    assert list(tmp_path.iterdir()) == []


def test_a_pipe_gets_one_profile_though_a_child_lives_on(tmp_path):
    go_on = tmp_path / "go-on"
    script = '"$0" "$1" >/dev/null 2>&1'
    result = execute([TRACELENS, "run", "-o", "/dev/stdout", "--", "sh", "-c", script, program("outliving_child.c"),
                      go_on], timeout=30)
    go_on.touch()
    assert [entry["ending"] for entry in json.loads(result.stdout)["processes"]].count("running") == 1


def test_the_budget_holds_while_another_process_is_scanned(tmp_path):
    script = '"$0" 300000 | { read -r _; exec "$1"; }'
    traced = run(tmp_path, ["sh", "-c", script, program("slow_exit.c"), program("many_stacks.c")],
                 "--max-memory", "16MiB")
    figures = sound(traced.report(), warnings=True)
    assert "budget" in {notice["code"] for notice in figures["notices"]}
    assert len(json.loads(traced.profile.read_bytes())["nodes"]["frame"]) < 400_000
    assert 77 in [process["totals"].get("leaked_bytes") for process in figures["processes"]]
