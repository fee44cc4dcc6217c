"""What must hold wherever tracelens runs. It asks nothing of Linux, and is what scripts/test.sh runs on a Mac."""
import os
import select
import signal
import subprocess
import sys

import pytest

from support.figures import NOTHING, blocks, heap, process_with, sound, stacks
from support.compiler import compile_program
from support.platforms import PROGRAMS
from support.product import BUILD, TRACELENS, execute, report, run, tracelens

PRELOAD = {"DYLD_INSERT_LIBRARIES": str(BUILD / "lib/libtrace.dylib")} if sys.platform == "darwin" \
    else {"LD_PRELOAD": str(BUILD / "lib/libtrace.so")}


@pytest.mark.parametrize("by_run", [True, False])
def test_a_family_of_processes(tmp_path, by_run):
    program, profile = compile_program(PROGRAMS / "family.c"), tmp_path / "profile.json"
    result = run(tmp_path, [program]).result if by_run \
        else execute([program], env={**PRELOAD, "TRACELENS_OUTPUT": str(profile)})
    assert result.returncode == 0, result.stderr
    figures = sound(report(profile))
    for caller, size in {"in_parent": 10, "in_thread": 20, "in_fork": 30, "after_exec": 40}.items():
        assert heap(process_with(figures, caller), caller) == blocks(100, size, kept=1)
    assert stacks(figures["processes"][0], "in_parent", 2) == {("in_parent", "main")}
    assert figures["processes"][0]["calls"]["fork"] == 1
    assert tracelens("view", profile, "-o", tmp_path / "page.html").returncode == 0


def test_a_vfork_child_damages_nothing(tmp_path):
    """It has memory of its own on macOS, and its parent's on Linux."""
    traced = run(tmp_path, [compile_program(PROGRAMS / "on_demand.c", "-Wno-deprecated-declarations"), "vfork"])
    assert traced.result.returncode == 0, traced.result.stderr
    figures = sound(traced.report())
    assert heap(process_with(figures, "in_child"), "in_child") == blocks(100, 20)
    assert heap(figures["processes"][0], "on_demand") == blocks(200, 10)


def read_line(process):
    assert select.select([process.stdout], [], [], 30)[0]
    return process.stdout.readline().strip()


@pytest.fixture
def running(tmp_path):
    """`run`, and the pid of its on_demand.c."""
    command = [TRACELENS, "run", "--", compile_program(PROGRAMS / "on_demand.c", "-Wno-deprecated-declarations")]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
                          start_new_session=True) as process:
        yield process, int(read_line(process))
        process.communicate(timeout=30)
    assert process.returncode == 0


def ask(process):
    process.stdin.write(b"\n")
    assert read_line(process) == b"done"


def test_snapshot_pause_and_resume(tmp_path, running):
    process, pid = running

    def so_far():
        assert tracelens("snapshot", pid, "-o", tmp_path / "now.json").returncode == 0
        return heap(report(tmp_path / "now.json")["processes"][0], "on_demand")
    assert so_far() == NOTHING
    for command in ("pause", "resume"):
        assert tracelens(command, pid).returncode == 0
        ask(process)
    assert so_far() == blocks(100, 10)


def test_an_interrupt_for_the_whole_group_arrives_once(running):
    process, _ = running
    os.killpg(process.pid, signal.SIGINT)
    # `run` keeps the order of signals, so a second interrupt would come before this one, which has the count printed.
    process.send_signal(signal.SIGUSR1)
    assert read_line(process) == b"1"
