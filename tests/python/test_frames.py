"""Python's frames, among those of extensions."""
import itertools
import json
import random
import re

import pytest

from support.compiler import compile_library, compile_program
from support.figures import blocks, heap, heap_sites, stacks
from support.product import execute, functions, run, tracelens
from support.pythons import PROGRAMS, VERSIONS, by_line, processes, python, trace
from support.zoo import SOURCES

SCRIPT = PROGRAMS / "stacks.py"


def line_with(text):
    (line,) = [number for number, line in enumerate(SCRIPT.read_text().splitlines(), 1) if text in line]
    return line


def large_blocks(all_processes):
    """The stacks of the blocks of 100,000 bytes and more, by their size in thousands."""
    found = {}
    for process in all_processes:
        for site in heap_sites(process):
            # What an import reads has any size, and depends on which files have been compiled before.
            if "_find_and_load" in functions(site):
                continue
            if site["count"] == 1 and site["bytes"] > 100_000 and site["bytes"] % 1000 < 100:
                found.setdefault(site["bytes"] // 1000, []).append(site["stack"])
    return found


def check_stacks(traced):
    found = large_blocks(processes(traced, "keep_block|^main$|^in_child$"))

    def own_frames(size):
        """From the innermost frame on, as far as they are the script's or the extension's."""
        result = []
        for stack in found[size]:
            own = itertools.takewhile(lambda frame: frame["file"].startswith(str(PROGRAMS)), stack)
            result.append([frame["function"] for frame in own])
        return result

    assert own_frames(101) == [["Shop.Cart.fill.<locals>.inner", "Shop.Cart.fill", "main", "<module>"]]
    assert own_frames(102) == [["keep_block", "called_back", "call_back", "main.<locals>.<lambda>", "call_back", "main",
                                "<module>"]]
    assert own_frames(103) == [["größe", "main", "<module>"]]
    assert own_frames(104) == [["serve"]]
    assert own_frames(105) == [["keep_block", "in_thread"]]
    assert own_frames(106) == [["in_child"]]
    assert "BaseEventLoop.run_forever" in [frame["function"] for frame in found[104][0]]
    for size in range(101, 107):
        frame = next(frame for frame in found[size][0] if frame["file"] == str(SCRIPT))
        assert frame["line"] == line_with(f"{size}_000")
    for number in range(20):
        assert [(stack[0]["file"], stack[0]["line"]) for stack in found[200 + number]] \
            == [(f"made{number:02}.py", number + 1)]


@pytest.mark.parametrize("version", VERSIONS)
def test_names_lines_and_order(tmp_path, version):
    traced = trace(tmp_path, version, [SCRIPT, "fork"])
    check_stacks(traced)
    assert [text for text in json.loads(traced.profile.read_bytes())["strings"]
            if text.startswith(("_PyEval_", "Py_RunMain", "python3"))] == []


def test_a_spawned_child(tmp_path):
    check_stacks(trace(tmp_path, "debian", [SCRIPT, "spawn"]))


@pytest.mark.parametrize("options, env", [([], {"PYTHONMALLOC": "malloc"}), ([], {"PYTHONMALLOC": "debug"}),
                                          (["--unwinder", "libunwind"], {})],
                         ids=["malloc", "debug", "libunwind"])
def test_other_settings(tmp_path, options, env):
    check_stacks(trace(tmp_path, "debian", [SCRIPT, "fork"], *options, env=env))


@pytest.mark.parametrize("version", VERSIONS)
def test_every_line_of_a_long_function(tmp_path, version):
    """Its table of lines needs several messages, and has steps of every length."""
    chance = random.Random(1)
    lines = ["def long(x):"]
    expected = {}
    for size in range(1000, 2000):
        lines += [""] * chance.choice([0, 0, 1, 2, 3, 130, 300])
        lines += ["    x = " + " + ".join(["x"] * chance.choice([1, 1, 5, 80])), f"    bytes({size})"]
        expected[len(lines)] = size
    script = tmp_path / "long.py"
    script.write_text("\n".join([*lines, "long(0)"]))
    (process,) = processes(trace(tmp_path, version, ["-S", script]), "^long$")
    found = by_line(process, script, "bytes")
    assert {line: found[line] for line, size in expected.items() if not size < found[line] < size + 200} == {}


@pytest.mark.parametrize("version", VERSIONS)
def test_threads_signals_and_a_daemon_that_outlives_the_interpreter(tmp_path, version):
    script = """if True:
        import lossy, threading
        def descend(depth):
            return sum(map(descend, [depth - 1])) if depth else len([bytes(333) for _ in range(5)])
        def work():
            for number in range(1000):
                descend(number % 30)
                eval(f"{number} + descend(0)")
        threads = [threading.Thread(target=work) for _ in range(3)]
        lossy.interrupt_every(200)
        for thread in threads: thread.start()
        for thread in threads: thread.join()
        lossy.interrupt_every(0)
        threading.Thread(target=lossy.churn, daemon=True).start()"""
    (process,) = processes(trace(tmp_path, version, ["-c", script]), "^work$|^on_alarm$")
    assert heap(process, "work").bytes > 3 * 1000 * 10 * 333
    in_handler = [site for site in process["sites"] if "on_alarm" in functions(site)]
    assert in_handler and all("work" not in functions(site) for site in in_handler)


@pytest.mark.parametrize("version", ["debian", "3.9", VERSIONS[-1]])
def test_only_a_signal_hides_the_python_frames_above_an_unusual_native_one(tmp_path, version):
    library = compile_library(SOURCES / "unusual_frames.c", "-Wl,-Bsymbolic")
    script = "import ctypes, sys\ndef caller(): ctypes.CDLL(sys.argv[1]).main()\ncaller()"
    (process,) = processes(trace(tmp_path, version, ["-c", script, library]), "^go_on$")
    found = [functions(site) for site in heap_sites(process)]
    assert len(found) == 7 ** 3
    assert [names for names in found if (names[-2:] == ["caller", "<module>"]) == ("handler" in names)] == []


def test_recursion_beyond_the_limit_of_frames(tmp_path):
    script = """if True:
        import sys
        sys.setrecursionlimit(20_000)
        def bottom(size):
            return bytes(size)
        def descend(depth, size):
            return descend(depth - 1, size) if depth else bottom(size)
        descend(3000, 101_000)
        descend(5000, 102_000)"""
    found = large_blocks(processes(trace(tmp_path, "debian", ["-c", script]), "^bottom$"))
    whole, cut = ([frame["function"] for frame in found[size][0]] for size in (101, 102))
    assert whole.count("descend") == 3001
    assert (cut[0], cut[-1]) == ("bottom", "[stack cut]")


def test_a_site_leads_with_the_users_code(tmp_path):
    package = tmp_path / "site-packages/vendor.py"
    package.parent.mkdir()
    package.write_text("import copy\ndef big():\n    return copy.copy(bytearray(9_000_000))\n")
    (tmp_path / "app.py").write_text("import vendor\ndef mine():\n    return vendor.big()\nmine()\n")
    launcher = tmp_path / "bin/vendor"
    launcher.parent.mkdir()
    launcher.write_text("#!/usr/bin/python3\nimport sys, vendor\nsys.argv[0] = 'vendor'\nsys.exit(not vendor.big())\n")
    for script, lead in [("app.py", "mine app.py:3"), (launcher, "big vendor.py:3")]:
        traced = trace(tmp_path, "debian", [script], env={"PYTHONPATH": str(package.parent)})
        text = tracelens("report", traced.profile, "--by", "peak", "--top", "1").stdout
        assert re.search(rf"% +{lead}", text), text


@pytest.mark.parametrize("options", [[], ["--sample", "4KiB"]], ids=["exact", "sampled"])
def test_an_interpreter_that_is_a_plug_in(tmp_path, options):
    question = "import sysconfig; print(sysconfig.get_config_var('INSTSONAME'))"
    library = execute([python("debian"), "-c", question]).stdout
    traced = run(tmp_path, [compile_program(PROGRAMS / "host.c"), library.strip()], *options)
    assert traced.result.returncode == 0, traced.result.stderr
    (process,) = processes(traced, "^plugged_in$|^afterwards$")
    assert stacks(process, "plugged_in", 4) == {("plugged_in", "<module>", "run_script", "main")}
    # Each call reuses a tuple for its arguments, which sampling does not see.
    expected = 2 * 1000 * (33 + 401 + (0 if options else 48))
    assert heap(process, "plugged_in").bytes == pytest.approx(expected, rel=0.4 if options else 0.01)
    assert options or heap(process, "afterwards") == blocks(1, 4321, kept=1)


@pytest.mark.parametrize("version, reason", [("0x036300f0", "version is 3.99"), ("0x030f00b1", "3.15 alpha or beta"),
                                             ("0x030b00f0", "not laid out"), ("0x030e00f0", "not laid out")])
def test_an_unknown_interpreter_gets_native_stacks_and_a_notice(tmp_path, version, reason):
    figures = run(tmp_path, [compile_program(PROGRAMS / "impostor.c", f"-DVERSION={version}", "-rdynamic")]).report()
    (notice,) = figures["notices"]
    assert notice["code"] == "python" and reason in notice["text"]
    assert heap(figures["processes"][0], "main") == blocks(1, 100, kept=1)


@pytest.mark.slow
def test_a_version_that_is_too_old(tmp_path):
    traced = run(tmp_path, [python("3.8"), "-c", "bytes(101_000)"])
    figures = traced.report()
    assert {notice["code"] for notice in figures["notices"]} == {"python", "hidden_heap"}
    assert heap_sites(figures["processes"][0], "_PyEval_EvalFrameDefault")
    assert tracelens("check", traced.profile).returncode == 2
