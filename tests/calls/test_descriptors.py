"""Descriptors left open, against the kernel's own list."""
from pathlib import Path

import pytest

from support.compiler import compile_program
from support.product import TRACELENS, functions, run


def left_open(folder, *words, calls="all"):
    """The report's entries, and the numbers that really were open."""
    traced = run(folder, [compile_program(Path(__file__).with_name("descriptors.c")), *words], "--calls", calls)
    assert traced.result.returncode == (137 if "killed" in words else 0), traced.result.stderr
    entries = sorted(traced.report()["processes"][0]["open_descriptors"], key=lambda entry: entry["descriptor"])
    return entries, [int(number) for number in traced.result.stdout.split()]


EXPECTED = {
    "files": [("open", "leaked"), ("open", "adopted"), ("freopen", "reopened"), ("freopen", "other mode"),
              ("opendir", "/dev"), ("openat", "/dev/null")],
    "duplicates": [("open", "original"), ("dup", "original"), ("dup2", "original"), ("open", "not replaced"),
                   ("dup3", "original"), ("fcntl", "original"), ("dup2", "original"), ("dup2", "original")],
    "sockets": [("socket", "door"), ("socket", "door"), ("accept", ""), ("socketpair", ""), ("socketpair", ""),
                ("pipe", "")],
    "children": [("open", "kept by the parent")],
    "overtaken": [("open", "same number")],
    "threads": [("open", "/dev/null")] * 800,
}


# A process that is killed cannot be looked at, so then the figures alone must be right.
@pytest.mark.parametrize("ending", [[], ["killed"]], ids=["exits", "killed"])
@pytest.mark.parametrize("scenario", EXPECTED)
def test_what_is_left_open(tmp_path, scenario, ending):
    entries, truth = left_open(tmp_path, scenario, *ending)
    assert [entry["descriptor"] for entry in entries] == truth
    assert [(entry["function"], entry["target"]) for entry in entries] == EXPECTED[scenario]


def test_the_stack_is_the_one_that_opened_it(tmp_path):
    entries, _ = left_open(tmp_path, "files")
    assert functions(entries[0])[:2] == ["make", "leak_file"]


@pytest.mark.parametrize("calls", ["identity,process", "network", "open,fopen,socket,pipe,close"])
def test_nothing_is_reported_unless_every_closer_is_traced(tmp_path, calls):
    entries, truth = left_open(tmp_path, "sockets", "killed", calls=calls)
    assert truth and entries == []


def test_a_close_past_the_hooks_is_found_out(tmp_path):
    assert [entry["target"] for entry in left_open(tmp_path, "bare_closes")[0]] == ["leaked"]
    assert left_open(tmp_path, "bare_reuse")[0] == []
    assert not any("unseen" in entry["target"] for entry in left_open(tmp_path, "bare_closes", "killed")[0])


def test_node_which_closes_by_bare_system_calls(tmp_path):
    script = "const fs = require('fs'); fs.openSync('kept', 'w'); fs.writeFileSync('closed', 'x')"
    traced = run(tmp_path, ["node", "-e", script], "--calls", "file")
    targets = [entry["target"] for process in traced.report()["processes"] for entry in process["open_descriptors"]]
    assert "kept" in targets and "closed" not in targets


def test_a_close_during_a_pause_is_heeded_but_not_counted(tmp_path):
    script = 'exec 5>kept 6>closed; "$0" pause $$; exec 6>&- 7>unrecorded; "$0" resume $$; kill -9 $$'
    traced = run(tmp_path, ["sh", "-c", script, TRACELENS], "--calls", "file", "--log")
    shell = traced.report()["processes"][0]
    assert [(entry["descriptor"], entry["target"]) for entry in shell["open_descriptors"]] == [(5, "kept")]
    assert shell["calls"]["close"] == traced.result.stderr.count(f"[{shell['pid']}] close(")
    assert "unrecorded" not in traced.result.stderr
