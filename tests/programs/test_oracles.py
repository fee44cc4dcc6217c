"""Figures against valgrind's, and stacks against libunwind's."""
import re
from pathlib import Path

import pytest

from support.figures import only_process, sound
from support.compiler import compile_program
from support.product import execute, preload, run
from support.zoo import program

INPUTS = Path(__file__).parent / "inputs"
COMMANDS = {
    "sqlite3": lambda: ["sqlite3", ":memory:", "-init", INPUTS / "orders.sql", ".quit"],
    "jq": lambda: ["jq", "-n", '[range(2000) | {id: ., name: "n\\(. % 97)"}] | group_by(.name) | map(length) | add'],
    "python3": lambda: ["/usr/bin/python3", "-c", "import ast, decimal, json; print(len(ast.dump(ast.parse("
                        "open(ast.__file__).read()))), json.dumps(str(decimal.Decimal(2).sqrt())))"],
    "c++": lambda: [compile_program(INPUTS / "containers.cpp", defaults=["-O2", "-fomit-frame-pointer", "-pthread"])],
    "operators": lambda: [program("operators.cpp")],
    "signals": lambda: [program("signal_handler.c"), "nested"],
}


@pytest.mark.parametrize("name", ["sqlite3", "jq", "operators"])
def test_totals_equal_valgrinds(tmp_path, name):
    command = COMMANDS[name]()
    oracle = execute(["valgrind", "--run-libc-freeres=no", "--run-cxx-freeres=no", "--undef-value-errors=no", *command],
                     cwd=tmp_path)
    summary = re.search(r"in use at exit: (\d+) bytes in (\d+) blocks\n.*usage: (\d+) allocs (\d+) frees (\d+) bytes",
                        oracle.stderr.replace(",", ""))
    traced = preload(tmp_path, command)
    assert (traced.result.returncode, traced.result.stdout) == (0, oracle.stdout)
    totals = only_process(traced)["totals"]
    assert [totals[field] for field in ("unfreed_bytes", "unfreed_blocks", "allocations", "frees", "bytes")] \
        == [int(figure) for figure in summary.groups()]


@pytest.mark.parametrize("name", ["python3", "sqlite3", "c++", "signals"])
def test_the_fast_unwinder_agrees_with_libunwind_on_every_allocation(tmp_path, name):
    traced = run(tmp_path, COMMANDS[name](), "--unwinder", "verify", env={"PYTHONMALLOC": "malloc"})
    assert traced.result.returncode == 0, traced.result.stderr
    figures = sound(traced.report(), warnings=True)
    assert [warning for warning in figures["warnings"] if warning.startswith("unwinders differ")] == []
    (verified,) = re.findall(r"verified (\d+) stacks", "\n".join(figures["warnings"]))
    assert int(verified) >= figures["processes"][0]["totals"]["allocations"] > 0


def test_the_unwinders_agree_on_rustc(tmp_path):
    """It has a frame of over 128 KiB, and its own jemalloc, whose first call on a thread maps memory under a lock."""
    (tmp_path / "empty.rs").write_text("pub fn nothing() {}")
    traced = run(tmp_path, ["rustc", "--crate-type=lib", "--emit=metadata", "empty.rs"], "--unwinder", "verify")
    assert traced.result.returncode == 0, traced.result.stderr
    warnings = traced.report("--top", "1")["warnings"]
    assert warnings and all(warning.startswith("verified") for warning in warnings), warnings
