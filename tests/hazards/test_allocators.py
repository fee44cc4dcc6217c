"""operator new, under the C++ library and under allocators that replace it."""
import pytest

from support.figures import NOTHING, blocks, heap, heap_sites, only_process, sound, stacks, unchanged
from support.product import LIBRARY, execute, functions, preload, run
from support.zoo import program

OPERATORS = [f"new_{form}" for form in ("plain", "array", "nothrow", "array_nothrow", "aligned", "array_aligned",
                                        "aligned_nothrow", "array_aligned_nothrow")]
ALLOCATORS = ["libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so"]


def check_operators(process, function_of):
    for caller in OPERATORS:
        assert heap(process, caller) == blocks(3, 192, kept=1), caller
        assert stacks(process, caller, 2) == {(caller, "main")}
        for site in heap_sites(process, caller):
            assert site["function"] == function_of(caller)
            assert not any("libtrace" in frame["module"] for frame in site["stack"]), functions(site)
    assert heap(process, "with_malloc") == blocks(5, 40, kept=1)


@pytest.mark.portable
def test_every_operator_new(tmp_path):
    traced = unchanged(tmp_path, [program("operators.cpp"), "fail-first"])
    assert traced.result.stdout == "bad_alloc\n"
    process = only_process(traced)
    check_operators(process, lambda caller: "aligned_alloc" if "aligned" in caller else "malloc")
    assert heap(process, "in_new_handler") == blocks(1, 77, kept=1)


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_a_linked_allocator(tmp_path, allocator):
    traced = unchanged(tmp_path, [program("operators.cpp", f"-l:{allocator}")])
    check_operators(only_process(traced), lambda caller: "operator new")


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_an_allocator_preloaded_after_us(tmp_path, allocator):
    traced = preload(tmp_path, [program("operators.cpp")], env={"LD_PRELOAD": f"{LIBRARY}:{allocator}"})
    assert (traced.result.returncode, traced.result.stderr) == (0, "")
    check_operators(only_process(traced), lambda caller: "operator new")


def test_run_keeps_the_users_own_preload(tmp_path):
    traced = run(tmp_path, [program("operators.cpp")], env={"LD_PRELOAD": ALLOCATORS[0]})
    check_operators(only_process(traced), lambda caller: "operator new")


@pytest.mark.parametrize("allocator", ALLOCATORS[:2])
def test_bad_alloc_thrown_by_the_allocators_operator_new(tmp_path, allocator):
    command = [program("operators.cpp", f"-l:{allocator}"), "fail-first"]
    traced = preload(tmp_path, command)
    assert (traced.result.returncode, traced.result.stdout) == (0, execute(command).stdout)
    process = only_process(traced)
    check_operators(process, lambda caller: "operator new")
    assert heap(process, "in_new_handler") == blocks(1, 77, kept=1)


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_c_functions_of_a_linked_allocator(tmp_path, allocator):
    traced = unchanged(tmp_path, [program("handover.c", f"-l:{allocator}")])
    (process,) = sound(traced.report())["processes"]
    assert heap(process, "fresh") == blocks(400_001, 48, kept=1)
    assert heap(process, "moved") == blocks(200_000, 400)


def test_the_allocators_own_functions(tmp_path):
    """A block that one family allocates and the other frees must be neither a phantom nor an unmatched free."""
    process = only_process(unchanged(tmp_path, [program("jemalloc_api.c", "-ljemalloc")]))
    assert heap(process, "freed_by_sdallocx") == blocks(1, 100)
    assert heap(process, "freed_by_dallocx") == blocks(1, 200)
    assert heap(process, "from_mallocx") in (NOTHING, blocks(1, 300))
    assert heap(process, "moved_by_rallocx").unfreed_blocks == 0


@pytest.mark.parametrize("flags, callers", [(["-DMIMALLOC", "-lmimalloc"], 75), (["-ltcmalloc_minimal"], 17)],
                         ids=["mimalloc", "tcmalloc"])
def test_every_public_function(tmp_path, flags, callers):
    traced = unchanged(tmp_path, [program("allocator_api.c", "-Wno-unused-result", *flags)])
    process = only_process(traced)
    assert {caller: heap(process, caller) for caller in traced.result.stdout.split()} == \
        dict.fromkeys(traced.result.stdout.split(), blocks(3, 96, kept=1))
    assert len(traced.result.stdout.split()) == callers
    assert process["totals"]["leaked_bytes"] == 0


def test_functions_built_on_realloc_and_free_reach_the_programs_own(tmp_path):
    assert unchanged(tmp_path, [program("own_realloc.c")]).result.stdout == "2 2\n"
