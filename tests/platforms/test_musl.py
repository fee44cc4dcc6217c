"""libtrace-musl.so, with the native collector."""
import platform
import re
import shutil
from collections import Counter

import pytest

from support.figures import entries, only_process, sound
from support.compiler import compile_program
from support.platforms import MUSL_CC, PROGRAMS, built, check_stacks_through_libc, output_of, run_hazards, trace_with
from support.product import BUILD, ROOT, report, strings_in_page
from support.zoo import needs_root, unshare


@pytest.fixture
def library():
    return built("lib/libtrace-musl.so")


@pytest.mark.slow
def test_hazards(tmp_path, library):
    selection = "not operator_new and not own_unwinder"  # musl-tools has no C++ library.
    run_hazards(tmp_path, {"TEST_CC": "musl-gcc", "TEST_LIBRARY": library}, selection, at_least=60)


def test_the_library_needs_only_musl(library):
    assert re.findall(r"NEEDED +(\S+)", output_of("objdump", "-p", library)) == ["libc.so"]


@pytest.mark.slow
@pytest.mark.parametrize("flag", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_stacks_pass_through_a_libc_with_no_unwind_tables(tmp_path, library, flag):
    program = compile_program(PROGRAMS / "through_libc.c", flag, compiler=MUSL_CC)
    check_stacks_through_libc(only_process(trace_with(library, tmp_path, [program])))


@pytest.mark.slow
@pytest.mark.parametrize("way", ["return", "exit", "err", "errx"])
def test_the_exit_status(tmp_path, library, way):
    traced = trace_with(library, tmp_path, [compile_program(PROGRAMS / "ending.c", compiler=MUSL_CC), way], status=7)
    assert [(entry["ending"], entry["status"]) for entry in entries(traced.profile)] == [("exited", 7)]


@pytest.mark.parametrize("scenario, leaked", [("globals", 0), ("lost_list", 4800), ("waiting_threads", 1200),
                                              ("ended_thread", 700), ("by_exit", 400), ("freed_owner", 77)])
def test_leaks(tmp_path, library, scenario, leaked):
    no_fibers = [f"-Wl,--defsym={name}context=main" for name in ("get", "make", "swap")]
    program = compile_program(ROOT / "tests/inspect/programs/leaks.c", *no_fibers, compiler=MUSL_CC)
    assert only_process(trace_with(library, tmp_path, [program, scenario]))["totals"]["leaked_bytes"] == leaked


@pytest.mark.slow
@needs_root
def test_in_a_root_that_has_only_musl(tmp_path):
    """As in an Alpine container."""
    output_of("cmake", "--install", built("alpine"), "--prefix", tmp_path / "usr")
    for folder in ("lib", "proc", "dev"):
        (tmp_path / folder).mkdir()
    shutil.copy(f"/lib/ld-musl-{platform.machine()}.so.1", tmp_path / "lib")
    shutil.copy(compile_program(PROGRAMS / "through_libc.c", compiler=MUSL_CC), tmp_path / "app")
    output_of(*unshare("--mount"), "sh", "-ec", """
        mount --rbind /proc proc; mount --rbind /dev dev
        chroot . /usr/bin/tracelens run -o run.json -- /app
        chroot . /usr/bin/tracelens view run.json -o page.html""", cwd=tmp_path)
    (process,) = sound(report(tmp_path / "run.json"))["processes"]
    check_stacks_through_libc(process)
    assert "by_strdup" in strings_in_page(tmp_path / "page.html")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 code is read")
def test_rules_read_from_code_agree_with_the_compilers_tables():
    """musl has no tables to compare with, so this reads another library of compiled C, which has."""
    library = "/usr/lib/x86_64-linux-gnu/libsqlite3.so.0"
    listing = output_of("objdump", "-d", "--no-show-raw-insn", "-j", ".text", library)
    returns = re.findall(r"\tcall .*\n +([0-9a-f]+):", listing)
    answers = output_of(BUILD / "tests/read_rules", library, input="\n".join(returns)).splitlines()
    verdicts = Counter(answer.split()[0] for answer in answers)
    assert verdicts["wrong"] == 0, [answer for answer in answers if "wrong" in answer][:20]
    assert verdicts["right"] > 0.9 * len(returns) > 10_000, verdicts
