"""Every row of the function table: its hook passes the call on, and its figures are right."""
import json
import re
from collections import Counter
from pathlib import Path

import pytest

from support.compiler import compile_program
from support.function_table import SELECTABLE, rows
from support.product import LIBRARY, ROOT, execute, run, tracelens

NO_RESULT = {"closefrom", "vfork", "dlopen", "dlmopen"}


def every_call(folder, *options):
    """What the program says that it called, and the report on it."""
    traced = run(folder, [compile_program(Path(__file__).with_name("every_call.c"))], *options)
    assert traced.result.returncode == 0, traced.result.stderr
    lines = map(str.split, traced.result.stdout.splitlines())
    made = [(name, int(result), int(moved)) for name, result, moved in lines]
    assert [call for call in made if call[1] == -1] == []
    return made, traced.report()["processes"][0]


def test_each_function_is_counted_with_its_result_and_its_bytes(tmp_path):
    made, process = every_call(tmp_path, "--calls", "all", "--events", "events.jsonl")
    watched = rows("TRACELENS_PLAIN_CALLS")
    assert {name for name, _, _ in made} == set(watched)

    events = [json.loads(line) for line in (tmp_path / "events.jsonl").read_text().splitlines()]
    seen = [(event["function"], event["result"]) for event in events
            if event["pid"] == process["pid"] and event["function"] in watched]
    assert seen == [(name, None if name in NO_RESULT else result) for name, result, _ in made]

    sites = [site for site in process["sites"] if site["function"] in watched]
    assert not any(site["errors"] for site in sites)
    assert all("main" in [frame["function"] for frame in site["stack"]] for site in sites)
    assert sum((Counter({site["function"]: site["bytes_moved"]}) for site in sites), Counter()) == \
        sum((Counter({name: moved}) for name, _, moved in made), Counter())


@pytest.mark.parametrize("choice", [None, "none", "file", "network,loader", "read, vfork"])
def test_only_what_was_chosen_is_counted(tmp_path, choice):
    made, process = every_call(tmp_path, *(["--calls", choice] if choice else []))
    chosen = set(re.split(", ?", choice or "identity,process"))
    names = ["popen", *(name for name, _, _ in made)]
    assert process["calls"] == Counter(name for name in names if {name, rows()[name]} & chosen)


def test_an_unknown_name_gets_the_known_ones():
    result = tracelens("run", "--calls", "file,opne", "--", "true")
    assert (result.returncode, result.stderr.count("\n")) == (125, 1)
    assert {"opne", *SELECTABLE, *(name for name, group in rows().items() if group in SELECTABLE)} <= \
        set(re.findall(r"\w+", result.stderr))


def test_the_reference_lists_the_table():
    lines = re.findall(rf"^\| `({'|'.join(SELECTABLE)})` \|(.*)", (ROOT / "docs/calls.md").read_text(), re.MULTILINE)
    listed = [(name, group) for group, names in lines for name in re.findall(r"`(\w+)`", names)]
    assert sorted(listed) == sorted(row for row in rows().items() if row[1] in SELECTABLE)


def test_a_hook_that_is_off_only_tests_and_jumps():
    code = dict(re.findall(r"^[0-9a-f]+ <(\w+)>:\n((?:.+\n)+)",
                           execute(["objdump", "--disassemble", "--no-show-raw-insn", LIBRARY]).stdout, re.MULTILINE))
    for name in rows("TRACELENS_WRAPPED_CALLS"):
        assert re.search(r"\t(jmp +\*|br\t)", code[name]), name
        assert not re.search(r"\t(call|push|ret|bl|blr|stp)\b", code[name]), code[name]
