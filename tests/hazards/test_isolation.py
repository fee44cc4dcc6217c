"""Daemons, containers, other users and other runs."""
import os
import shutil
import signal
import socket
import stat
import tempfile
from pathlib import Path

import pytest

from support.figures import (blocks, entries, eventually, final_report, heap, only_process, process_with, sound, stacks,
                             unchanged)
from support.product import LIBRARY, TRACELENS, execute, preload, report, run
from support.zoo import (GOES_ON_WITHIN, NOBODY, checkpointed_batches, is_alive, needs_root, preloading, program,
                         puppet, unshare)

AS_NOBODY = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]


@pytest.fixture
def public():
    """A folder that every user can write to, with a copy of the product and of simple.c."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for source, place in ((LIBRARY, "lib"), (TRACELENS, "bin"), (program("simple.c"), "bin")):
            (folder / place).mkdir(exist_ok=True)
            (folder / place).chmod(0o755)
            Path(shutil.copy(source, folder / place)).chmod(0o755)
        folder.chmod(0o777)
        yield folder


@pytest.mark.parametrize("variables, user", [
    ({}, []), ({"TRACELENS_LOG": "1"}, []), pytest.param({}, [NOBODY], marks=needs_root)],
    ids=["default", "log", "other-user"])
def test_a_daemon(tmp_path, variables, user):
    files = tmp_path / "files"
    files.mkdir()
    traced = preload(tmp_path, [program("daemon.c"), files, *user],
                     env={"TRACELENS_OUTPUT": "profile.json", **variables})
    assert traced.result.returncode == 0
    eventually(lambda: len(entries(traced.profile)) == 4, "the daemon's child")
    figures = sound(final_report(traced.profile))
    assert [path.read_text() for path in files.iterdir()] == ["mine\n"] * 24
    assert [entry["status"] for entry in entries(traced.profile)] == [0] * 4
    first, _, daemon, child = figures["processes"]
    assert heap(first, "before_detaching") == blocks(10, 10, kept=1)
    assert heap(daemon, "in_daemon") == blocks(200, 20, kept=2)
    assert heap(daemon, "in_daemons_thread") == blocks(300, 30, kept=3)
    assert heap(child) == blocks(400, 40, kept=4)
    assert stacks(child, "in_daemons_child", 2) == {("in_daemons_child", "main")}


def container():
    return unshare("--pid", "--fork", "--mount-proc", "--kill-child")


def test_pid_1_exits_normally_and_a_restart_keeps_the_earlier_profile(tmp_path):
    for _ in range(2):
        result = execute([*container(), "env", f"LD_PRELOAD={LIBRARY}", program("simple.c")], cwd=tmp_path)
        assert (result.returncode, result.stdout, result.stderr) == (0, "simple\n", "")
    profiles = list(tmp_path.iterdir())
    assert len(profiles) == 2 and tmp_path / "tracelens.simple.1.json" in profiles
    for profile in profiles:
        (process,) = sound(report(profile))["processes"]
        assert (process["pid"], heap(process, "load")) == (1, blocks(10, 32, kept=2))


def test_pid_1_leaves_a_child_behind(tmp_path):
    """The kernel kills the child with the collector, so its end is unknown. Its start races with its parent's exit."""
    for _ in range(10):
        result = execute([*container(), *preloading("p.json"), program("outliving_child.c"), "never"], cwd=tmp_path)
        assert (result.returncode, result.stdout) == (0, "parent ends\n")
        figures = report(tmp_path / "p.json")
        assert not figures["complete"]
        assert figures["warnings"] == ["this is a checkpoint: 1 process was still running when it was written"]
        assert [entry["ending"] for entry in entries(tmp_path / "p.json")] == ["exited", "running"]
        assert heap(figures["processes"][0], "in_parent") == blocks(3, 10, kept=1)


def test_pid_1_waits_for_all_its_children(tmp_path):
    result = execute([*container(), *preloading("p.json"), program("reaper.c")], cwd=tmp_path, timeout=10)
    assert (result.returncode, result.stdout, result.stderr) == (0, "reaped 3\n", "")
    assert len(sound(report(tmp_path / "p.json"))["processes"]) == 4


def test_a_container_killed_whole_leaves_a_recent_checkpoint(tmp_path):
    profile = tmp_path / "profile.json"
    with puppet(tmp_path, [*container(), *preloading(profile)]) as app:
        app.batch(3)
        eventually(lambda: checkpointed_batches(profile) == 3, "a checkpoint", GOES_ON_WITHIN)
        os.killpg(app.process.pid, signal.SIGKILL)
        app.finish()
    figures = report(profile)
    assert not figures["complete"]
    assert heap(figures["processes"][0], "on_request") == blocks(3000, 100, kept=3)


