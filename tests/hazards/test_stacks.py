"""Stacks are whole and right, or say that they are not, wherever the program allocates."""
import json
import re

import pytest

from support.figures import (blocks, call_count, call_sites, final_report, heap, heap_sites, only_process, sound,
                             stacks, unchanged)
from support.compiler import CACHE
from support.product import execute, functions, preload
from support.zoo import SOURCES, is_glibc, program

UNWINDERS = [pytest.param("fast", marks=pytest.mark.portable), "libunwind"]


@pytest.mark.parametrize("unwinder", UNWINDERS)
def test_deep_stacks_arrive_whole_or_marked_as_cut(tmp_path, unwinder):
    depths = [1000, 3, 5000, 40_000, 32_000, 33_000, 1]
    traced = unchanged(tmp_path, [program("deep_stack.c"), *depths], env={"TRACELENS_UNWINDER": unwinder})
    process = only_process(traced)
    assert heap(process) == (7, 28, 0, 0)
    whole = {site["bytes"]: functions(site) for site in heap_sites(process, "main")}
    assert sorted(whole) == [1, 2, 3, 5, 7]
    for size, names in whole.items():
        assert names[:depths[size - 1] + 1] == ["descend"] * depths[size - 1] + ["main"]
        assert "[stack cut]" not in names
    assert heap(process, "[stack cut]") == (2, 10, 0, 0)
    for names in map(functions, heap_sites(process, "[stack cut]")):
        assert names == ["descend"] * 64 + ["[stack cut]"]


def test_a_profile_grows_no_faster_than_the_recursion(tmp_path):
    def nodes(depth):
        profile = json.loads(unchanged(tmp_path, [program("deep_recursion.c"), depth]).profile.read_text())
        return len(profile["nodes"]["frame"])

    assert 20_000 <= nodes(10_000) < 11 * nodes(1000)


@pytest.mark.portable
@pytest.mark.parametrize("flags", ["-O0", "-O2", "-fno-omit-frame-pointer"])
def test_stacks_that_differ_in_one_frame(tmp_path, flags):
    process = only_process(unchanged(tmp_path, [program("lookalike_stacks.c", flags)]))
    assert len(heap_sites(process)) == 64
    for site in heap_sites(process):
        path = [("zero", "one")[int(bit)] for bit in f"{site['bytes'] // 2 - 1:06b}"]
        assert (site["count"], functions(site)[:8]) == (2, [*path, "with_alloca", "main"])


