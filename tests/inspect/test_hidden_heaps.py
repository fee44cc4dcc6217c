"""Allocators that are not traced are named, and programs that merely map memory are left alone."""
from pathlib import Path

import pytest

from support.compiler import compile_program
from support.figures import entries
from support.product import execute, run

PROGRAMS = Path(__file__).parent / "programs"
PRIVATELY = ["-Wl,--exclude-libs,ALL", "-lstdc++", "-lm"]


def hidden_heaps(folder, command, *options, **more):
    traced = run(folder, command, *options, **more)
    assert traced.result.returncode == 0, traced.result.stderr
    return [heap for process in entries(traced.profile) for heap in process.get("hidden_heaps", [])]


def codes(*arguments, **more):
    return [heap["code"] for heap in hidden_heaps(*arguments, **more)]


@pytest.mark.parametrize("strip, options", [([], ["--no-patch"]), (["-s"], [])], ids=["not patched", "stripped"])
@pytest.mark.parametrize("code, archive", [("jemalloc", "libjemalloc_pic.a"), ("tcmalloc", "libtcmalloc_minimal.a")])
def test_an_allocator_that_is_linked_in_privately(tmp_path, code, archive, strip, options):
    program = compile_program(PROGRAMS / "hidden.c", f"-l:{archive}", *PRIVATELY, *strip)
    assert codes(tmp_path, [program, "allocates"], *options) == [code]


def test_a_shared_allocator_that_is_not_the_programs_malloc(tmp_path):
    script = "import ctypes; ctypes.CDLL('libmimalloc.so').mi_malloc(100)"
    assert codes(tmp_path, ["/usr/bin/python3", "-c", script], "--no-patch",
                 env={"PYTHONMALLOC": "malloc"}) == ["mimalloc"]


def test_a_programs_own_allocators(tmp_path):
    assert codes(tmp_path, [compile_program(PROGRAMS / "hidden.c", "-DOWN_MALLOC"), "allocates"]) == ["allocator"]
    assert codes(tmp_path, [compile_program(PROGRAMS / "hidden.c", "-s"), "moves_break"]) == ["allocator"]


@pytest.mark.parametrize("options", [[], ["--sample", "512KiB"]], ids=["exact", "sampled"])
def test_python(tmp_path, options):
    command = ["/usr/bin/python3", "-c", "import mmap; mmap.mmap(-1, 1 << 20)"]
    assert codes(tmp_path, command, *options) == []
    (heap,) = hidden_heaps(tmp_path, command, "--no-python", *options)
    assert (heap["code"], "PYTHONMALLOC=malloc" in heap["text"]) == ("python", True)
    assert codes(tmp_path, command, "--no-python", *options, env={"PYTHONMALLOC": "malloc"}) == []


def test_glib(tmp_path):
    program = compile_program(PROGRAMS / "slices.c", "-l:libglib-2.0.so.0")
    has_slices = execute(["pkg-config", "--max-version=2.75", "glib-2.0"]).returncode == 0
    assert codes(tmp_path, [program]) == (["glib_slices"] if has_slices else [])
    assert codes(tmp_path, [program], env={"G_SLICE": "always-malloc"}) == []


@pytest.mark.parametrize("allocator", ["", "libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so"])
def test_mappings_and_traced_allocators_are_no_hidden_heaps(tmp_path, allocator):
    assert codes(tmp_path, [compile_program(PROGRAMS / "hidden.c"), "maps"], env={"LD_PRELOAD": allocator}) == []


@pytest.mark.parametrize("command", [["cc", "-fsyntax-only", "-xc", "/dev/null"], ["node", "-e", "1"],
                                     ["redis-server", "--version"]], ids=lambda command: command[0])
def test_real_programs_that_map_memory(tmp_path, command):
    assert codes(tmp_path, command) == []
