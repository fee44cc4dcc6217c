"""Patching under qemu-user, where there is no leak scan."""
import pytest

from support.allocators import HIDDEN, PROGRAMS, workload
from support.compiler import compile_program
from support.figures import NOTHING, blocks, entries, heap, only_process
from support.platforms import AARCH64_CC, built, trace_with, with_aarch64
from support.product import BUILD, execute


def trace(folder, source, *flags, **options):
    command = workload(source, *flags, compiler=AARCH64_CC, **options)
    return trace_with(built("aarch64/lib/libtrace.so"), folder, command, {"TRACELENS_CLOCK": "os"},
                      prefix=with_aarch64())


def starting_with(folder, start):
    return trace(folder, "first_instructions.c", PROGRAMS / "first_instructions.S", f"-DSTART={start}")


def check_workload(process):
    assert heap(process, "churns").count == 20000 and heap(process, "churns").unfreed_blocks == 0
    assert heap(process, "loses_list") == blocks(70, 48, kept=70)
    assert heap(process, "hands_over") == blocks(3, 77)
    assert heap(process, "grows")[::2] == (11, 0)


@pytest.mark.parametrize("flags", [[], [HIDDEN]], ids=["exported", "hidden"])
def test_jemalloc(tmp_path, flags):
    archive = built("aarch64-root/usr/lib/aarch64-linux-gnu/libjemalloc_pic.a")
    check_workload(only_process(trace(tmp_path, "workload.c", archive, "-lstdc++", "-lm", "-Wl,-S", *flags)))


def test_a_programs_own_malloc_with_branch_protection_in_a_library(tmp_path):
    flags = ["-xc", PROGRAMS / "own_malloc.h", "-mbranch-protection=standard",
             f"-Wl,--version-script={PROGRAMS}/hide.map"]
    check_workload(only_process(trace(tmp_path, "workload.c", *flags, plugin=True)))


@pytest.mark.parametrize("start", ["jump", "short_branch", "call", "variable", "landing_pad"])
def test_first_instructions_that_are_moved(tmp_path, start):
    assert heap(only_process(starting_with(tmp_path, start)), "load") == blocks(10, 32, kept=2)


def test_registers_that_callers_count_on_are_kept(tmp_path):
    assert heap(only_process(trace(tmp_path, "registers.c", "-mno-outline-atomics")), "mix") == blocks(1000, 24)


def test_what_is_left_alone(tmp_path):
    (entry,) = entries(starting_with(tmp_path, "loop").profile)
    assert "a jump leads into" in entry["hidden_heaps"][0]["text"]
    traced = trace(tmp_path, "registers.c", "-DOWN_ENTRY=", "-finline-limit=10000")
    assert "inlined into mix" in entries(traced.profile)[0]["untraced"]
    assert heap(traced.report()["processes"][0]) == NOTHING


@pytest.mark.parametrize("style, flags", [("init_to_fini", []), ("table", []), ("loader", []), ("loader", ["-O0"]),
                                          ("own_header", []), ("kernel", [])], ids=str)
def test_a_program_that_checks_its_own_code(tmp_path, style, flags):
    (entry,) = entries(trace(tmp_path, "self_check.c", f"-DSTYLE={style}", *flags).profile)
    assert "checksum" in entry["untraced"]


def test_the_header_at_a_fixed_address(tmp_path):
    path = compile_program(PROGRAMS / "marks.c", f"-I{BUILD}/include", "-no-pie", "-fno-pie", compiler=AARCH64_CC)
    variables = [f"LD_PRELOAD={built('aarch64/lib/libtrace.so')}", "TRACELENS_OUTPUT=profile.json",
                 "TRACELENS_CLOCK=os"]
    assert execute([*with_aarch64(), "env", *variables, path], cwd=tmp_path).stdout == "0 0\n"
    assert entries(tmp_path / "profile.json")[0]["marks"]["label"] == ["start", "<loaded>", "end"]
