"""The builds of scripts/cross.sh, and how to run the hazard tests on them."""
import functools
import re
import shutil
import sys

import pytest

from support.figures import heap_sites, outcome
from support.compiler import compile_program
from support.product import BUILD, ROOT, Traced, execute, functions

PROGRAMS = ROOT / "tests/platforms/programs"
ARM64_ROOT = BUILD / "aarch64-root"
MUSL_CC = ["musl-gcc"]
AARCH64_CC = ["aarch64-linux-gnu-gcc"]


def built(path):
    """A file that scripts/cross.sh makes. Skips the test without it."""
    if not (BUILD / path).exists():
        pytest.skip(f"there is no {path}: run scripts/build_tests.sh, with --slow for a slow test")
    return BUILD / path


def output_of(*command, **options):
    result = execute(command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@functools.cache
def with_aarch64(page=4096):
    """A command prefix under which aarch64 programs run, and can start each other."""
    launcher = compile_program(PROGRAMS / "qemu_launcher.c", "-static", f'-DQEMU="{shutil.which("qemu-aarch64")}"',
                               f'-DROOT="{built(ARM64_ROOT)}"', f'-DPAGE="{page}"')
    prefix = [ROOT / "tests/platforms/with_aarch64.sh", launcher, ARM64_ROOT]
    if (result := execute([*prefix, "true"])).returncode != 0:
        pytest.skip(f"this needs user namespaces and Linux 6.7: {result.stderr}")
    return prefix


def run_hazards(folder, env, selection, at_least, prefix=()):
    """Runs those of the portable hazard tests that `selection` picks, as pytest's -k does."""
    result = execute([*prefix, sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-m", "portable",
                      "-k", selection, "--basetemp", folder / "hazards", "tests/hazards"],
                     env=env, cwd=ROOT, timeout=1800)
    assert result.returncode == 0, result.stdout[-20000:] + result.stderr
    assert int(re.search(r"(\d+) passed", result.stdout)[1]) >= at_least


def trace_with(library, folder, command, env=None, status=0, prefix=()):
    """Runs a command untraced and then with this library, and asserts the same output and status."""
    plain = execute([*prefix, *command], cwd=folder)
    assert plain.returncode == status, plain.stderr
    profile = folder / "profile.json"
    variables = {"LD_PRELOAD": library, "TRACELENS_OUTPUT": profile, **(env or {})}
    result = execute([*prefix, "env", *(f"{name}={value}" for name, value in variables.items()), *command], cwd=folder)
    assert outcome(result) == outcome(plain)
    return Traced(result, profile)


def check_stacks_through_libc(process):
    """For through_libc.c."""
    callers = set()
    for names in map(functions, heap_sites(process)):
        assert "main" in names, names
        caller, *rest = names[names.index("main") - 2:names.index("main")]
        assert rest == ["work"], names
        callers.add(caller)
    assert callers == {f"by_{way}" for way in "strdup fopen opendir asprintf setenv regcomp qsort signal".split()}
