"""`tracelens run` and the bare preload: statuses, names of outputs, --events, --log and bad options."""
import json
import os
import re
import socket
import stat
import subprocess

import pytest

from support.figures import blocks, heap, only_process, process_with, sound
from support.product import LIBRARY, execute, preload, report, run, tracelens
from support.zoo import program

SIMPLE = blocks(10, 32, kept=2)


def check_refused(result, status, *words):
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    assert result.stderr.count("\n") == 1 and all(word in result.stderr for word in words), result.stderr


@pytest.mark.parametrize("status", [0, 1, 125, 255])
def test_run_exits_as_the_program_did_and_sums_up_on_stderr(tmp_path, status):
    traced = run(tmp_path, [program("simple.c"), status])
    assert (traced.result.returncode, traced.result.stdout) == (status, "simple\n")
    assert "profile.json" in traced.result.stderr and re.search(r"\b10\b", traced.result.stderr)
    assert heap(only_process(traced)) == SIMPLE


def test_stdin_and_arguments_reach_the_program(tmp_path):
    result = run(tmp_path, ["sh", "-c", 'cat; printf "[%s]" "$@"', "sh", "--", "-o", "", "a b", "[x,y]", "--help"],
                 input="in\n").result
    assert result.stdout == "in\n[--][-o][][a b][[x,y]][--help]"


@pytest.mark.parametrize("first_line", ["#!/bin/sh\n", ""], ids=["interpreter", "bare"])
def test_a_script(tmp_path, first_line):
    (tmp_path / "script").write_text(f'{first_line}"$1"\n')
    (tmp_path / "script").chmod(0o755)
    traced = run(tmp_path, ["./script", program("simple.c")])
    assert heap(process_with(sound(traced.report()), "load")) == SIMPLE


