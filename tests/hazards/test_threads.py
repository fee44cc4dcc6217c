"""Many threads, small stacks, and the last moments of a thread."""
from support.figures import blocks, entries, heap, only_process, stacks, unchanged
from support.zoo import program


def test_twenty_thousand_short_threads_reuse_their_rings(tmp_path):
    traced = unchanged(tmp_path, [program("many_threads.c"), tmp_path / "shared-kib"])
    process = only_process(traced)
    assert heap(process, "in_thread") == blocks(40_000, 10, kept=20_000)
    assert heap(process, "held_by_thread") == blocks(20_000, 20)
    assert heap(process, "in_tls_destructor") == blocks(20_000, 30)
    assert stacks(process, "in_thread", 2) == {("in_thread", "run")}
    # One page for each thread would be 80,000.
    assert int((tmp_path / "shared-kib").read_text()) < 40_000
    tids = [thread["tid"] for thread in entries(traced.profile)[0]["threads"]]
    assert (len(tids), tids.count(0)) == (1001, 1)


def test_two_thousand_threads_at_once_on_the_smallest_stacks(tmp_path):
    process = only_process(unchanged(tmp_path, [program("crowd.c", "-Wl,-z,now"), 2000]))
    assert heap(process, "in_thread") == blocks(6000, 10, kept=2000)
    assert stacks(process, "in_thread", 3) == {("in_thread", "near_the_end", "run")}


def test_threads_have_their_names(tmp_path):
    traced = unchanged(tmp_path, [program("crowd.c", "-Wl,-z,now"), 3])
    threads = entries(traced.profile)[0]["threads"]
    assert [thread["name"] for thread in threads] == ["crowd", "worker", "worker", "worker"]
    assert len({thread["tid"] for thread in threads}) == 4
