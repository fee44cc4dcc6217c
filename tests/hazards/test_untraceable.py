"""A program that cannot be traced still runs, and the profile says why it is empty."""
import pytest

from support.figures import blocks, entries, final_report, heap, heap_sites, process_with, unchanged
from support.product import preload, run
from support.zoo import program

KINDS = {"static": (["simple.c", "-static"], "static"), "static-pie": (["simple.c", "-static-pie"], "static"),
         "own-allocator": (["own_allocator.c"], "alloc")}


def check_explained(traced, path, word):
    (entry,) = [entry for entry in entries(traced.profile) if entry["command"][:1] == [str(path)]]
    assert word in entry["untraced"]
    assert any(word in warning for warning in traced.report()["warnings"])


@pytest.mark.parametrize("kind", KINDS)
def test_under_run(tmp_path, kind):
    recipe, word = KINDS[kind]
    traced = run(tmp_path, [program(*recipe)])
    assert traced.result.returncode == 0 and traced.result.stdout
    assert word in traced.result.stderr
    check_explained(traced, program(*recipe), word)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("script", ['"$0"; true', 'exec "$0"'], ids=["child", "exec"])
def test_as_a_descendant(tmp_path, kind, script):
    recipe, word = KINDS[kind]
    traced = preload(tmp_path, ["sh", "-c", script, program(*recipe)])
    assert traced.result.returncode == 0 and traced.result.stdout
    final_report(traced.profile)
    check_explained(traced, program(*recipe), word)


def test_a_traceable_child_of_a_static_program(tmp_path):
    traced = run(tmp_path, [program("spawn.c", "-static"), "posix_spawn", program("simple.c")])
    assert traced.result.returncode == 0
    assert heap(traced.report()["processes"][-1]) == blocks(10, 32, kept=2)


@pytest.mark.parametrize("prefix", [[], ["sh", "-c", '"$0"; exit']], ids=["first", "descendant"])
@pytest.mark.parametrize("compiler, sanitizer", [("gcc", "address"), ("clang", "address"), ("gcc", "leak"),
                                                 ("gcc", "thread")])
def test_a_sanitized_program_runs(tmp_path, compiler, sanitizer, prefix):
    sanitized = program("simple.c", f"-fsanitize={sanitizer}", compiler=[compiler])
    traced = run(tmp_path, [*prefix, sanitized],
                 env={"ASAN_OPTIONS": "detect_leaks=0", "LSAN_OPTIONS": "detect_leaks=0"})
    assert (traced.result.returncode, traced.result.stdout) == (0, "simple\n"), traced.result.stderr
    process = traced.report()["processes"][-1]
    if heap_sites(process):
        assert heap(process, "load") == blocks(10, 32, kept=2)
    else:
        assert entries(traced.profile)[-1]["untraced"]


def test_valgrind_reports_what_it_would_have(tmp_path):
    command = ["valgrind", "--leak-check=full", "--error-exitcode=7", program("simple.c")]
    traced = run(tmp_path, command)
    assert (traced.result.returncode, traced.result.stdout) == (7, "simple\n")
    assert "Warning" not in traced.result.stderr and "definitely lost: 64 bytes in 2 blocks" in traced.result.stderr
    assert "valgrind" in entries(traced.profile)[-1]["untraced"]


def test_a_tool_of_valgrind_that_leaves_the_heap_alone_is_traced(tmp_path):
    traced = unchanged(tmp_path, ["valgrind", "-q", "--tool=none", program("simple.c")])
    assert heap(process_with(final_report(traced.profile), "load")) == blocks(10, 32, kept=2)