@pytest.mark.parametrize("name, status", [("no-such-program", 127), ("./missing", 127), ("./text", 126), ("/", 126)])
def test_a_program_that_cannot_start_leaves_the_earlier_profile(tmp_path, name, status):
    for file in ("text", "profile.json"):
        (tmp_path / file).write_text("earlier")
    check_refused(run(tmp_path, [name]).result, status, name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"] * 2


@pytest.mark.parametrize("options, word", [
    (["--no-such-option"], "--no-such-option"), (["--unwinder", "magic"], "magic"),
    (["--calls", "no_such_call"], "no_such_call"), (["--sample", "lots"], "lots"), (["--max-memory", "-1"], "-1"),
    (["--delay", "soon"], "soon"), (["-o", "no/folder/p.json"], "no/folder"), (["-o", "/tmp"], "/tmp"),
    (["--events", "no/folder/e.jsonl"], "no/folder"), (["-o", "same", "--events", "same"], "same")])
def test_a_bad_option_is_refused_before_the_program_starts(tmp_path, options, word):
    result = tracelens("run", *options, "--", program("simple.c"), cwd=tmp_path)
    check_refused(result, 125, word if word in result.stderr else options[0])
    assert os.listdir(tmp_path) == []


def test_run_needs_a_program():
    check_refused(tracelens("run"), 125)


@pytest.mark.parametrize("variable", ["TRACELENS_UNWINDER", "TRACELENS_CALLS"])
def test_a_bad_variable_is_named_and_the_program_runs(tmp_path, variable):
    traced = preload(tmp_path, [program("simple.c")], env={variable: "magic"})
    assert (traced.result.returncode, traced.result.stdout) == (0, "simple\n")
    assert "magic" in traced.result.stderr or any("magic" in warning for warning in traced.report()["warnings"])


@pytest.mark.parametrize("way", ["preload", "run"])
def test_the_default_name_is_in_the_starting_folder(tmp_path, way):
    command = [program("host.c"), "--chdir", "/"]
    if way == "preload":
        execute(command, env={"LD_PRELOAD": str(LIBRARY)}, cwd=tmp_path)
    else:
        tracelens("run", "--", *command, cwd=tmp_path)
    (profile,) = tmp_path.iterdir()
    assert profile.name == f"tracelens.host.{report(profile)['processes'][0]['pid']}.json"


def test_pid_host_and_time_in_the_name(tmp_path):
    result = tracelens("run", "-o", "%p_%h_%t.json", "--", program("simple.c"), cwd=tmp_path)
    (profile,) = tmp_path.iterdir()
    pid = report(profile)["processes"][0]["pid"]
    assert re.fullmatch(rf"{pid}_{re.escape(socket.gethostname())}_\d[\dT-]+Z?\.json", profile.name)
    assert profile.name in result.stderr


def test_an_output_replaces_a_file_through_a_link(tmp_path):
    (tmp_path / "target").write_text("earlier")
    (tmp_path / "profile.json").symlink_to("target")
    assert heap(only_process(run(tmp_path, [program("simple.c")]))) == SIMPLE
    assert (tmp_path / "profile.json").is_symlink()


def test_an_output_that_is_no_plain_file_is_never_replaced(tmp_path):
    """A named pipe stands for /dev/null and /dev/stdout, which root could otherwise destroy."""
    pipe = tmp_path / "profile.json"
    os.mkfifo(pipe)
    with subprocess.Popen(["cat", pipe], stdout=subprocess.PIPE) as reader:
        try:
            result = run(tmp_path, [program("simple.c")], timeout=20).result
            assert (result.returncode, result.stdout) == (0, "simple\n"), result.stderr
            (tmp_path / "copy.json").write_bytes(reader.communicate(timeout=20)[0])
        finally:
            reader.kill()
    (process,) = sound(report(tmp_path / "copy.json"))["processes"]
    assert heap(process) == SIMPLE
    assert stat.S_ISFIFO(pipe.lstat().st_mode)


def test_events_are_in_order_and_name_stacks_of_the_profile(tmp_path):
    traced = run(tmp_path, [program("simple.c")], "--events", "events.jsonl")
    events = [json.loads(line) for line in (tmp_path / "events.jsonl").read_text().splitlines()]
    pid = only_process(traced)["pid"]
    assert [event["function"] for event in events] == ["malloc"] * 2 + ["malloc", "free"] * 8 + ["getpid"] * 3
    assert {(event["pid"], event["tid"]) for event in events} == {(pid, pid)}
    assert [event["time_ns"] for event in events] == sorted(event["time_ns"] for event in events)
    assert (events[2]["args"], events[3]["args"], events[-1]["result"]) == ([32], [events[2]["result"]], pid)
    profile = json.loads(traced.profile.read_text())
    innermost = [profile["strings"][profile["frames"]["function"][profile["nodes"]["frame"][event["stack"]]]]
                 for event in (events[0], events[-1])]
    assert innermost == ["load", "ask_pid"]


def test_events_of_many_threads_replay_to_the_same_books(tmp_path):
    traced = run(tmp_path, [program("crowd.c", "-Wl,-z,now"), 50], "--events", "events.jsonl")
    live, allocations = set(), 0
    for event in map(json.loads, (tmp_path / "events.jsonl").read_text().splitlines()):
        if event["function"] == "free":
            live.remove(event["args"][0])
        elif event["function"] in ("malloc", "calloc"):
            assert event["result"] not in live
            live.add(event["result"])
            allocations += 1
    totals = only_process(traced)["totals"]
    assert (allocations, len(live)) == (totals["allocations"], totals["unfreed_blocks"])


def test_log_has_a_line_for_each_call(tmp_path):
    traced = run(tmp_path, [program("simple.c")], "--log")
    pid = only_process(traced)["pid"]
    log = "".join(line for line in traced.result.stderr.splitlines(keepends=True) if line.startswith("["))
    allocation = rf"\[{pid}\] malloc\(32\) = (0x[0-9a-f]+)\n"
    assert re.fullmatch(rf"(?:{allocation}){{2}}(?:{allocation}\[{pid}\] free\(\2\)\n){{8}}"
                        rf"(?:\[{pid}\] getpid\(\) = {pid}\n){{3}}", log), log


def test_log_into_a_closed_pipe_does_not_kill_the_program(tmp_path):
    def break_stderr():
        read_end, write_end = os.pipe()
        os.close(read_end)
        os.dup2(write_end, 2)
    traced = preload(tmp_path, [program("simple.c")], env={"TRACELENS_LOG": "1"}, preexec_fn=break_stderr)
    assert (traced.result.returncode, traced.result.stdout) == (0, "simple\n")
