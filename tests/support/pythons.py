"""Debian's Python, and others that micromamba installs in the user's cache."""
import functools
import shutil
from collections import Counter
from pathlib import Path

import pytest

from support.compiler import compile_library
from support.dotnet import CACHE, make_once
from support.figures import eventually, heap_sites
from support.product import ROOT, execute, run

PROGRAMS = ROOT / "tests/python/programs"
PACKAGES = {"3.13t": ["python-freethreading=3.13"], "3.14t": ["python-freethreading=3.14"],
            "memray": ["python=3.11", "numpy", "pandas", "memray"]}
# The oldest, the newest, and the newest without the GIL. The rest are for --slow.
VERSIONS = ["debian", "3.9", "3.15", "3.14t",
            *(pytest.param(version, marks=pytest.mark.slow) for version in ["3.10", "3.12", "3.13", "3.13t", "3.14"])]


@functools.cache
def python(version):
    if version == "debian":
        return Path("/usr/bin/python3")
    if not shutil.which("micromamba"):
        pytest.skip(f"needs micromamba, to install Python {version}")
    folder = CACHE / f"python-{version}"

    def install():
        packages = PACKAGES.get(version, [f"python={version}"])
        result = execute(["micromamba", "create", "-y", "-q", "-p", folder, "-c", "conda-forge", *packages],
                         timeout=900)
        assert result.returncode == 0, result.stderr

    make_once(folder, install)
    return folder / "bin/python3"


@functools.cache
def extension_folder(version):
    include = execute([python(version), "-c", "import sysconfig; print(sysconfig.get_path('include'))"]).stdout
    return compile_library(PROGRAMS / "lossy.c", "-isystem", include.strip(), name="lossy.so").parent


def trace(folder, version, arguments, *options, env=None, status=0):
    """Runs Python where it can import `lossy`."""
    env = {"PYTHONPATH": str(extension_folder(version)), **(env or {})}
    traced = run(folder, [python(version), *arguments], *options, env=env)
    assert traced.result.returncode == status, traced.result.stderr
    return traced


def processes(traced, match):
    """With only the sites that match: those of Python's start and of its imports are many, and deep."""
    eventually(lambda: '"checkpoint"' not in traced.profile.read_text(errors="replace"), "every process to end")
    figures = traced.report("--match", match)
    assert (figures["complete"], figures["lost_events"]) == (True, 0)
    assert [notice for notice in figures["notices"] if notice["code"] != "other"] == []
    assert all(process["bad_frees"] == [] for process in figures["processes"])
    return figures["processes"]


def by_line(process, file, figure):
    """A figure of the heap, by the innermost line of this file."""
    lines = Counter()
    for site in heap_sites(process):
        if frame := next((frame for frame in site["stack"] if frame["file"] == str(file)), None):
            lines[frame["line"]] += site[figure]
    return lines
