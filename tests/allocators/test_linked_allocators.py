"""An allocator that is linked into a module gives the figures that glibc's gives."""
import functools
import itertools
import shutil
import tempfile

import pytest

from support.allocators import HIDDEN, PROGRAMS, STANDARD, archive, figures_by_caller, jemalloc, rust_workload, workload
from support.figures import blocks, entries, heap, heap_sites, only_process, sound, stacks, unchanged
from support.product import execute, preload, run, tracelens
from support.zoo import program

CALLERS = {
    "workload.c": "churns keeps loses loses_tiny_blocks keeps_list loses_list loses_through_freed_block grows aligns "
                  "fails works_on_thread hands_over".split(),
    "workload.cpp": "churns keeps loses loses_cycle aligns".split(),
    "workload.rs": "churns keeps loses aligns".split(),
}
LIBRARIES = ["-lstdc++", "-lm"]
WAYS = ["exported", "hidden", "prefixed", "in a library"]


def command_for(source, way):
    is_plugin = way == "in a library"
    if source == "workload.rs":
        if way == "glibc":
            return rust_workload()
        prefix = "_rjem_" if way in ("prefixed", "in a library") else ""
        # Before libc, or that would provide malloc.
        links = ["-Wl,--whole-archive", jemalloc(prefix), "-Wl,--no-whole-archive", *LIBRARIES, "-lc"]
        links += [] if way == "exported" else [HIDDEN]
        return rust_workload("--cfg=jemalloc", *["--cfg=prefixed"] * bool(prefix), links=links, plugin=is_plugin)
    if way == "glibc":
        return workload(source)
    if way == "prefixed":
        return workload(source, *[f"-D{name}=je_{name}" for name in STANDARD if source.endswith(".c")],
                        jemalloc("je_"), *LIBRARIES)
    return workload(source, jemalloc(), *LIBRARIES, *[HIDDEN] * (way != "exported"), plugin=is_plugin)


@functools.cache
def with_glibc(source):
    with tempfile.TemporaryDirectory() as folder:
        return only_process(unchanged(folder, command_for(source, "glibc")))


def check_like_glibc(folder, source, command):
    # Debian's jemalloc has more thread-local storage than dlopen allows by default.
    traced = unchanged(folder, command, env={"GLIBC_TUNABLES": "glibc.rtld.optional_static_tls=8192"})
    process = only_process(traced)
    expected = figures_by_caller(with_glibc(source), CALLERS[source])
    assert all(figures["count"] > 0 for figures in expected.values())
    assert expected["loses"]["leaked_blocks"] == expected["loses"]["count"] and expected["keeps"]["leaked_blocks"] == 0
    assert figures_by_caller(process, CALLERS[source]) == expected
    assert process["totals"]["leaked_bytes"] == with_glibc(source)["totals"]["leaked_bytes"]
    assert not any("libtrace" in frame["module"] for site in heap_sites(process) for frame in site["stack"])
    assert tracelens("check", traced.profile).returncode == 1
    return traced


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("source", CALLERS)
def test_jemalloc(tmp_path, source, way):
    traced = check_like_glibc(tmp_path, source, command_for(source, way))
    (entry,) = entries(traced.profile)
    assert not entry.get("mapping_sites") or source == "workload.rs"


@pytest.mark.parametrize("flags", [[], [HIDDEN]], ids=["exported", "hidden"])
@pytest.mark.parametrize("source", ["workload.c", "workload.cpp"])
def test_tcmalloc(tmp_path, source, flags):
    check_like_glibc(tmp_path, source, workload(source, archive("libtcmalloc_minimal.a"), *LIBRARIES, *flags))


def test_tcmalloc_with_its_profiler(tmp_path):
    """It reads /proc/self/maps and the bounds of its own sections, as a check of the program's code might."""
    command = workload("workload.c", archive("libtcmalloc.a"), "-lunwind", *LIBRARIES)
    check_like_glibc(tmp_path, "workload.c", command)


def test_every_function_of_tcmalloc(tmp_path):
    path = program("allocator_api.c", "-Wno-unused-result", archive("libtcmalloc_minimal.a"), *LIBRARIES, HIDDEN)
    check_every_function(unchanged(tmp_path, [path]), 17)


def test_every_function_of_a_mimalloc_that_is_not_the_programs_malloc(tmp_path):
    """Debian has no static mimalloc, but a shared one that comes after libc is patched in the same way."""
    path = program("allocator_api.c", "-DMIMALLOC", "-Dmalloc=mi_malloc", "-Dfree=mi_free",
                   "-w", "-lc", "-lmimalloc")
    check_every_function(unchanged(tmp_path, [path]), 70)


def check_every_function(traced, at_least):
    process = only_process(traced)
    callers = traced.result.stdout.split()
    assert len(callers) >= at_least
    assert {caller: heap(process, caller) for caller in callers} == dict.fromkeys(callers, blocks(3, 96, kept=1))
    assert process["totals"]["leaked_bytes"] == 0


