"""Patching never changes what a program does. Where that is not certain, nothing is patched, and a notice says why."""
import platform

import pytest

from support.allocators import HIDDEN, PROGRAMS, check_left_alone, jemalloc, workload
from support.figures import blocks, entries, heap, only_process, stacks, unchanged
from support.product import BUILD, execute, run

IS_X86 = platform.machine() == "x86_64"
JEMALLOC = ["-lstdc++", "-lm"]


def starting_with(start, **options):
    return workload("first_instructions.c", PROGRAMS / "first_instructions.S", f"-DSTART={start}", **options)


@pytest.mark.parametrize("start", ["jump", "short_branch", "call", "variable", "landing_pad"])
def test_first_instructions_that_are_moved(tmp_path, start):
    process = only_process(unchanged(tmp_path, starting_with(start)))
    assert heap(process, "load") == blocks(10, 32, kept=2)
    assert stacks(process, "load", 1) == {("load",)}


@pytest.mark.parametrize("start", ["loop", *["second_entrance", "jump_table"] * IS_X86])
def test_a_jump_into_the_first_instructions(tmp_path, start):
    check_left_alone(unchanged(tmp_path, starting_with(start)), "a jump leads into the first bytes of malloc", "load")


@pytest.mark.parametrize("flags", [[], *[["-mavx2"]] * IS_X86], ids=str)
def test_registers_that_callers_count_on_are_kept(tmp_path, flags):
    process = only_process(unchanged(tmp_path, workload("registers.c", *flags)))
    assert heap(process, "mix") == blocks(1000, 24)


@pytest.mark.parametrize("flags", [[], [f"-Wl,--version-script={PROGRAMS}/hide.map"]], ids=["exported", "hidden"])
def test_an_allocator_that_is_inlined_into_its_callers(tmp_path, flags):
    command = workload("registers.c", "-DOWN_ENTRY=", "-finline-limit=10000", *flags)
    check_left_alone(unchanged(tmp_path, command), "inlined into mix", "mix")


def test_a_stripped_program_that_exports_only_some_entry_points(tmp_path):
    check_left_alone(unchanged(tmp_path, workload("workload.c", jemalloc(), *JEMALLOC, "-s")), "it is stripped", None)


def test_an_entry_point_that_is_unknown(tmp_path):
    command = workload("unknown_entry.c", jemalloc("je_"), *JEMALLOC)
    check_left_alone(unchanged(tmp_path, command), "its entry point je_malloc_in_zone is unknown", "load")


def test_no_patch(tmp_path):
    traced = run(tmp_path, workload("workload.c", jemalloc(), *JEMALLOC, HIDDEN), "--no-patch")
    check_left_alone(traced, "--no-patch", "churns")


def test_a_program_that_may_not_change_its_code(tmp_path):
    command = [*workload("forbid_code_changes.c"), *workload("workload.c", jemalloc(), *JEMALLOC, HIDDEN)]
    traced = unchanged(tmp_path, command)
    (hidden,) = entries(traced.profile)[-1]["hidden_heaps"]
    assert (hidden["code"], "does not let the program change its code" in hidden["text"]) == ("jemalloc", True)


def test_a_library_that_is_loaded_again_and_again(tmp_path):
    """More often than there are entries for patched modules."""
    traced = unchanged(tmp_path, [*starting_with("variable", plugin=True), 299])
    (process,) = traced.report()["processes"]
    assert heap(process, "load").count == 3000
    assert not entries(traced.profile)[0].get("hidden_heaps")


@pytest.mark.skipif(not IS_X86, reason="instructions have one length elsewhere")
@pytest.mark.parametrize("library", ["libc.so.6", "libjemalloc.so"])
def test_the_decoder_agrees_with_objdump(library):
    """glibc has AVX-512, x87 and hand-written code."""
    path = execute(["cc", f"-print-file-name={library}"]).stdout.strip()
    ours = execute([BUILD / "tests/list_instructions", path], check=True).stdout.splitlines()
    theirs = {}
    for line in execute(["objdump", "-d", "--no-show-raw-insn", "-j", ".text", path]).stdout.splitlines():
        address, tab, text = line.strip().partition(":\t")
        if tab:
            theirs[address] = text
    assert len(ours) > 0.9 * len(theirs)
    for address, *target in map(str.split, ours):
        assert address in theirs and all(word in theirs[address] for word in target), (address, theirs.get(address))
