"""Kernels that lack what the tracer would use: by a seccomp filter that fails the call, and under gVisor."""
import json
import shlex

import pytest

from support.compiler import compile_program
from support.figures import NOTHING, blocks, heap, process_with, sound
from support.other_systems import KNOWN_LEAK, check_known_leak
from support.platforms import PROGRAMS, output_of
from support.product import LIBRARY, TRACELENS, report
from support.sandbox import numbers
from support.zoo import needs_root, preloading, program

WAYS = ["fork", "_Fork", "syscall", "instruction", "instruction_then_map"]


def kernel_notices(profile):
    return [notice["text"] for notice in json.loads(profile.read_bytes())["notices"] if notice["code"] == "kernel"]


def check_children(profile, way):
    figures = sound(report(profile), warnings=True)
    parent, child, grandchild = figures["processes"]
    expected = [("before_fork", parent, blocks(1000, 10, kept=1)), ("after_fork", parent, blocks(1000, 40, kept=4)),
                ("in_child", child, blocks(1000, 20, kept=2)), ("in_grandchild", grandchild, blocks(1000, 30, kept=3)),
                ("in_handler", child, blocks(7, 70, kept=1) if way == "fork" else NOTHING)]
    for caller, owner, allocated in expected:
        assert [heap(process, caller) for process in figures["processes"]] == \
            [allocated if process is owner else NOTHING for process in figures["processes"]], caller


def trace_without_advice(folder, way, rule=":2=18"):
    output_of(program("under_filter.c"), "errno", numbers("madvise") + rule, *preloading(folder / "p.json"),
              compile_program(PROGRAMS / "unannounced_child.c"), way)
    (notice,) = kernel_notices(folder / "p.json")
    assert "MADV_WIPEONFORK" in notice
    return folder / "p.json"


@pytest.mark.parametrize("way", WAYS)
def test_no_child_writes_to_its_parents_ring(tmp_path, way):
    """On macOS too each event compares pids. There `fork` runs earlier handlers, and `vfork` is like `_Fork`."""
    check_children(trace_without_advice(tmp_path, way), way)


def test_a_child_that_shares_memory_counts_for_its_parent(tmp_path):
    (process,) = sound(report(trace_without_advice(tmp_path, "vfork")), warnings=True)["processes"]
    assert heap(process, "in_child") == blocks(1000, 20, kept=2)
    assert heap(process, "after_fork") == blocks(1000, 40, kept=4)


@pytest.mark.parametrize("way", ["_Fork", "syscall"])
def test_with_no_madvise_at_all(tmp_path, way):
    check_children(trace_without_advice(tmp_path, way, rule=""), way)


@pytest.fixture
def gvisor(tmp_path):
    """Runs a shell command under gVisor, with no network, and returns the profile that it has written to p.json."""
    def run(*command):
        script = f"{shlex.join(map(str, command))} >&2 && cat p.json"
        profile = tmp_path / "from_gvisor.json"
        profile.write_text(output_of("runsc", "--root", tmp_path / "state", "--network=none", "--ignore-cgroups", "do",
                                     "sh", "-c", script, cwd=tmp_path))
        return profile
    return run


@needs_root
@pytest.mark.parametrize("flags", [[], ["-DTHREAD"]], ids=["alone", "threads"])
def test_a_verdict_under_gvisor(gvisor, flags):
    profile = gvisor(TRACELENS, "run", "-o", "p.json", "--", compile_program(KNOWN_LEAK, *flags))
    figures = report(profile)
    assert len(figures["processes"]) == 1
    check_known_leak(figures, warnings=True)
    assert json.loads(profile.read_bytes())["processes"][0].get("rss") is None
    wipe, pagemap = kernel_notices(profile)
    assert "MADV_WIPEONFORK" in wipe and "pagemap" in pagemap


@needs_root
def test_a_scan_does_not_fill_a_sparse_mapping_under_gvisor(gvisor):
    profile = gvisor(TRACELENS, "run", "-o", "p.json", "--", compile_program(KNOWN_LEAK), "4096")
    process = process_with(sound(report(profile), warnings=True), "lose")
    assert "leaked_bytes" not in process["totals"]
    assert "page map" in json.loads(profile.read_bytes())["processes"][0]["leaks_unknown"]


@needs_root
@pytest.mark.parametrize("way", ["instruction", *(pytest.param(way, marks=pytest.mark.slow) for way in WAYS[:3])])
def test_children_under_gvisor(gvisor, way):
    check_children(gvisor("env", f"LD_PRELOAD={LIBRARY}", "TRACELENS_OUTPUT=p.json",
                          compile_program(PROGRAMS / "unannounced_child.c"), way), way)
