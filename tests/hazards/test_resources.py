"""The tracer takes nothing that the program needs: locked memory, mappings, or the CPU of a real-time thread."""
import pytest

from support.figures import blocks, heap, only_process, unchanged
from support.product import execute, preload
from support.zoo import needs_root, program

CURRENT, FUTURE = 1, 2


@pytest.mark.parametrize("flags", [CURRENT, CURRENT | FUTURE])
def test_an_ordinary_user_locks_all_memory(tmp_path, flags):
    traced = unchanged(tmp_path, [program("resources.c"), "locked", flags])
    assert heap(only_process(traced), "work") == blocks(1, 512 << 10, kept=1)


@needs_root
def test_memory_is_locked_after_the_main_thread_has_ended(tmp_path):
    unchanged(tmp_path, [program("odd_moments.c"), "lock-after-main"])


def test_threads_cost_next_to_no_mappings(tmp_path):
    command = [program("resources.c"), "threads", 2000]
    traced = preload(tmp_path, command)
    assert traced.result.returncode == 0, traced.result.stderr
    assert int(traced.result.stdout) < int(execute(command).stdout) + 100
    assert heap(only_process(traced), "work") == blocks(2000, 32)


@needs_root
def test_real_time_threads_of_two_priorities_on_one_core(tmp_path):
    process = only_process(unchanged(tmp_path, [program("resources.c"), "real-time"]))
    assert heap(process, "work").count > 1500