@pytest.mark.parametrize("way", ["exported", "stripped", "hidden", "in a library"])
def test_a_programs_own_malloc(tmp_path, way):
    flags = {"exported": [], "stripped": ["-s", "-rdynamic"]}.get(way, [f"-Wl,--version-script={PROGRAMS}/hide.map"])
    command = workload("workload.c", "-xc", PROGRAMS / "own_malloc.h", *flags, plugin=way == "in a library")
    if way != "stripped":
        check_like_glibc(tmp_path, "workload.c", command)
        return
    callers = [caller for caller in CALLERS["workload.c"] if caller != "loses_through_freed_block"]
    process = only_process(unchanged(tmp_path, command))
    assert figures_by_caller(process, callers) == figures_by_caller(with_glibc("workload.c"), callers)


def test_the_first_allocation_of_all_is_seen(tmp_path):
    """The C++ library's constructor runs before ours."""
    process = only_process(unchanged(tmp_path, command_for("workload.cpp", "exported")))
    fields = "unfreed_blocks", "unfreed_bytes", "leaked_blocks"
    expected = with_glibc("workload.cpp")["totals"]
    assert [process["totals"][name] for name in fields] == [expected[name] for name in fields]


def test_stacks_and_resident_memory(tmp_path):
    traced = preload(tmp_path, command_for("workload.c", "hidden"), env={"TRACELENS_UNWINDER": "verify"})
    figures = traced.report()
    (verdict,) = figures["warnings"]
    assert verdict.startswith("verified")
    assert stacks(figures["processes"][0], "make_list", 2) == {("make_list", "keeps_list"), ("make_list", "loses_list")}
    rss = entries(traced.profile)[0]["rss"]
    assert 3 << 20 <= rss["live_heap_bytes"] < 4 << 20
    # Its records and free space, which would otherwise be anonymous memory.
    assert rss["retained_bytes"] > 500_000 and rss["anonymous_bytes"] < 1 << 20


@pytest.mark.parametrize("allocator", ["jemalloc", "tcmalloc"])
def test_the_new_handler_runs_as_it_does_untraced(tmp_path, allocator):
    library = jemalloc() if allocator == "jemalloc" else archive("libtcmalloc_minimal.a")
    process = only_process(unchanged(tmp_path, [program("operators.cpp", library, "-lm"), "fail-first"]))
    assert heap(process, "in_new_handler") == blocks(1, 77, kept=1)
    assert heap(process, "new_array_aligned_nothrow") == blocks(3, 192, kept=1)


def test_a_stripped_program_with_a_debug_file(tmp_path):
    path = shutil.copy(command_for("workload.c", "hidden")[0], tmp_path)
    execute(["objcopy", "--only-keep-debug", path, "workload.debug"], cwd=tmp_path, check=True)
    execute(["objcopy", "--strip-all", "--add-gnu-debuglink=workload.debug", path], cwd=tmp_path, check=True)
    check_like_glibc(tmp_path, "workload.c", [path])


def test_a_program_at_a_fixed_address(tmp_path):
    command = workload("workload.c", "-no-pie", "-fno-pie", archive("libjemalloc.a"), *LIBRARIES)
    check_like_glibc(tmp_path, "workload.c", command)


def test_sampling(tmp_path):
    traced = run(tmp_path, command_for("workload.c", "prefixed"), "--sample", "4KiB", env={"TRACELENS_SEED": "1"})
    churn = heap(only_process(traced), "churns")
    assert churn.bytes == pytest.approx(heap(with_glibc("workload.c"), "churns").bytes, rel=0.05)
    assert churn.unfreed_blocks == 0


@pytest.mark.parametrize("flags", [[], [HIDDEN]], ids=["exported", "hidden"])
def test_a_forked_child(tmp_path, flags):
    _, child = sound(unchanged(tmp_path, workload("forks.c", jemalloc(), *LIBRARIES, *flags)).report())["processes"]
    figures = figures_by_caller(child, ["keeps", "loses"])
    assert [(each["unfreed_bytes"], each["leaked_bytes"]) for each in figures.values()] == [(100, 0), (200, 200)]


@pytest.fixture(params=itertools.product(["shared", "hidden"], ["by_name", "by_number"]), ids="-".join)
def controls(request):
    way, naming = request.param
    return [*workload("controls.c", *(["-ljemalloc"] if way == "shared" else [jemalloc(), *LIBRARIES, HIDDEN])), naming]


@pytest.mark.parametrize("command, status", [("purge", 0), ("reset", 2), ("destroy", 2)])
def test_the_blocks_of_a_discarded_arena_are_not_called_leaked(tmp_path, controls, command, status):
    traced = unchanged(tmp_path, [*controls, command])
    assert traced.result.returncode == 0
    assert tracelens("check", traced.profile, "--max-leaked", "0").returncode == status


@pytest.mark.parametrize("size", [40, 50000])
def test_each_block_of_a_batch_counts_once(tmp_path, controls, size):
    process = only_process(unchanged(tmp_path, [*controls, "batch", str(size)]))
    assert heap(process, "control") == blocks(100, size, kept=40)
    assert process["totals"]["leaked_bytes"] == 10 * size
