"""A fiber's stack is never taken for part of its thread's."""
import pytest

from support.figures import blocks, heap, only_process, stacks, unchanged
from support.zoo import is_glibc, program


@pytest.mark.skipif(not is_glibc, reason="musl has no makecontext")
def test_a_fiber_right_below_its_threads_stack_may_be_unmapped(tmp_path):
    process = only_process(unchanged(tmp_path, [program("adjacent_fiber.c")]))
    assert heap(process, "in_fiber") == blocks(3, 10)
    assert heap(process, "in_thread") == blocks(2, 20)
    assert stacks(process, "in_thread", 2) == {("in_thread", "run")}
