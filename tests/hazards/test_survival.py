"""However the program or the collector ends, the other goes on and what was recorded is kept."""
import json
import os
import signal
import time
from pathlib import Path

import pytest

from support.figures import (blocks, entries, eventually, final_report, heap, only_process, process_with, sound,
                             unchanged)
from support.product import TRACELENS, report, run
from support.zoo import GOES_ON_WITHIN, checkpointed_batches, is_alive, preloading, program, puppet

SIGNALS = {"kill": signal.SIGKILL, "segv": signal.SIGSEGV, "abort": signal.SIGABRT}


def check_last_words(process):
    assert heap(process, "in_thread") == blocks(3000, 24, kept=5)
    assert heap(process, "last_words") == blocks(50_000, 32, kept=7)


@pytest.mark.parametrize("way", SIGNALS)
def test_a_crash_under_run(tmp_path, way):
    traced = run(tmp_path, [program("sudden_end.c"), way])
    assert traced.result.returncode == 128 + SIGNALS[way]
    check_last_words(only_process(traced))
    assert [entries(traced.profile)[0][field] for field in ("ending", "status")] == ["killed", SIGNALS[way]]


@pytest.mark.portable
@pytest.mark.parametrize("way, status", [("kill", -signal.SIGKILL), ("exit_group", 6)])
def test_an_end_that_libc_does_not_see(tmp_path, way, status):
    traced = unchanged(tmp_path, [program("sudden_end.c"), way], status=status)
    (process,) = sound(final_report(traced.profile))["processes"]
    check_last_words(process)


@pytest.mark.portable
@pytest.mark.parametrize("way", ["exit", "_exit", "_Exit", "quick_exit", "pthread_exit"])
def test_the_profile_is_on_disk_when_the_parent_learns_of_the_exit(tmp_path, way):
    status = 0 if way == "pthread_exit" else 6
    traced = unchanged(tmp_path, [program("sudden_end.c"), way], status=status)
    assert [entries(traced.profile)[0][field] for field in ("ending", "status")] == ["exited", status]
    check_last_words(only_process(traced))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_to_the_process_group_spares_the_collector(tmp_path, number):
    profile = tmp_path / "profile.json"
    with puppet(tmp_path, preloading(profile)) as app:
        app.batch(3)
        os.killpg(app.pid, number)
        assert app.finish() == (-number, "")
    assert heap(sound(final_report(profile))["processes"][0], "on_request") == blocks(3000, 100, kept=3)
    eventually(lambda: not is_alive(app.collector), "the collector to end")
    assert os.listdir(tmp_path) == ["profile.json"]


@pytest.mark.parametrize("send, number", [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)],
                         ids=["ctrl-c", "forwarded-sigterm"])
def test_run_outlives_a_signal_and_waits_for_the_profile(tmp_path, send, number):
    profile = tmp_path / "profile.json"
    with puppet(tmp_path, [TRACELENS, "run", "-o", profile, "--"]) as app:
        app.batch(3)
        send(app.process.pid, number)
        assert app.process.wait(20) == 128 + number
    assert heap(sound(report(profile))["processes"][0], "on_request") == blocks(3000, 100, kept=3)


def test_checkpoints_and_then_a_killed_collector(tmp_path):
    profile = tmp_path / "profile.json"
    with puppet(tmp_path, preloading(profile)) as app:
        for batches in (1, 2):
            app.batch()
            eventually(lambda: checkpointed_batches(profile) == batches, "a checkpoint", GOES_ON_WITHIN)
        os.kill(app.collector, signal.SIGKILL)
        app.batch(2000, GOES_ON_WITHIN)
        assert app.finish(GOES_ON_WITHIN)[0] == 0
    figures = report(profile)
    assert not figures["complete"] and figures["warnings"]
    assert heap(figures["processes"][0], "on_request") == blocks(2000, 100, kept=2)
    assert os.listdir(tmp_path) == ["profile.json"]


@pytest.mark.parametrize("batches", [2000, 0], ids=["full-ring", "at-exit"])
def test_a_stopped_collector(tmp_path, batches):
    profile = tmp_path / "profile.json"
    with puppet(tmp_path, preloading(profile)) as app:
        app.batch()
        os.kill(app.collector, signal.SIGSTOP)
        try:
            start = time.monotonic()
            app.batch(batches, GOES_ON_WITHIN)
            assert app.finish(GOES_ON_WITHIN - (time.monotonic() - start))[0] == 0
        finally:
            os.kill(app.collector, signal.SIGCONT)
    eventually(lambda: not is_alive(app.collector), "the collector to end")
    figures = report(profile)
    counted = heap(figures["processes"][0], "on_request").count
    assert 1000 <= counted <= 1000 * (batches + 1)
    assert counted == 1000 * (batches + 1) if figures["complete"] else figures["warnings"]


def test_run_says_how_long_the_program_waited_for_a_slow_collector(tmp_path):
    with puppet(tmp_path, [TRACELENS, "run", "-o", "profile.json", "--"]) as app:
        app.batch()
        os.kill(app.collector, signal.SIGSTOP)
        try:
            print(200, file=app.process.stdin, flush=True)
            eventually(lambda: "futex" in Path(f"/proc/{app.pid}/wchan").read_text(), "the ring to fill")
            time.sleep(0.6)
        finally:
            os.kill(app.collector, signal.SIGCONT)
        status, stderr = app.finish()
    (process,) = json.loads((tmp_path / "profile.json").read_text())["processes"]
    assert status == 0 and process["waited_ns"] >= 600_000_000
    assert ("for the collector to keep up" in stderr) == (process["waited_ns"] >= process["end_ns"] // 10)


def test_run_says_when_its_collector_was_killed(tmp_path):
    with puppet(tmp_path, [TRACELENS, "run", "-o", "profile.json", "--"]) as app:
        os.kill(app.collector, signal.SIGKILL)
        app.batch(2000, GOES_ON_WITHIN)
        status, stderr = app.finish(GOES_ON_WITHIN)
    assert status in (0, 125) and "collector" in stderr


def test_children_start_after_the_collector_was_killed(tmp_path):
    script = 'kill -9 "${TRACELENS_SESSION%%:*}"; "$0" fork && "$1"'
    result = run(tmp_path, ["sh", "-c", script, program("fork.c"), program("simple.c")], timeout=20).result
    assert result.stdout == "simple\n"
    assert set(os.listdir(tmp_path)) <= {"profile.json"}


@pytest.mark.parametrize("pattern", ["255", "0", "1", "random"])
def test_a_program_that_scribbles_over_its_rings(tmp_path, pattern):
    figures = unchanged(tmp_path, [program("scribble.c"), pattern], timeout=30).report()
    assert not figures["complete"] and figures["warnings"]
    assert heap(process_with(figures, "in_parent"), "in_parent") == blocks(200, 10, kept=2)
    assert heap(process_with(figures, "before_scribbling"), "before_scribbling") == blocks(100, 20, kept=2)
