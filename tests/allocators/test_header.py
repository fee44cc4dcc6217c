"""tracelens.h: pools, marks and snapshots."""
import errno
import json
import platform

import pytest

from support.allocators import PROGRAMS, figures_by_caller, jemalloc
from support.compiler import CC, CXX, compile_program
from support.figures import blocks, entries, heap, heap_sites, only_process, sound, unchanged
from support.product import BUILD, execute, functions, preload, report, run, tracelens

INCLUDE = f"-I{BUILD}/include"
CHUNK = 1 << 20
LENT = 1000 * 100 + 10 * 48 + 16
# Bytes that are unfreed and leaked.
VERDICTS = {"keeps": (100000, 0), "loses": (480, 480), "frees": (0, 0), "holds_through_live_block": (111, 0),
            "loses_through_lost_block": (238, 238), "loses_through_freed_block": (333, 333),
            "holds_through_chunk": (444, 0)}


def pools(scenario, *flags):
    return [compile_program(PROGRAMS / "pools.c", INCLUDE, *flags), scenario]


def marks(*flags, source="marks.c", **options):
    return compile_program(PROGRAMS / source, INCLUDE, *flags, **options)


def verdicts(process, callers):
    return {caller: (figures["unfreed_bytes"], figures["leaked_bytes"])
            for caller, figures in figures_by_caller(process, callers).items()}


@pytest.mark.parametrize("source", ["malloc", "mmap", "array", "pool"])
def test_blocks_have_their_own_stacks_and_verdict(tmp_path, source):
    process = only_process(unchanged(tmp_path, pools(f"from_{source}")))
    assert verdicts(process, VERDICTS) == VERDICTS
    (site,) = heap_sites(process, "keeps")
    assert (site["function"], functions(site)[:2]) == ("tracelens_pool_allocate", ["take", "keeps"])
    assert (heap(process, "frees"), site["peak_bytes"]) == (blocks(500, 20), 100000)
    chunks = {"malloc": CHUNK, "pool": 2 * CHUNK}.get(source, LENT)
    assert process["totals"]["unfreed_bytes"] == process["totals"]["peak_bytes"] == chunks + 111 + 222 + 333 + 444
    if source in ("malloc", "pool"):
        maker = "makes_chunk" if source == "malloc" else "makes_inner_chunk"
        assert verdicts(process, [maker]) == {maker: (CHUNK - LENT, 0)}


def test_a_chunk_from_a_linked_allocator(tmp_path):
    process = only_process(unchanged(tmp_path, pools("from_malloc", jemalloc(), "-lstdc++", "-lm")))
    assert verdicts(process, [*VERDICTS, "makes_chunk"]) == {**VERDICTS, "makes_chunk": (CHUNK - LENT, 0)}


def test_in_a_forked_child(tmp_path):
    _, child = sound(unchanged(tmp_path, pools("in_child")).report())["processes"]
    # It does not know which parts of the chunk its parent has handed out, so all the rest is a root.
    assert verdicts(child, VERDICTS) == VERDICTS


def test_holders(tmp_path):
    assert preload(tmp_path, pools("with_holders")).result.returncode == 0
    (process,) = report(tmp_path / "snapshot.json", "--by", "holders")["processes"]
    held = {holder["name"]: holder["retained_bytes"] for holder in process["holders"]}
    assert held["kept"] == pytest.approx(100111, abs=100)
    assert held["pool"] == pytest.approx(CHUNK - LENT + 444, abs=100)
    assert sum(held.values()) == process["totals"]["unfreed_bytes"]
    assert verdicts(process, VERDICTS) == VERDICTS


def test_release_and_the_peak(tmp_path):
    process = only_process(unchanged(tmp_path, pools("is_released")))
    assert (heap(process, "keeps"), heap(process, "loses")) == (blocks(1000, 100), blocks(20, 48))
    peaks = {functions(site)[1 if site["function"] != "calloc" else 0]: site["peak_bytes"]
             for site in heap_sites(process)}
    assert peaks == {"keeps": 100000, "loses": 0, "makes_chunk": CHUNK - 100000}
    assert (process["totals"]["unfreed_bytes"], process["totals"]["leaked_bytes"]) == (CHUNK, 0)


@pytest.mark.parametrize("scenario, expected", [
    ("chunk_is_freed", {"loses": (0, 0), "makes_chunk": (0, 0)}),
    ("is_lost", {"loses": (480, 480), "makes_chunk": (CHUNK - 480, CHUNK - 480)}),
    ("is_held_from_inside", {"is_held_from_inside": (2 * CHUNK, 0)}),
    ("on_threads", {"works": (0, 0)})])
def test_the_fate_of_chunks(tmp_path, scenario, expected):
    assert verdicts(only_process(unchanged(tmp_path, pools(scenario, "-fno-inline"))), expected) == expected


def test_empty_blocks_end_with_their_chunk(tmp_path):
    assert heap(only_process(unchanged(tmp_path, pools("has_empty_blocks"))), "takes_nothing") == blocks(4, 0, kept=1)


def test_sampling(tmp_path):
    process = only_process(run(tmp_path, pools("from_malloc"), "--sample", "512", env={"TRACELENS_SEED": "1"}))
    assert heap(process, "keeps").unfreed_bytes == pytest.approx(100000, rel=0.2)
    assert heap(process, "frees").unfreed_bytes == 0
    assert process["totals"]["unfreed_bytes"] == pytest.approx(CHUNK, rel=0.01)


