"""A program that takes a checksum of its code gets the one that it gets untraced."""
import platform
import shutil

import pytest

from support.allocators import check_left_alone, workload
from support.figures import blocks, heap, only_process, unchanged
from support.product import execute

FIXED = "-no-pie -fno-pie"
MARKED = "-fno-toplevel-reorder -fno-reorder-functions"
GPROF = "-pg -DOWN_ENTRY=__attribute__((noinline,no_instrument_function))"
ENDS = "takes the address of its start or end"
SEGMENTS = "looks for the segments"


def checking(style, flags=""):
    return workload("self_check.c", f"-DSTYLE={style}", *flags.split())


@pytest.mark.parametrize("style, flags, reason", [
    ("linker_symbols", "", ENDS), ("linker_symbols", FIXED, ENDS), ("linker_symbols", "-s -rdynamic", ENDS),
    ("init_to_fini", "", ENDS), ("start_and_length", "", ENDS), ("maps", "", "/proc/self/maps"),
    ("table", "", "stores the address"), ("table", FIXED, "stores the address"),
    ("section", "-DOWN_ENTRY=IN_RANGE", ENDS),
    ("labels", f"{MARKED} -DALLOCATOR_INSIDE", ENDS),
    ("functions", f"{MARKED} -DALLOCATOR_INSIDE", "lies between FIPS_first and FIPS_last"),
    ("loader", "", SEGMENTS), ("loader", FIXED, SEGMENTS), ("loader", "-O0", SEGMENTS),
    ("loader", "-fno-plt -s -rdynamic", SEGMENTS), ("own_header", "", SEGMENTS), ("kernel", "", SEGMENTS),
    *[("first_byte", "", "reads malloc")] * (platform.machine() == "x86_64")])
def test_checked_code_is_left_alone(tmp_path, style, flags, reason):
    check_left_alone(unchanged(tmp_path, checking(style, flags)), reason, "load")


@pytest.mark.parametrize("style, flags", [("labels", MARKED), ("functions", MARKED), ("unwinder", ""),
                                          ("unwinder", GPROF)])
def test_an_allocator_outside_the_checked_code_is_traced(tmp_path, style, flags):
    assert heap(only_process(unchanged(tmp_path, checking(style, flags))), "load") == blocks(10, 32, kept=2)


@pytest.mark.parametrize("change, reason", [
    (["--add-section", ".clickhouse.hash=hash"], "ClickHouse"),
    (["--redefine-sym", "load=SymCryptModuleVerifyIntegrity"], "SymCrypt")], ids=["ClickHouse", "SymCrypt"])
def test_a_check_that_is_known_by_name(tmp_path, change, reason):
    path = shutil.copy(checking("unwinder")[0], tmp_path)
    (tmp_path / "hash").write_text("0")
    execute(["objcopy", *change, path], cwd=tmp_path, check=True)
    check_left_alone(unchanged(tmp_path, [path]), reason, None)
