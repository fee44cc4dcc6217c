"""What the collector holds must not grow with the length of a run."""
import re
import resource
import shutil

from support.figures import blocks, heap, heap_sites, process_with, sound
from support.product import run
from support.zoo import library, program


def test_past_its_budget_the_collector_leaves_out_ended_processes_and_says_so(tmp_path):
    children = 2500
    traced = run(tmp_path, [program("long_lived.c"), children], "--max-memory", "16MiB")
    assert traced.result.returncode == 0
    figures = traced.report()
    assert not figures["complete"]
    (warning,) = figures["warnings"]
    left_out, allocations = map(int, re.findall(r"\d+", warning))
    assert len(figures["processes"]) + left_out == children + 1
    assert allocations == 3 * left_out
    assert not heap_sites(figures["processes"][0], "in_request")
    assert heap(process_with(figures, "in_large_request")) == blocks(1, 1 << 20)


def test_ever_new_plug_ins_do_not_use_up_the_collectors_descriptors(tmp_path):
    plugin = shutil.copy(library("own_copy.c"), tmp_path)
    traced = run(tmp_path, [program("long_lived.c"), 600, plugin],
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (512, 512)))
    assert traced.result.returncode == 0, traced.result.stderr
    assert heap(process_with(sound(traced.report()), "in_request")) == blocks(3, 10)
