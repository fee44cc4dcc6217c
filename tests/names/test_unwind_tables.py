"""Stacks through code whose unwind table the loader does not lead to, and the mark on those that end early."""
import platform

import pytest

from support.compiler import compile_library, compile_program
from support.names import (CHAIN, CHAIN_BYTES, CHAIN_FRAMES, PROGRAMS, copy_of, split_off_debug_file, stacks_in,
                           traced_report)
from support.platforms import output_of
from support.product import execute, run

NO_EH_FRAME = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-fomit-frame-pointer"]
NO_INDEX = ["-Wl,--no-eh-frame-hdr", "-fomit-frame-pointer"]
CUT = "[stack cut]:0"
only_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it has x86-64 code, or counts on its frames")


def check_whole(report, count=1):
    (stack,) = {tuple(stack) for stack in stacks_in(report, CHAIN_BYTES)}
    assert list(stack[:3]) == CHAIN_FRAMES and stack[3].startswith("main:") and stack[-1] == "_start:0"
    assert sum(site["count"] for site in report["processes"][-1]["sites"]
               if site["stack"][0]["function"] == "inner") == count


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", NO_EH_FRAME),
    ("gcc", [*NO_EH_FRAME, "-gz", "-no-pie"]),
    ("clang", [*NO_EH_FRAME, "-gdwarf-5"]),
    ("clang", [*NO_EH_FRAME, "-gdwarf64"]),
    ("gcc", NO_INDEX),
])
def test_a_programs_tables(tmp_path, compiler, flags):
    check_whole(traced_report(tmp_path, [compile_program(CHAIN, *flags, compiler=[compiler])]))


def test_a_table_in_the_debug_file(tmp_path):
    app = copy_of(tmp_path, CHAIN, *NO_EH_FRAME)
    split_off_debug_file(app)
    check_whole(traced_report(tmp_path, [app]))


def test_a_table_of_many_pieces(tmp_path):
    filler = "".join(f".cfi_startproc\nnop\n.cfi_def_cfa_offset {16 + 16 * (n % 9)}\nret\n.cfi_endproc\n"
                     for n in range(8000))
    (tmp_path / "filler.s").write_text(f'.section .note.GNU-stack,""\n.cfi_sections .debug_frame\n.text\n{filler}')
    output_of("gcc", "-O1", "-g", *NO_EH_FRAME, "filler.s", CHAIN, "-o", "app", cwd=tmp_path)
    check_whole(traced_report(tmp_path, [tmp_path / "app"]))


def test_the_tables_of_libraries_that_take_each_others_place(tmp_path):
    libraries = [compile_library(CHAIN, "-DLIBRARY", *flags) for flags in (NO_EH_FRAME, [*NO_INDEX, "-O0"])]
    check_whole(traced_report(tmp_path, [compile_program(PROGRAMS / "loader.c"), "path", *libraries * 3]), 6)


@only_x86
def test_a_stack_that_ends_early_is_marked(tmp_path):
    app = copy_of(tmp_path, CHAIN, *NO_EH_FRAME)
    output_of("objcopy", "--remove-section=.debug_frame", app)
    (stack,) = stacks_in(traced_report(tmp_path, [app]), CHAIN_BYTES)
    assert stack[:2] == CHAIN_FRAMES[:2] and stack[-1] == CUT


@pytest.mark.parametrize("unwinder", ["fast", "libunwind"])
def test_whole_stacks_are_not_marked(tmp_path, unwinder):
    library = compile_library(PROGRAMS / "whole_stacks.c")
    for command in ([compile_program(PROGRAMS / "whole_stacks.c")],
                    [compile_program(CHAIN, "-Wl,--no-as-needed", library)]):
        sites = traced_report(tmp_path, command, "--unwinder", unwinder)["processes"][0]["sites"]
        marked = {site["stack"][0]["function"] for site in sites if site["stack"][-1]["function"] == "[stack cut]"}
        assert "in_constructor" in {site["stack"][0]["function"] for site in sites}
        # libunwind does not say why it stopped.
        assert marked <= ({"in_fiber_with_null_return"} if unwinder == "libunwind" else set())


@only_x86
@pytest.mark.parametrize("flags", [[], ["-DLINKED", "-lgcc_s", "-Wl,-z,now"], ["-DLINKED", "-lgcc_s"]])
def test_tables_that_are_registered(tmp_path, flags):
    program = compile_program(PROGRAMS / "generated.c", *flags)
    traced = run(tmp_path, [program])
    assert (traced.result.returncode, traced.result.stdout) == (0, execute([program]).stdout)
    report = traced.report()

    def ends(size):
        return {(stack[2].partition(":")[0], stack[-1]) for stack in stacks_in(report, size)}

    for size in (1002, 1004, 1005):
        assert ends(size) == {("enter", "_start:0")}
    assert len(stacks_in(report, 1005)) == 3000
    (unregistered,) = [site for site in report["processes"][0]["sites"] if site["bytes"] == 3 * 1001]
    assert unregistered["count"] == 3 and ends(1001) == {("[stack cut]", CUT)}
