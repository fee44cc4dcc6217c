"""The library of an ordinary build, on the oldest glibc that it is promised for."""
import re
import shlex
import sys

import pytest

from support.compiler import compile_library, compile_program
from support.figures import blocks, heap, process_with, sound, unchanged
from support.other_systems import KNOWN_LEAK, check_known_leak, compiler_for_glibc
from support.platforms import PROGRAMS, built, check_stacks_through_libc, output_of, run_hazards
from support.product import LIBRARY, ROOT, execute
from support.zoo import library, program

CHECK_VERSIONS = ROOT / "scripts/check_symbol_versions.sh"


def test_the_library_needs_no_symbol_version_after_2_17():
    output_of(CHECK_VERSIONS, LIBRARY)


def test_nor_does_the_aarch64_library():
    output_of(CHECK_VERSIONS, built("aarch64/lib/libtrace.so"))


def test_the_check_names_a_symbol_that_is_too_new():
    result = execute([CHECK_VERSIONS, compile_library(KNOWN_LEAK, "-DTHREAD")])
    assert result.returncode == 1
    assert "pthread_create@GLIBC_2.34" in result.stderr


@pytest.mark.parametrize("flags, libraries", [
    ([], []), (["-ldl"], ["libdl"]), (["-DTHREAD", "-lpthread"], ["libpthread"]),
    (["-DTHREAD", "-ldl", "-lpthread"], ["libdl", "libpthread"])], ids=["libc", "libdl", "libpthread", "both"])
def test_a_verdict_whichever_parts_of_glibc_the_program_has(tmp_path, flags, libraries):
    app = compile_program(KNOWN_LEAK, "-Wl,--no-as-needed", *flags, compiler=compiler_for_glibc("2.17"),
                          defaults=["-O2", "-g"])
    loaded = output_of(app, env={"LD_PRELOAD": str(LIBRARY), "LD_TRACE_LOADED_OBJECTS": "1"})
    assert re.findall(r"(lib\w+)\.so\.\d =>", loaded) == [*libraries, "libc"]
    check_known_leak(unchanged(tmp_path, [app]).report())


def test_a_family_of_processes(tmp_path):
    app = compile_program(PROGRAMS / "family.c", compiler=compiler_for_glibc("2.17"))
    figures = sound(unchanged(tmp_path, [app]).report())
    for caller, size in {"in_parent": 10, "in_thread": 20, "in_fork": 30, "after_exec": 40}.items():
        assert heap(process_with(figures, caller), caller) == blocks(100, size, kept=1)


def test_stacks_through_libc(tmp_path):
    app = compile_program(PROGRAMS / "through_libc.c", compiler=compiler_for_glibc("2.17"))
    check_stacks_through_libc(sound(unchanged(tmp_path, [app]).report())["processes"][0])


def test_an_allocation_before_libcs_constructor(tmp_path):
    old = {"compiler": compiler_for_glibc("2.17")}
    early = program("early_late.c", "-DPREINIT", library("early_late_library.c", "-ldl", **old), **old)
    assert heap(sound(unchanged(tmp_path, [early]).report())["processes"][0], "in_preinit") == blocks(3, 20, kept=1)


def test_threads_from_a_plugin_that_brings_libpthread_along(tmp_path):
    old, source = {"compiler": compiler_for_glibc("2.17")}, PROGRAMS / "late_threads.c"
    app = compile_program(source, "-ldl", defaults=["-O2", "-g"], **old)
    plugin = compile_library(source, "-DPLUGIN", **old)
    # In about one run of nine, the plug-in lies in the gap between the loader's code and its data.
    for _ in range(40):
        traced = unchanged(tmp_path, [app, plugin])
        assert traced.result.stdout == "worker\n" * 20
        assert heap(sound(traced.report())["processes"][0], "in_thread") == blocks(20, 30)


def tolerant_compilers():
    """For the tests' other programs, which name some things that 2.17 lacks."""
    flags = [*compiler_for_glibc("2.17")[1:], "-w", "-DSECCOMP_RET_KILL_PROCESS=0x80000000U",
             "-Wl,--no-as-needed,-ldl,--as-needed,--defsym=execveat=0,--defsym=_Fork=0"]
    return {"TEST_CC": shlex.join(["cc", *flags])}


@pytest.mark.slow
def test_hazards(tmp_path):
    # The first two are C++, and the rest call execveat, _Fork or reallocarray.
    left_out = "operator_new or own_unwinder or execveat or [_Fork] or entry_point or failed_calls or strdup_empty"
    # Its posix_spawn does not tell that there is no such program, so the profile has a notice of one that never joined.
    run_hazards(tmp_path, tolerant_compilers(), f"not ({left_out} or posix_spawn)", at_least=50)


@pytest.mark.slow
def test_leaks(tmp_path):
    output_of(sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--basetemp", tmp_path / "leaks", "-k",
              "not valgrind_agrees and not allocator and not empty_arrays", "tests/inspect/test_leaks.py",
              env=tolerant_compilers(), cwd=ROOT, timeout=1800)
