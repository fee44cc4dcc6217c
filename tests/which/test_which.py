"""`tracelens which`, against what the program finds when it runs."""
import os
import re
import shutil
from pathlib import Path

import pytest

from support.compiler import compile_library, compile_program
from support.product import execute, tracelens

ASK_LOADER = Path(__file__).with_name("ask_loader.c")
OWN_GETPID = Path(__file__).with_name("own_getpid.c")


def which(function, program, env=None):
    """The answer's rows, after checking that calls really go where it says."""
    result = tracelens("which", function, "--", program, "an argument", env=env)
    assert (result.returncode, result.stderr) == (0, "")
    rows = {}
    for line in result.stdout.splitlines()[1:]:
        rows.setdefault(line[:17].strip(), []).append(line[17:])
    truth = dict(line.split(" ", 1) for line in execute([program], env=env).stdout.splitlines())
    assert os.path.samefile(rows["calls go to"][0], truth[function])
    return rows


def imported_version(program, function):
    return re.search(rf" {function}@(\S+)", execute(["nm", "-D", program]).stdout)[1]


def test_a_function_of_libc():
    program = compile_program(ASK_LOADER)
    rows = which("getpid", program)
    assert rows["defined in"][0].endswith(f"/libc.so.6, version {imported_version(program, 'getpid')}")
    assert rows["interposed by"] == ["nothing"]


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="only there does glibc have these two versions")
def test_the_version_is_the_one_that_the_program_asks_for():
    assert which("realpath", compile_program(ASK_LOADER))["defined in"][0].endswith("GLIBC_2.3")
    old = compile_program(ASK_LOADER, '-DOLD_REALPATH="GLIBC_2.2.5"')
    assert which("realpath", old)["defined in"][0].endswith("GLIBC_2.2.5")


def test_interposers_come_in_the_loaders_order():
    linked, preloaded = (compile_library(OWN_GETPID, name=name) for name in ("liblinked.so", "libpreloaded.so"))
    program = compile_program(ASK_LOADER, f"-L{linked.parent}", "-llinked", f"-Wl,-rpath,{linked.parent}")
    rows = which("getpid", program, {"LD_PRELOAD": str(preloaded)})
    assert rows["interposed by"] == [f"{preloaded} (preloaded)", str(linked)]
    assert "/libc.so.6" in rows["defined in"][0]


def test_a_preloaded_allocator():
    rows = which("malloc", compile_program(ASK_LOADER), {"LD_PRELOAD": "libjemalloc.so.2"})
    assert rows["interposed by"][0].endswith("/libjemalloc.so.2 (preloaded)")


def test_a_library_after_libc_interposes_nothing():
    late = compile_library(OWN_GETPID)
    rows = which("getpid", compile_program(ASK_LOADER, "-Wl,--no-as-needed", "-lc", late))
    assert (rows["interposed by"], rows["hidden copy in"]) == (["nothing"], [str(late)])


def test_a_preload_of_another_version_is_passed_over(tmp_path):
    (tmp_path / "versions").write_text("OTHER { global: getpid; };")
    other = compile_library(OWN_GETPID, f"-Wl,--version-script={tmp_path}/versions")
    assert which("getpid", compile_program(ASK_LOADER), {"LD_PRELOAD": str(other)})["interposed by"] == ["nothing"]


def test_the_program_can_interpose():
    program = compile_program(ASK_LOADER, OWN_GETPID)
    assert which("getpid", program)["interposed by"] == [f"{program} (the program itself)"]


def test_a_script_is_not_run(tmp_path):
    (tmp_path / "script").write_text("#!/usr/bin/env sh\ntouch ran\n")
    result = tracelens("which", "getpid", "--", "./script", cwd=tmp_path)
    assert result.stdout.startswith(f"getpid in {os.path.realpath(shutil.which('sh'))} (the script's interpreter)\n")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("flag", ["-static", "-static-pie"])
def test_a_static_program_gets_an_explanation(flag):
    result = tracelens("which", "getpid", "--", compile_program(ASK_LOADER, flag))
    assert result.returncode == 0 and "is statically linked" in result.stdout


def test_an_unknown_function():
    result = tracelens("which", "no\033such", "--", "sh")
    assert result.returncode == 1 and "exports no\\x1bsuch" in result.stdout


def test_what_is_no_runnable_program_gets_one_line():
    library = compile_library(OWN_GETPID)
    unloadable = compile_program(ASK_LOADER, f"-L{library.parent}", "-lown_getpid")
    for program, words in [("no-such-program", "on PATH"), ("./missing", "no such file"), ("/", "not a readable file"),
                           (ASK_LOADER, "not a 64-bit ELF"), (library, "is a library"),
                           (unloadable, "libown_getpid.so: cannot open")]:
        result = tracelens("which", "getpid", "--", program)
        assert (result.returncode, result.stderr.count("\n")) == (2, 1) and words in result.stderr