@pytest.mark.parametrize("namespace", ["--net", "--ipc", "--user"])
def test_a_descendant_in_another_namespace_is_traced_or_missed_aloud(tmp_path, namespace):
    traced = preload(tmp_path, [*unshare(namespace), program("simple.c")])
    assert (traced.result.returncode, traced.result.stdout) == (0, "simple\n")
    figures = final_report(traced.profile)
    assert figures["warnings"] or heap(process_with(figures, "load")) == blocks(10, 32, kept=2)


def test_two_runs_at_once_and_one_output_between_them(tmp_path):
    with puppet(tmp_path, preloading("one.json")) as one, puppet(tmp_path, preloading("two.json")) as two:
        assert one.collector != two.collector
        one.batch(1)
        two.batch(2)
        third = execute([TRACELENS, "run", "-o", "one.json", "--", program("simple.c")], cwd=tmp_path)
        assert "one.json" in third.stderr
        assert [str(program("simple.c"))] not in [entry["command"] for entry in entries(tmp_path / "one.json")]
        assert one.finish() == two.finish() == (0, "")
    for name, batches in (("one.json", 1), ("two.json", 2)):
        (process,) = sound(report(tmp_path / name))["processes"]
        assert heap(process, "on_request") == blocks(1000 * batches, 100, kept=batches)
    eventually(lambda: not is_alive(one.collector), "the collector to end")


def test_a_run_inside_a_run_has_its_own_profile(tmp_path):
    outer = run(tmp_path, [TRACELENS, "run", "-o", "inner.json", "--", program("simple.c")])
    assert (outer.result.returncode, outer.result.stdout) == (0, "simple\n")
    (process,) = sound(report(tmp_path / "inner.json"))["processes"]
    assert heap(process) == blocks(10, 32, kept=2)


def test_files_are_private_whatever_the_umask(tmp_path):
    traced = run(tmp_path, [program("simple.c")], "--events", "events.jsonl", umask=0)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (traced.profile, tmp_path / "events.jsonl")] == [0o600] * 2


@needs_root
def test_rings_are_private(tmp_path):
    with puppet(tmp_path, preloading("profile.json")) as app:
        app.batch()
        mappings = Path(f"/proc/{app.pid}/map_files").iterdir()
        rings = [path for path in mappings if "tracelens-rings" in os.readlink(path)]
        assert {stat.S_IMODE(path.stat().st_mode) for path in rings} == {0o600}
        app.finish()


@needs_root
def test_a_descendant_joins_whatever_its_user(public):
    traced = preload(public, [*AS_NOBODY, public / "bin/simple"], env={"LD_PRELOAD": str(public / "lib/libtrace.so")})
    assert (traced.result.returncode, traced.result.stderr) == (0, "")
    assert heap(process_with(sound(traced.report()), "load")) == blocks(10, 32, kept=2)


@needs_root
def test_an_ordinary_user_can_trace(public):
    result = execute([*AS_NOBODY, public / "bin/tracelens", "run", "-o", "p.json", "--", "bin/simple"], cwd=public)
    assert result.returncode == 0, result.stderr
    assert heap(sound(report(public / "p.json"))["processes"][0], "load") == blocks(10, 32, kept=2)


@needs_root
def test_a_setuid_program_is_explained(public):
    (public / "bin/simple").chmod(0o4755)
    result = execute([*AS_NOBODY, public / "bin/tracelens", "run", "-o", "p.json", "--", "bin/simple"], cwd=public)
    assert (result.returncode, result.stdout) == (0, "simple\n")
    assert "setuid" in result.stderr and "setuid" in entries(public / "p.json")[-1]["untraced"]


def test_an_unrelated_process_does_not_join(tmp_path):
    """It has all of the session's variable but the last character."""
    script = 'printenv TRACELENS_SESSION >session; exec "$0"'
    with puppet(tmp_path, [*preloading("first.json"), "sh", "-c", script]) as app:
        session = (tmp_path / "session").read_text().strip()
        guess = session[:-1] + ("1" if session[-1] == "0" else "0")
        stranger = preload(tmp_path, [program("simple.c")], env={"TRACELENS_SESSION": guess})
        assert (stranger.result.returncode, stranger.result.stdout) == (0, "simple\n")
        app.finish()
    assert [str(program("simple.c"))] not in [entry["command"] for entry in entries(tmp_path / "first.json")]


def test_debuginfod_is_not_asked(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        variables = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}", "DEBUGINFOD_TIMEOUT": "2",
                     "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache")}
        process = only_process(unchanged(tmp_path, [program("simple.c", "-s", "-Wl,--build-id")], env=variables))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert heap(process) == blocks(10, 32, kept=2)
    assert process["sites"][0]["stack"][0]["function"].startswith("simple+0x")
