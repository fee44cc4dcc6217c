"""A program of another libc or CPU gets the library that suits it, or runs untouched and is explained."""
import platform
import shutil

import pytest

from support.figures import blocks, entries, final_report, heap, process_with, sound
from support.compiler import compile_program
from support.platforms import AARCH64_CC, MUSL_CC, PROGRAMS, built, trace_with, with_aarch64
from support.product import LIBRARY, TRACELENS, execute, report, run
from support.zoo import program

WAYS = [("exec.c", "execve", 5), ("exec.c", "execvp", 5), ("exec.c", "fexecve", 5), ("spawn.c", "posix_spawn", 0),
        ("spawn.c", "vfork", 0), ("spawn.c", "system", 0)]


def musl(source):
    return program(source, compiler=MUSL_CC)


@pytest.fixture
def without_musl(tmp_path):
    """An installation that lacks libtrace-musl.so."""
    for file, folder in [(TRACELENS, "bin"), (LIBRARY, "lib")]:
        (tmp_path / folder).mkdir()
        shutil.copy(file, tmp_path / folder)
    return tmp_path


def explanation(profile):
    final_report(profile)
    (text,) = [entry["untraced"] for entry in entries(profile) if entry.get("untraced")]
    return text


@pytest.mark.slow
@pytest.mark.parametrize("source, way, status", WAYS)
@pytest.mark.parametrize("parent_is_musl", [False, True])
def test_each_libc_gets_its_own_library(tmp_path, source, way, status, parent_is_musl):
    twin = built("lib/libtrace-musl.so")
    parent, child = (musl, program) if parent_is_musl else (program, musl)
    traced = trace_with(twin if parent_is_musl else LIBRARY, tmp_path, [parent(source), way, child("simple.c")],
                        status=status)
    assert heap(process_with(sound(traced.report()), "load"), "load") == blocks(10, 32, kept=2)


@pytest.mark.slow
@pytest.mark.parametrize("way", ["direct", "on_path", "loader"])
def test_run_picks_the_library(tmp_path, way):
    built("lib/libtrace-musl.so")
    path = musl("simple.c")
    command = {"direct": [path], "on_path": ["env", "simple"],
               "loader": [f"/lib/ld-musl-{platform.machine()}.so.1", path]}[way]
    traced = run(tmp_path, command, env={"PATH": f"/no/such/folder:{path.parent}:/usr/bin"})
    assert heap(process_with(sound(traced.report()), "load"), "load") == blocks(10, 32, kept=2)


def test_a_script_goes_by_its_interpreter(tmp_path, without_musl):
    script = tmp_path / "script"
    script.write_text(f"#! {compile_program(PROGRAMS / 'ending.c', compiler=MUSL_CC)} argument\n")
    script.chmod(0o755)
    traced = trace_with(without_musl / "lib/libtrace.so", tmp_path, ["sh", "-c", "./script; exit"], status=7)
    assert "musl" in explanation(traced.profile)


@pytest.mark.parametrize("source, way, status", WAYS)
def test_a_musl_child_with_no_library_for_it(tmp_path, without_musl, source, way, status):
    command = [program(source), way, musl("simple.c")]
    traced = trace_with(without_musl / "lib/libtrace.so", tmp_path, command, status=status)
    assert way == "fexecve" or "libtrace-musl.so" in explanation(traced.profile)


def foreign(kind):
    """A program that exits 5, a prefix that lets it run, and a word of its explanation."""
    if kind == "musl":
        return [musl("simple.c"), "5"], [], "musl"
    if kind == "aarch64":
        return [program("simple.c", compiler=AARCH64_CC), "5"], with_aarch64(), "another CPU"
    flags = ["-m32", "-nostdlib", "-Wl,--no-as-needed", "/usr/lib32/libc.so.6"]
    return [compile_program(PROGRAMS / "i386.S", *flags, defaults=[])], [], "32-bit"


@pytest.mark.parametrize("shell", [[], ["sh", "-c", '"$@"; exit', "sh"]], ids=["first", "descendant"])
@pytest.mark.parametrize("kind", ["musl", "aarch64", "i386"])
def test_run_explains(tmp_path, without_musl, kind, shell):
    command, prefix, word = foreign(kind)
    result = execute([*prefix, without_musl / "bin/tracelens", "run", "-o", "p.json", "--", *shell, *command],
                     cwd=tmp_path)
    assert result.returncode == 5 and word in result.stderr
    assert "LD_PRELOAD" not in result.stderr and "relocating" not in result.stderr
    assert any(word in warning for warning in report(tmp_path / "p.json")["warnings"])
