"""What preloading the library adds to a program: the table's functions, and nothing else."""
import re
from pathlib import Path

import pytest

from support.compiler import compile_program
from support.function_table import rows
from support.product import LIBRARY, execute, preload


def test_the_exports_are_the_table():
    listing = execute(["nm", "--dynamic", "--defined-only", LIBRARY]).stdout
    # Only `attach` needs the hook of daemon. Exported, it would displace a library's variable of that name.
    hooks = set(rows()) - set(rows("TRACELENS_ALLOCATOR_FUNCTIONS")) - {"daemon"}
    others = {"__asan_default_options", "__gmon_start__", "tracelens_request", "tracelens_attach"}
    assert {line.split()[-1] for line in listing.splitlines()} == hooks | others


def test_it_needs_libc_alone():
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", execute(["readelf", "--dynamic", LIBRARY]).stdout)
    assert [name for name in needed if not name.startswith("ld-linux")] == ["libc.so.6"]


def test_no_state_waits_for_a_constructor():
    """Hooks run before the library's constructors, which would then wipe what they had recorded."""
    assert "_GLOBAL__sub_I" not in execute(["nm", LIBRARY], check=True).stdout


@pytest.mark.parametrize("binding", ["lazy", "now"])
def test_a_function_that_libc_lacks_stays_missing(tmp_path, binding):
    program = compile_program(Path(__file__).with_name("probe_function.c"), f"-Wl,-z,{binding}")
    assert preload(tmp_path, [program]).result.stdout == "dlsym 1 weak 1\n"

    libc = Path(re.search(r"libc\.so\.6 => (\S+)", execute(["ldd", program]).stdout)[1])
    (tmp_path / "libc.so.6").write_bytes(libc.read_bytes().replace(b"\0preadv64v2\0", b"\0preadv64v0\0"))
    older = {"LD_LIBRARY_PATH": str(tmp_path)}
    traced = preload(tmp_path, [program], env=older)
    assert traced.result.stdout == execute([program], env=older).stdout == "dlsym 0 weak 0\n"
    assert traced.report()["complete"]
