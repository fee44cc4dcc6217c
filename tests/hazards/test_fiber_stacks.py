"""A fiber's stack is never taken for part of its thread's, nor for an earlier fiber's."""
import pytest

from support.figures import blocks, heap, heap_sites, only_process, stacks, unchanged
from support.product import functions
from support.zoo import is_glibc, program


@pytest.mark.skipif(not is_glibc, reason="musl has no makecontext")
def test_a_fiber_right_below_its_threads_stack_may_be_unmapped(tmp_path):
    process = only_process(unchanged(tmp_path, [program("adjacent_fiber.c")]))
    assert heap(process, "in_fiber") == blocks(3, 10)
    assert heap(process, "in_thread") == blocks(2, 20)
    assert stacks(process, "in_thread", 2) == {("in_thread", "run")}


@pytest.mark.skipif(not is_glibc, reason="musl has no makecontext")
@pytest.mark.parametrize("flags", ["-O0", "-O2", "-fno-omit-frame-pointer"])
def test_fibers_whose_stacks_look_alike_and_come_and_go(tmp_path, flags):
    process = only_process(unchanged(tmp_path, [program("fiber_paths.c", flags)]))
    sites = heap_sites(process, "fiber_main")
    assert sum(site["count"] for site in sites) == heap(process).count > 10_000
    assert len({site["bytes"] // site["count"] for site in sites}) == 64
    for site in sites:
        path = [("zero", "one")[int(bit)] for bit in f"{site['bytes'] // site['count'] - 1:06b}"]
        assert [name for name in functions(site) if name != "next_level"][:7] == [*path, "fiber_main"]


@pytest.mark.skipif(not is_glibc, reason="musl has no makecontext")
def test_the_stack_that_a_large_frame_has_left_may_be_unmapped(tmp_path):
    built = program("far_callers.c", "-fno-omit-frame-pointer", "-fno-stack-clash-protection")
    process = only_process(unchanged(tmp_path, [built, "moved"]))
    assert heap(process, "on_second_stack").count == 4000
