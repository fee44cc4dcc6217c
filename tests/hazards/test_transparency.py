"""The program cannot tell that it is traced."""
import os
import re
import signal

import pytest

from support.figures import (blocks, entries, final_report, heap, only_process, process_with, sound, stacks, unchanged)
from support.product import LIBRARY, TRACELENS, execute, preload, run
from support.zoo import is_glibc, library, preloading, program

STAGES = {"in_library_constructor": 11, "in_library_destructor": 12, "in_first_exit_handler": 13,
          "in_constructor": 21, "in_destructor": 22, "in_exit_handler": 23}


@pytest.mark.portable
@pytest.mark.parametrize("preinit", [False, True] if is_glibc else [False])
def test_before_our_constructor_and_after_our_destructor(tmp_path, preinit):
    flags = [library("early_late_library.c"), *(["-DPREINIT"] if preinit else [])]
    process = only_process(unchanged(tmp_path, [program("early_late.c", *flags)]))
    for caller, size in {**STAGES, **({"in_preinit": 20} if preinit else {})}.items():
        assert heap(process, caller) == blocks(3, size, kept=1), caller
    assert heap(process, "held_to_the_end") == blocks(1, 15)
    assert stacks(process, "in_library_destructor", 2) == {("in_library_destructor", "end")}


@pytest.mark.portable
def test_errno_even_when_the_ring_is_full(tmp_path):
    process = only_process(unchanged(tmp_path, [program("errno.c")]))
    assert heap(process, "watch_errno") == blocks(1_000_000, 24)
    assert process["calls"]["getpid"] == 1000


@pytest.mark.portable
@pytest.mark.parametrize("count, log", [(500_000, "0"), (5, "1")])
def test_a_hook_is_no_cancellation_point(tmp_path, count, log):
    traced = preload(tmp_path, [program("cancel_pending.c"), count], env={"TRACELENS_LOG": log})
    assert traced.result.returncode == 0, traced.result.stderr[-300:]
    assert heap(only_process(traced), "while_cancelled") == blocks(count, 16, kept=1)


def block_sigchld():
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])


def ignore_signals():
    for number in (signal.SIGCHLD, signal.SIGINT, signal.SIGHUP, signal.SIGPIPE):
        signal.signal(number, signal.SIG_IGN)


def close_stdin_and_stderr():
    os.close(0)
    os.close(2)


INHERITANCES = [None, block_sigchld, ignore_signals, close_stdin_and_stderr]


@pytest.mark.parametrize("inherit", INHERITANCES)
def test_no_child_signal_descriptor_or_thread_shows(tmp_path, inherit):
    traced = unchanged(tmp_path, [program("surroundings.c")], preexec_fn=inherit)
    assert heap(only_process(traced), "work") == blocks(100, 8, kept=1)


@pytest.mark.parametrize("inherit", INHERITANCES)
def test_run_hands_on_what_it_inherited(tmp_path, inherit):
    command = [program("surroundings.c")]
    traced = run(tmp_path, command, preexec_fn=inherit)
    assert (traced.result.returncode, traced.result.stdout) == (0, execute(command, preexec_fn=inherit).stdout)
    assert heap(only_process(traced), "work") == blocks(100, 8, kept=1)


@pytest.mark.parametrize("way", ["preload", "run"])
def test_pipes_end_with_the_program_and_descendants_update_the_profile(tmp_path, way):
    profile, signal_file = tmp_path / "profile.json", tmp_path / "go-on"
    prefix = preloading(profile) if way == "preload" else [TRACELENS, "run", "-o", profile, "--"]
    try:
        result = execute(["sh", "-c", 'echo "$("$@" 7>&1)"', "sh", *prefix, program("outliving_child.c"), signal_file],
                         timeout=15)
        assert result.stdout == "parent ends\n"
        assert [entry["ending"] for entry in entries(profile)] == ["exited", "running"]
    finally:
        signal_file.touch()
    figures = sound(final_report(profile))
    assert heap(process_with(figures, "in_parent"), "in_parent") == blocks(3, 10, kept=1)
    assert heap(process_with(figures, "after_parent")) == blocks(4, 20, kept=2)


def test_the_library_needs_only_libc_and_little_static_tls():
    headers = execute(["readelf", "--wide", "--dynamic", "--segments", LIBRARY]).stdout
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", headers)
    assert [name for name in needed if not name.startswith("ld-")] == ["libc.so.6"]
    assert sum(int(size, 16) for size in re.findall(r"^ +TLS(?: +\S+){4} +(\S+)", headers, re.M)) <= 128


def test_under_a_debugger(tmp_path):
    steps = ["set startup-with-shell off", "set debuginfod enabled off", f"set environment LD_PRELOAD={LIBRARY}",
             "set environment TRACELENS_OUTPUT=profile.json", "break load", "run", "continue"]
    result = execute(["gdb", "-nx", "-batch", *(f"-ex={step}" for step in steps), program("simple.c")], cwd=tmp_path)
    assert re.search(r"Breakpoint 1[.\d]*, load .*simple\n.*exited normally", result.stdout, re.S), result.stdout
    assert heap(sound(final_report(tmp_path / "profile.json"))["processes"][0]) == blocks(10, 32, kept=2)
