"""Every way to allocate is counted once, with the size that was asked for."""
import pytest

from support.figures import NOTHING, Heap, blocks, call_sites, heap, heap_sites, only_process, stacks, unchanged
from support.product import functions, preload
from support.zoo import SOURCES, is_glibc, program

pytestmark = pytest.mark.portable

SIZES = {"malloc": 101, "calloc": 102, "realloc": 103, "reallocarray": 104, "posix_memalign": 105,
         "aligned_alloc": 256, "memalign": 107, "valloc": 108, **({"pvalloc": 109} if is_glibc else {})}


@pytest.fixture(scope="module")
def entry_points(tmp_path_factory):
    return only_process(unchanged(tmp_path_factory.mktemp("entry_points"), [program("entry_points.c")]))


@pytest.mark.parametrize("function", SIZES)
def test_entry_point(entry_points, function):
    assert heap(entry_points, f"via_{function}") == blocks(2, SIZES[function], kept=1)
    for site in heap_sites(entry_points, f"via_{function}"):
        assert (site["function"], functions(site)[:2]) == (function, [f"via_{function}", "main"])


def test_strdup_empty_blocks_and_sized_frees(entry_points):
    assert heap(entry_points, "via_strdup") == blocks(2, 10, kept=1)
    assert heap(entry_points, "via_empty_malloc") == blocks(2, 0, kept=1)
    assert heap(entry_points, "via_sized_frees") == blocks(2, 64)


def test_failed_calls_and_freeing_null_count_as_nothing(entry_points):
    assert heap(entry_points, "failing") == NOTHING
    assert entry_points["totals"]["allocations"] == 2 * (len(SIZES) + 3)
    assert entry_points["totals"]["frees"] == len(SIZES) + 4


def test_realloc(tmp_path):
    process = only_process(unchanged(tmp_path, [program("realloc.c")]))
    assert heap(process, "first_of_failed") == blocks(2, 100, kept=1)
    assert heap(process, "failed") == NOTHING
    assert heap(process, "from_null") == blocks(1, 200)
    assert heap(process, "grown") == blocks(1, 1 << 20)
    assert heap(process, "shrunk") == blocks(1, 50, kept=1)
    assert heap(process, "first_of_emptied") == blocks(1, 300)
    assert heap(process, "emptied") == (NOTHING if is_glibc else blocks(1, 0))
    assert process["totals"]["peak_bytes"] == 100 + (1 << 20)
    assert process["totals"]["frees"] == process["totals"]["allocations"] - 2


def test_sites_show_what_they_held_at_the_peak_and_what_was_temporary(tmp_path):
    process = only_process(unchanged(tmp_path, [program("peak.c")]))

    def by_caller(field):
        return [sum(site[field] for site in heap_sites(process, caller))
                for caller in ("before_peak", "at_peak", "after_peak", "short_lived")]
    assert by_caller("peak_bytes") == [1000, 6000, 0, 0]
    assert by_caller("temporary") == [0, 1, 0, 4]


def test_an_address_reused_by_another_thread(tmp_path):
    one_arena = {"GLIBC_TUNABLES": "glibc.malloc.arena_max=1:glibc.malloc.tcache_count=0"}
    process = only_process(unchanged(tmp_path, [program("handover.c")], env=one_arena))
    assert heap(process, "fresh") == blocks(400_001, 48, kept=1)
    assert heap(process, "moved") == blocks(200_000, 400)
    assert sum(site["peak_bytes"] for site in heap_sites(process, "trade")) <= 4 * 400 + 48


def test_sizes_past_4_gib(tmp_path):
    process = only_process(unchanged(tmp_path, [program("huge.c")]))
    assert heap(process, "one_huge") == blocks(1, (4 << 30) + 5)
    assert heap(process, "many_large") == blocks(9, 1 << 30, kept=5)
    assert process["totals"]["peak_bytes"] == 6 << 30


def test_the_tracers_own_calls_are_not_in_the_profile(tmp_path):
    process = only_process(unchanged(tmp_path, [program("simple.c")], env={"TRACELENS_CALLS": "identity,process"}))
    assert heap(process) == Heap(10, 320, 2, 64)
    assert process["calls"] == {"getpid": 3}
    assert stacks(process, "load", 2) == {("load", "main")}


def test_frames_have_module_file_and_line(tmp_path):
    lines = [line.strip() for line in (SOURCES / "simple.c").read_text().splitlines()]
    process = only_process(preload(tmp_path, [program("simple.c")]))
    (site,) = call_sites(process, "getpid", "ask_pid")
    assert "unfreed_bytes" not in site
    for frame, text in zip(site["stack"], ["for (int i = 0; i < 3; ++i) getpid();", "ask_pid();"]):
        assert (frame["module"], frame["line"]) == ("simple", lines.index(text) + 1)
        assert frame["file"].endswith("simple.c")
