"""The program goes on as if untraced, wherever `attach` finds it and whenever `attach` dies."""
import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.attaching import PROGRAMS, attaching, footprint, plugin, serving
from support.compiler import compile_library, compile_program
from support.figures import eventually
from support.other_systems import compiler_for_glibc
from support.platforms import built
from support.processes import children, started, state
from support.product import LIBRARY, TRACELENS, execute, report, tracelens


def awkward(*arguments):
    return serving([compile_program(PROGRAMS / "awkward.c"), *arguments])


def attach_briefly(pid, folder, *options):
    return tracelens("attach", pid, "--for", "5ms", "-o", folder / "profile.json", *options)


def await_same_wait(program, before):
    eventually(lambda: footprint(program.pid) == before and state(program.pid) == "S", "the wait to go on")


def kilobytes(pid, field):
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"{field}:")[2].split()[0])


@pytest.mark.parametrize("rounds", [12, pytest.param(1000, marks=pytest.mark.slow)])
def test_a_busy_program_is_attached_to_again_and_again(tmp_path, rounds):
    choices = random.Random(16)
    command = [compile_program(PROGRAMS / "busy.c"), plugin()]
    with serving(command) as program:
        took = 0.05
        for number in range(rounds):
            options = choices.choice([[], [], ["--leaks"], ["--calls", "all"], ["--sample", "4KiB"]])
            if number % 3 == 2:
                with started([TRACELENS, "attach", program.pid, "--for", "5ms", "-o", tmp_path / f"killed{number}.json",
                              *options], stderr=subprocess.DEVNULL, start_new_session=True) as attach:
                    time.sleep(took * choices.random() ** 2)
                    os.killpg(attach.pid, signal.SIGKILL)
                continue
            start = time.monotonic()
            result = attach_briefly(program.pid, tmp_path, *options)
            took = time.monotonic() - start
            assert program.poll() is None, program.output.expect(".*\n")[0]
            assert result.returncode == 0, (number, result.stderr)
            if options == ["--leaks"]:
                first = report(tmp_path / "profile.json")["processes"][0]
                assert first["totals"]["leaked_bytes"] == 0, number
        # Each thread's last ring is kept, as address space alone.
        assert kilobytes(program.pid, "RssAnon") + kilobytes(program.pid, "RssShmem") < 30_000
        assert len(Path(f"/proc/{program.pid}/maps").read_text().splitlines()) < 400
        program.stdin.close()
        output = program.output.expect(r"(?s).*reader: .*\n").string
        assert program.wait() == 0
    assert "ready\n" + output == execute(command).stdout


@pytest.mark.parametrize("where", ["malloc", "memcpy"])
def test_a_thread_that_is_nearly_always_in_libc(tmp_path, where):
    with awkward(where) as program:
        for _ in range(3):
            assert attach_briefly(program.pid, tmp_path).returncode == 0
        assert program.poll() is None


@pytest.mark.slow
@pytest.mark.parametrize("where", ["handler", "loader"])
def test_a_thread_that_may_hold_a_lock_is_left_alone(tmp_path, where):
    with awkward(where) as program:
        result = attach_briefly(program.pid, tmp_path)
        assert result.returncode == 2 and "none of its threads" in result.stderr
        assert "libtrace" not in Path(f"/proc/{program.pid}/maps").read_text()
        program.stdin.close()
        program.output.expect("^ended\n")


@pytest.mark.parametrize("call", ["sigprocmask", "pselect"])
def test_a_handler_that_has_interrupted_only_a_wait_is_a_safe_point(tmp_path, call):
    with awkward(call, "idle handler") as program:
        assert attach_briefly(program.pid, tmp_path, "--leaks").returncode == 0
        program.stdin.close()
        program.output.expect("^ended\nreturned\n")


