"""How `run` takes signals on macOS, and how `snapshot` finds a collector there, linked into a Linux build."""
import os
import shutil
import signal

import pytest

from support.compiler import compile_program
from support.figures import blocks, heap
from support.processes import children, in_terminal, started
from support.product import BUILD, ROOT, execute, report
from support.zoo import Puppet, program, unshare

COMMAND = BUILD / "posix/bin/tracelens"
RUN = [COMMAND, "run", "-o", "p.json", "--"]
MARK = signal.SIGUSR2


def signal_log():
    return compile_program(ROOT / "tests/launch/signal_log.c")


def received(run, output):
    """The signals so far. `run` keeps their order, so any that it was still to pass on come before the mark."""
    os.kill(run.pid, MARK)
    lines = output.expect(rf"{int(MARK)} 0\r?\n").string.replace("^C", "").splitlines()[:-1]
    return [int(line.split()[0]) for line in lines]


def test_ctrl_c_arrives_once(tmp_path):
    with in_terminal([*RUN, signal_log()], cwd=tmp_path) as (run, terminal):
        terminal.expect(r"\d+\r\n")
        for _ in range(3):
            terminal.type("\x03")
            terminal.expect(rf"{int(signal.SIGINT)} 0\r\n")
            assert received(run, terminal) == []
        terminal.type("\x04")
        assert run.wait(30) == 0


def test_run_dies_of_ctrl_c_as_the_program_did(tmp_path):
    with in_terminal([*RUN, "sh", "-c", "echo ready; exec cat"], cwd=tmp_path) as (run, terminal):
        terminal.expect("ready")
        terminal.type("\x03")
        assert run.wait(30) == -signal.SIGINT


def test_one_signal_that_seems_to_have_several_senders(tmp_path):
    """As when a second signal overwrites the sender that macOS keeps."""
    with started([*RUN, signal_log()], cwd=tmp_path, process_group=0) as run:
        run.output.expect(r"\d+\n")
        witnesses_and_program = [pid for pid in children(run.pid) if os.getpgid(pid) == run.pid]
        script = f"kill -INT {' '.join(map(str, witnesses_and_program))}; (kill -INT {run.pid})"
        assert execute(["sh", "-c", script]).returncode == 0
        assert received(run, run.output) == [signal.SIGINT]


def test_a_signal_for_run_alone_is_passed_on(tmp_path):
    with started([*RUN, signal_log()], cwd=tmp_path, process_group=0) as run:
        run.output.expect(r"\d+\n")
        os.kill(run.pid, signal.SIGINT)
        assert received(run, run.output) == [signal.SIGINT]


@pytest.fixture
def beside_two_programs(tmp_path):
    """Two traced puppets with a /tmp of their own, and a function that runs the command there."""
    for folder in ("bin", "lib"):
        shutil.copytree(BUILD / "posix" / folder, tmp_path / folder)
    shutil.copy(program("puppet.c"), tmp_path)
    enter = [*unshare("--mount"), "sh", "-c", 'mount --bind . /tmp && cd /tmp && exec bin/tracelens "$@"', "sh"]
    options = {"cwd": tmp_path, "text": True}
    with started([*enter, "run", "--", "./puppet"], **options) as first, \
            started([*enter, "run", "--", "./puppet"], **options) as second:
        puppets = [Puppet(first), Puppet(second)]
        yield *puppets, lambda *arguments: execute([*enter, *arguments], cwd=tmp_path)
        for each in puppets:
            assert each.finish()[0] == 0


def test_snapshot_pause_and_resume_find_the_right_collector(tmp_path, beside_two_programs):
    first, second, command = beside_two_programs
    first.batch()
    assert command("pause", first.pid).returncode == 0
    first.batch(2)
    second.batch(5)
    assert command("resume", first.pid).returncode == 0
    first.batch()
    for each, batches in [(first, 2), (second, 5)]:
        assert command("snapshot", each.pid, "-o", "now.json").returncode == 0
        (process,) = report(tmp_path / "now.json")["processes"]
        assert heap(process, "on_request") == blocks(batches * Puppet.BATCH_COUNT, 100, kept=batches)


def test_a_process_that_no_collector_knows(beside_two_programs):
    *_, command = beside_two_programs
    for pid, complaint in [(os.getpid(), "is not being traced"), (2**31 - 1, "there is no process")]:
        result = command("snapshot", pid)
        assert result.returncode != 0 and complaint in result.stderr
