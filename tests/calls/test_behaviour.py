"""Hooks leave calls as they are, and --events and --log say truly what they were."""
import json
import re
from pathlib import Path

import pytest

from support.compiler import compile_library, compile_program
from support.product import execute, functions, preload, run

HERE = Path(__file__).parent
EVERYTHING = {"TRACELENS_CALLS": "all", "TRACELENS_EVENTS": "events.jsonl"}


def awkward(*flags):
    plugin = compile_library(HERE / "plugin.c")
    return compile_program(HERE / "awkward.c", f"-Wl,--enable-new-dtags,-rpath,{plugin.parent}", *flags)


def read_events(folder):
    return [json.loads(line) for line in (folder / "events.jsonl").read_text().splitlines()]


def sites_of(traced, function):
    return [site for site in traced.report()["processes"][0]["sites"] if site["function"] == function]


@pytest.mark.parametrize("settings", [{"TRACELENS_CALLS": "none"}, {"TRACELENS_CALLS": "all"}, EVERYTHING],
                         ids=["off", "on", "events"])
@pytest.mark.parametrize("scenario, flags, words", [
    ("bad_pointers", [], "open(bad, O_RDONLY): -1, errno 14"),
    ("cancellation", [], "10 cancelled, 10 cleaned up"),
    ("cancellation", ["-fexceptions", "-D_FORTIFY_SOURCE=2"], "10 cancelled, 10 cleaned up"),
    ("loader", [], "1101\n1101\n"),
    ("vforks", [], "15\n"),
])
def test_the_program_sees_no_difference(tmp_path, scenario, flags, words, settings):
    command = [awkward(*flags), scenario]
    result = preload(tmp_path, command, env=settings).result
    assert (result.returncode, result.stderr) == (0, "")
    assert words in result.stdout and result.stdout == execute(command, cwd=tmp_path).stdout


def test_a_bad_pointer_is_null_in_the_events(tmp_path):
    run(tmp_path, [awkward(), "bad_pointers"], env=EVERYTHING)
    opens = [(event["args"][0], event["errno"]) for event in read_events(tmp_path) if event["function"] == "open"]
    assert opens == [(None, "EFAULT")] * 2


def test_events_carry_paths_and_addresses_but_no_contents(tmp_path):
    traced = run(tmp_path, [awkward(), "arguments"], "--log", env={**EVERYTHING, "PASSWORD": "a secret"})
    here = f"127.0.0.1:{int(traced.result.stdout)}"
    events = read_events(tmp_path)

    def arguments(function, position):
        return [event["args"][position] for event in events if event["function"] == function]

    assert list(zip(arguments("open", 0), arguments("open", 2))) == [("new\033file", 0o640), ("missing", 0)]
    assert arguments("access", 0) == ["x" * 508 + "..."]
    assert arguments("connect", 1) == ["@abstract", "[::1]:443"]
    assert arguments("sendto", 4) + arguments("recvmsg", 1) == arguments("sendmsg", 1) == [here, here]
    assert arguments("recvfrom", 4) == [here, None]
    assert [event.get("errno") for event in events if event["function"] == "fread"] == [None, "EISDIR"]
    assert sites_of(traced, "getaddrinfo")[0]["errors"] == {"EAI_NONAME": 1}

    log = re.sub(r"(?m)^\[\d+\] ", "", traced.result.stderr).splitlines()
    assert {'open("new?file", 0x41, 0640) = 3', "close(3) = 0", 'open("missing", 0x0, 0) = -1 (ENOENT)',
            'connect(-1, "[::1]:443", 28) = -1 (EBADF)'} <= set(log)
    assert "secret" not in traced.result.stderr + json.dumps(events) + traced.profile.read_text()


@pytest.mark.parametrize("function, scenario, count", [("dlopen", "loader", 4), ("vfork", "vforks", 5)])
def test_a_hook_that_jumps_gives_the_stack_and_claims_no_outcome(tmp_path, function, scenario, count):
    traced = run(tmp_path, [awkward(), scenario], env=EVERYTHING)
    sites = sites_of(traced, function)
    assert sum(site["count"] for site in sites) == count
    assert all(functions(site)[:2] == [scenario, "main"] for site in sites)
    assert all(site["total_ns"] is None and site["failures"] is None for site in sites)
    assert [event["result"] for event in read_events(tmp_path) if event["function"] == function] == [None] * count


def test_time_is_that_of_the_call(tmp_path):
    traced = run(tmp_path, [awkward(), "slow_read"], "--calls", "read")
    [site] = sites_of(traced, "read")
    process = traced.report()["processes"][0]
    assert (site["count"], site["bytes_moved"]) == (2, 1)
    assert 1_000_000 < site["longest_ns"] < site["total_ns"] < process["end_ns"] - process["start_ns"]


def test_a_real_program_against_strace(tmp_path):
    (tmp_path / "input").write_bytes(bytes(100_000))
    command = ["dd", "if=input", "of=output", "ibs=999", "obs=4096", "status=none"]
    truth = execute(["strace", "-P", "input", "-P", tmp_path / "output", *command], cwd=tmp_path).stderr
    traced = run(tmp_path, command, "--calls", "file")
    for function in ("read", "write"):
        results = [int(result) for result in re.findall(rf"(?m)^{function}\(.* = (\d+)$", truth)]
        sites = sites_of(traced, function)
        assert sum(site["count"] for site in sites) == len(results)
        assert sum(site["bytes_moved"] for site in sites) == sum(results) == 100_000
