"""Events of different threads are applied in the order in which they happened, however each is delayed."""
import platform

import pytest

from support.figures import blocks, heap, only_process
from support.product import LAUNCHER, preload
from support.zoo import program


@pytest.mark.skipif(platform.machine() != "x86_64" or bool(LAUNCHER), reason="the program relies on x86-64's frames")
def test_a_block_from_a_thread_that_was_held_up_is_not_freed_before_it_is_allocated(tmp_path):
    traced = preload(tmp_path, [program("late_handover.c")])
    assert traced.result.returncode == 0, traced.result.stderr
    assert heap(only_process(traced), "hand_over") == blocks(61, 40)