def test_a_sleep_keeps_its_deadline(tmp_path):
    with awkward("sleep") as program:
        eventually(lambda: state(program.pid) == "S", "the sleep")
        before, start = footprint(program.pid), time.monotonic()
        assert attach_briefly(program.pid, tmp_path).returncode == 0
        await_same_wait(program, before)
        passed = time.monotonic() - start
        program.send_signal(signal.SIGUSR1)
        signals, slept = program.output.expect(r"(\S+) (\S+)\n").groups()
    # The kernel's timer has some slack, and the figure is rounded.
    assert signals == "1" and float(slept) >= passed - 0.002


def test_a_small_stack_is_enough(tmp_path):
    with awkward("fiber") as program:
        assert attach_briefly(program.pid, tmp_path).returncode == 0
        program.stdin.close()
        program.output.expect("^ended\nintact\n")


@pytest.mark.parametrize("call, number, answer", [
    *((call, signal.SIGUSR1, "woken") for call in ["sigsuspend", "epoll_wait", "poll", "read"]),
    ("read", signal.SIGUSR2, "handled")])
@pytest.mark.parametrize("injector", [signal.SIGCONT, signal.SIGKILL])
def test_a_signal_during_the_work_does_to_the_wait_what_it_would_have(tmp_path, call, number, answer, injector):
    with awkward(call, "signals") as program:
        eventually(lambda: state(program.pid) == "S", "the wait")
        before = footprint(program.pid)
        with started([TRACELENS, "attach", program.pid, "--for", "1ms", "-o", tmp_path / "profile.json"],
                     env={"LD_PRELOAD": str(compile_library(PROGRAMS / "stop_before_accept.c"))},
                     cwd=tmp_path, stderr=subprocess.DEVNULL) as attach:
            helper = eventually(lambda: next((child for child in children(attach.pid) if state(child) == "T"), None),
                                "the helper to stop")
            program.send_signal(number)
            os.kill(helper, injector)
            program.output.expect(f"^{answer}\n")
            assert attach.wait(60) == (0 if injector == signal.SIGCONT else 2)
        await_same_wait(program, before)
        program.send_signal(signal.SIGUSR1)
        program.output.expect("^woken\n")
        assert program.output.unread == ""


def test_a_child_that_comes_too_late_does_not_hand_on_the_copy_of_the_library(tmp_path):
    name = "0123456789abcdef"
    copy = shutil.copy(LIBRARY, tmp_path / f"libtrace-{name}.so")
    result = execute(["env", f"LD_PRELOAD={copy}", f"TRACELENS_SESSION=0:{os.geteuid()}:{name}:{name}{name}",
                      "KEPT=yes", "sh", "-c", "env; true"])
    assert "KEPT=yes" in result.stdout and "libtrace" not in result.stdout and name not in result.stdout


def test_the_program_outlives_its_collector_and_can_be_attached_to_again(tmp_path):
    with awkward("read", "signals") as program:
        with attaching(program.pid, tmp_path / "profile.json") as attach:
            for child in children(attach.pid):
                os.kill(child, signal.SIGKILL)
            attach.messages.expect("the collector was killed")
        assert not footprint(program.pid)["rings"]
        assert attach_briefly(program.pid, tmp_path).returncode == 0
        assert not footprint(program.pid)["rings"]


@pytest.mark.slow
def test_while_a_fork_handler_waits_for_the_borrowed_thread(tmp_path):
    """From 2.28 to 2.35, glibc holds its list of handlers locked meanwhile."""
    glibc = built("roots/bullseye").resolve() / "lib/x86_64-linux-gnu"
    loader = f"-Wl,--dynamic-linker={glibc}/ld-2.31.so,--disable-new-dtags,-rpath={glibc}"
    app = compile_program(PROGRAMS / "fork_handler.c", loader, compiler=compiler_for_glibc("2.17", runs_here=False))
    with serving([app]) as program:
        result = attach_briefly(program.pid, tmp_path)
        assert result.returncode == 0, result.stderr
        program.stdin.close()
        assert program.wait(30) == 0
