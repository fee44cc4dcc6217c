"""The aarch64 library under qemu-user. The slow tests also use the aarch64 collector."""
import re

import pytest

from support.figures import blocks, call_sites, heap, heap_sites, only_process, process_with, sound
from support.compiler import compile_program
from support.platforms import (AARCH64_CC, PROGRAMS, built, check_stacks_through_libc, run_hazards, trace_with,
                               with_aarch64)
from support.product import functions
from support.zoo import SOURCES

# The native collector cannot read the emulated CPU's counter.
OS_CLOCK = {"TRACELENS_CLOCK": "os"}
COMPILERS = {"TEST_CC": "aarch64-linux-gnu-gcc", "TEST_CXX": "aarch64-linux-gnu-g++"}
# These fail under qemu-user 7.2 untraced, or count on a vfork that shares memory. It has no execveat, and aborts when a
# child of a threaded process starts a thread.
EMULATED = "not (vfork or posix_spawn or execveat or fork_while_other_threads or (spawned and (system or popen)))"


def trace(folder, program, *arguments, env=None):
    return trace_with(built("aarch64/lib/libtrace.so"), folder, [program, *arguments], {**OS_CLOCK, **(env or {})},
                      prefix=with_aarch64())


def test_hazards(tmp_path):
    env = {**COMPILERS, **OS_CLOCK, "TEST_LIBRARY": built("aarch64/lib/libtrace.so")}
    run_hazards(tmp_path, env, EMULATED, at_least=45, prefix=with_aarch64())


@pytest.mark.parametrize("environment", [[], ["empty"]], ids=["inherited", "emptied"])
@pytest.mark.parametrize("way", ["vfork", "clone_vfork", "posix_spawn", "posix_spawnp", "system", "popen"])
def test_a_spawned_program(tmp_path, way, environment):
    parent, child = (compile_program(SOURCES / name, compiler=AARCH64_CC) for name in ("spawn.c", "simple.c"))
    figures = sound(trace(tmp_path, parent, way, child, *environment).report(), warnings=True)
    assert heap(process_with(figures, "before_spawn"), "after_spawn") == blocks(5, 20, kept=1)
    assert heap(process_with(figures, "load")) == blocks(10, 32, kept=2)
    # The emulated posix_spawn cannot tell that its child found no program.
    assert all("/no/such/program" in warning for warning in figures["warnings"])


def test_a_hook_in_assembly(tmp_path):
    parent, child = (compile_program(SOURCES / name, compiler=AARCH64_CC) for name in ("spawn.c", "simple.c"))
    process = trace(tmp_path, parent, "vfork", child).report()["processes"][0]
    assert [functions(site)[:2] for site in call_sites(process, "vfork", "main")] == [["spawn", "main"]] * 2


@pytest.mark.slow
@pytest.mark.parametrize("page", [4096, 16384, 65536])
def test_hazards_with_the_aarch64_collector_and_its_clock(tmp_path, page):
    env = {**COMPILERS, "TEST_LIBRARY": built("aarch64-full/lib/libtrace.so")}
    run_hazards(tmp_path, env, "another_thread or realloc or forked_child or deep_stacks", at_least=4,
                prefix=with_aarch64(page))


@pytest.mark.parametrize("flag", ["-O0", "-O2", "-fomit-frame-pointer"])
@pytest.mark.parametrize("source", [PROGRAMS / "through_libc.c", SOURCES / "lookalike_stacks.c"], ids=lambda x: x.stem)
def test_the_unwinder_agrees_with_libunwind(tmp_path, source, flag):
    traced = trace(tmp_path, compile_program(source, flag, compiler=AARCH64_CC), env={"TRACELENS_UNWINDER": "verify"})
    figures = sound(traced.report(), warnings=True)
    (verdict,) = figures["warnings"]
    assert int(re.match(r"verified (\d+) stacks", verdict)[1]) >= figures["processes"][0]["totals"]["allocations"] > 10


@pytest.mark.parametrize("flag", ["-O2", "-mbranch-protection=pac-ret"])
def test_stacks_through_libc_and_a_signal(tmp_path, flag):
    program = compile_program(PROGRAMS / "through_libc.c", flag, compiler=AARCH64_CC)
    check_stacks_through_libc(only_process(trace(tmp_path, program)))


def test_frames_with_a_table_above_frames_without(tmp_path):
    source = PROGRAMS / "mixed_frames.c"
    bare = compile_program(source, "-c", "-DNO_TABLE", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables",
                           compiler=AARCH64_CC)
    process = only_process(trace(tmp_path, compile_program(source, bare, compiler=AARCH64_CC)))
    found = {tuple(names[:names.index("main")]): site["count"]
             for site in heap_sites(process) for names in [functions(site)]}
    assert found == {("with_table", *["without_table", "with_table"] * depth): 10 for depth in (1, 2, 3)}