def test_sampling_counts_a_byte_once_in_small_chunks(tmp_path):
    process = only_process(run(tmp_path, pools("from_small_chunks"), "--sample", "32KiB", env={"TRACELENS_SEED": "1"}))
    assert heap(process, "take").unfreed_bytes == pytest.approx(16 << 20, rel=0.15)
    assert process["totals"]["unfreed_bytes"] == pytest.approx(32 << 20, rel=0.1)


def test_misuse_does_no_harm_and_is_told(tmp_path):
    traced = unchanged(tmp_path, pools("is_misused"))
    figures = traced.report()
    told = [notice["text"] for notice in figures["notices"] if notice["code"] == "pool_misuse"]
    expected = ["free was given the wrong pool", "free was given a block that is not live",
                "allocate was given a block that overlaps", "allocate was given a null block",
                "allocate was given a null pool", "allocate was given a block that does not fit",
                "free was given a null block", "release was given a null pool"]
    assert len(told) == len(expected) and all(words in text for words, text in zip(expected, told)), told
    (process,) = figures["processes"]
    assert {functions(site)[0] for site in process["bad_frees"]} == {"frees_from_wrong_pool", "frees_twice"}
    # One was freed, and two were overlapped.
    assert (heap(process, "keeps").unfreed_blocks, heap(process, "overlaps").unfreed_blocks) == (997, 1)
    assert (process["totals"]["unfreed_bytes"], process["totals"]["leaked_bytes"]) == (CHUNK, 0)


def test_random_misuse_leaves_the_figures_whole(tmp_path):
    traced = preload(tmp_path, pools("at_random"))
    assert traced.result.returncode == 0, traced.result.stderr
    for path in tmp_path / "snapshot.json", traced.profile:
        (process,) = report(path)["processes"]
        assert heap(process).unfreed_bytes == process["totals"]["unfreed_bytes"] < 10000
        assert process["totals"]["leaked_bytes"] <= process["totals"]["unfreed_bytes"]
    assert (*heap(process)[2:], process["totals"]["leaked_bytes"]) == (2, 8000, 0)


STRICT = ["-O2", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Wcast-qual", "-Wundef", "-Werror"]


@pytest.mark.parametrize("compiler, flags", [
    (CC, ["-std=c99"]), (CC, ["-O0", "-no-pie", "-fno-pie"]), (["clang"], ["-std=c99", "-no-pie", "-fno-pie"]),
    (CXX, ["-Wold-style-cast", "-Wzero-as-null-pointer-constant", "-std=c++11"]),
    *[(CC, ["-no-pie", "-fno-pie", "-masm=intel"])] * (platform.machine() == "x86_64")], ids=str)
def test_marks_and_a_snapshot(tmp_path, compiler, flags):
    path = marks(*flags, source="marks.cpp" if compiler is CXX else "marks.c", compiler=compiler, defaults=STRICT)
    assert execute([path], cwd=tmp_path).stdout == "-1 0\n" and not list(tmp_path.iterdir())
    traced = preload(tmp_path, [path])
    assert traced.result.stdout == "0 0\n"
    (entry,) = entries(traced.profile)
    base = entry["marks"]["heap_bytes"][0]
    assert entry["marks"]["label"] == ["start", "<loaded>", "end"]
    assert entry["marks"]["heap_bytes"] == [base, base + 1000000, base]
    assert entry["start_ns"] <= entry["marks"]["time_ns"][0] < entry["marks"]["time_ns"][2] <= entry["end_ns"]
    assert [mark["label"] for mark in only_process(traced)["marks"]] == entry["marks"]["label"]
    snapshot = report(tmp_path / "snapshot.json")
    assert snapshot["snapshot"] and snapshot["processes"][0]["totals"]["unfreed_bytes"] == base + 1000000
    assert sorted(path.name for path in tmp_path.iterdir()) == ["profile.json", "snapshot.json"]


@pytest.mark.parametrize("flag", ["-static", "-DTRACELENS_DISABLE"])
def test_where_it_does_nothing(tmp_path, flag):
    assert preload(tmp_path, [marks(flag)]).result.stdout == "-1 0\n"


@pytest.mark.parametrize("path, error", [("no/such/folder", errno.ENOENT), (".", errno.EISDIR),
                                         ("/dev/full", errno.ENOSPC), ("", errno.ENOENT)])
def test_a_snapshot_that_cannot_be_written(tmp_path, path, error):
    traced = preload(tmp_path, [marks(), path])
    assert traced.result.stdout == f"-1 {error}\n"
    assert [path.name for path in tmp_path.iterdir()] == ["profile.json"]
    only_process(traced)


def test_marks_in_perfetto(tmp_path):
    profile = preload(tmp_path, [marks()]).profile
    trace = json.loads(tracelens("export", profile, "--format", "perfetto", "-o", "-").stdout)
    assert [event["name"] for event in trace["traceEvents"] if event["ph"] == "i"] == ["start", "<loaded>", "end"]


def test_marks_are_bounded(tmp_path):
    traced = preload(tmp_path, [marks(), "/dev/null", 10000])
    labels = entries(traced.profile)[0]["marks"]["label"]
    assert (len(labels), labels[0], labels[-1]) == (4096, "start", "end")
    assert "marks" in json.dumps(traced.report()["warnings"])