@pytest.mark.portable
@pytest.mark.parametrize("flags", ["-O0", "-O2", "-fno-omit-frame-pointer"])
def test_large_frames_and_other_unusual_ones_in_any_order(tmp_path, flags):
    kinds = ["plain", "large", "large_and_growing", "large_and_aligned", "signalled", "by_register", "by_expression"]
    sites = heap_sites(only_process(unchanged(tmp_path, [program("unusual_frames.c", flags)])), "go_on")
    assert len(sites) == len(kinds) ** 3
    for site in sites:
        path = [kinds[(site["bytes"] // 2 - 1) // len(kinds) ** level % len(kinds)] for level in (2, 1, 0)]
        assert (site["count"], [name for name in functions(site) if name in [*kinds, "main"]]) == (2, [*path, "main"])


@pytest.mark.parametrize("unwinder", [*UNWINDERS, "verify"])
def test_the_program_keeps_its_own_unwinder(tmp_path, unwinder):
    traced = unchanged(tmp_path, [program("own_unwinder.cpp")], env={"TRACELENS_UNWINDER": unwinder})
    assert traced.result.stdout.startswith("throw\npthread_exit\npthread_cancel\n")
    (process,) = traced.report()["processes"]
    assert heap(process, "while_unwinding") == blocks(3, 50, kept=3)
    assert stacks(process, "after_catching", 2) == {("after_catching", "main")}


@pytest.mark.parametrize("where", ["same_stack", "own_stack", "nested"])
def test_a_signal_handler_has_the_interrupted_frames(tmp_path, where):
    process = only_process(unchanged(tmp_path, [program("signal_handler.c", "-Wl,-z,now"), where]))
    assert heap(process, "in_handler") == blocks(6, 90, kept=3)
    assert call_count(process, "getpid", "handler") == 3
    between = ".* outer_handler " if where == "nested" else ""
    for site in heap_sites(process, "in_handler") + call_sites(process, "getpid", "handler"):
        assert re.search(rf"\bhandler {between}.* interrupted main ", " ".join(functions(site)))
    assert stacks(process, "after_handler", 2) == {("after_handler", "main")}


@pytest.mark.parametrize("handler_calls", ["malloc", "getpid"])
def test_a_signal_that_interrupts_a_hook(tmp_path, handler_calls):
    traced = preload(tmp_path, [program("interrupted_hook.c"), handler_calls])
    assert traced.result.returncode == 0, traced.result.stderr
    handled, rounds = map(int, traced.result.stdout.split())
    process = only_process(traced)
    allocations, calls = (handled, rounds) if handler_calls == "malloc" else (rounds, handled)
    assert heap(process, "in_handler").count + call_count(process, "getpid", "in_handler") == handled
    assert sum(site["count"] for site in heap_sites(process) if functions(site)[0] in ("busy", "in_handler")) \
        == allocations
    assert process["calls"]["getpid"] == calls
    assert [functions(site) for site in process["sites"] if "main" not in functions(site)] == []


def test_a_handler_that_jumps_out_of_a_hook(tmp_path):
    traced = preload(tmp_path, [program("interrupted_hook.c"), "siglongjmp"])
    assert traced.result.returncode == 0, traced.result.stderr
    process = only_process(traced)
    assert call_count(process, "getpid", "in_handler") == 1000
    assert heap(process, "afterwards") == blocks(100, 41, kept=1)
    assert stacks(process, "afterwards", 2) == {("afterwards", "main")}


@pytest.mark.skipif(not is_glibc, reason="musl has no makecontext")
def test_fibers(tmp_path):
    process = only_process(unchanged(tmp_path, [program("fibers.c")]))
    assert heap(process, "in_fiber") == blocks(120, 80, kept=60)
    assert stacks(process, "in_fiber", 2) == {("in_fiber", "fiber_main")}
    assert stacks(process, "in_scheduler", 2) == {("in_scheduler", "main")}
    assert not any("run_fibers" in functions(site) for site in heap_sites(process, "in_fiber"))


@pytest.mark.portable
def test_code_with_no_unwind_table_and_a_bad_frame_pointer(tmp_path):
    process = only_process(unchanged(tmp_path, [program("no_unwind_table.c")]))
    assert heap(process, "under_bare_code") == blocks(64, 45, kept=32)
    assert stacks(process, "under_bare_code", 2) == {("under_bare_code", "callee")}


@pytest.mark.portable
def test_a_program_built_without_unwind_tables(tmp_path):
    flags = ["-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-fno-omit-frame-pointer"]
    process = only_process(unchanged(tmp_path, [program("simple.c", *flags)]))
    assert heap(process, "load") == blocks(10, 32, kept=2)
    assert stacks(process, "load", 2) == {("load", "main")}


@pytest.mark.skipif(not is_glibc, reason="musl's build has no libunwind")
@pytest.mark.parametrize("unwinder", ["libunwind", "verify"])
def test_libunwind_does_not_enter_the_programs_own_malloc(tmp_path, unwinder):
    env = {"TRACELENS_UNWINDER": unwinder, "TRACELENS_NO_PATCH": "1"}
    figures = unchanged(tmp_path, [program("locked_allocator.c")], env=env).report()
    assert not [warning for warning in figures["warnings"] if "differ" in warning]
    mappings = [functions(site)[:2] for site in figures["processes"][0]["mappings"]]
    assert ["malloc", "in_thread"] in mappings


def test_cgo(tmp_path):
    built = execute(["go", "build", "-o", tmp_path / "cgo", SOURCES / "cgo.go"], cwd=tmp_path,
                    env={"GOCACHE": str(CACHE / "go"), "GOPATH": str(CACHE / "gopath"), "GOPROXY": "off"})
    assert built.returncode == 0, built.stderr
    # Go exits without libc.
    (process,) = sound(final_report(unchanged(tmp_path, [tmp_path / "cgo"]).profile))["processes"]
    assert heap(process, "from_go") == blocks(10_000, 55, kept=20)
