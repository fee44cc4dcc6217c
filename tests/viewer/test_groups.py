"""Sites are grouped by the line that leads them, past the allocator's wrappers."""
import json
import random
import re
from collections import Counter
from pathlib import Path

import pytest

from support.compiler import compile_program
from support.product import report, run
from viewer.profiles import RUNTIME, Builder, frame, refusal, text

SOURCE = Path(__file__).with_name("programs") / "churn.c"
LINES = {line.rpartition("// ")[2]: number for number, line in enumerate(SOURCE.read_text().splitlines(), 1)}


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    return run(tmp_path_factory.mktemp("groups"), [compile_program(SOURCE, "-O0")])


def groups(profile, *options):
    return report(profile, *options)["processes"][0]["groups"]


def by_line(profile, *options):
    return {group["line"]: group for group in groups(profile, *options)}


def at(function, line, file="/src/app.c"):
    return frame(function, file=file, line=line)


def test_a_line_with_many_stacks_comes_first(traced):
    first = groups(traced.profile)[0]
    assert (first["function"], first["module"], first["line"]) == ("leaf", "churn", LINES["leaf"])
    assert (first["stacks"], first["count"], first["peak_bytes"]) == (1024, 1024, 1_024_000)
    place = f"leaf churn.c:{LINES['leaf']}"
    assert re.search(rf"Held at the peak.*\n\n +1000 KiB +9\d% +{place}", text("report", traced.profile))
    assert re.search(rf"most at the peak: 1000 KiB \(9\d%\) from {place}", traced.result.stderr)
    assert re.search(rf"FAIL.*\n\n +1000 KiB +9\d% +{place}",
                     text("check", traced.profile, "--max-peak", "1K", status=1))
    verdict = json.loads(text("check", traced.profile, "--max-peak", "1K", "--json", status=1))
    assert verdict["processes"][0]["limits"][0]["groups"][0]["stacks"] == 1024


def test_sites_stay_one_for_each_stack(traced):
    sites = [traced.report("--group", kind)["processes"][0]["sites"] for kind in ("line", "function", "stack")]
    assert sites[0] == sites[1] == sites[2]
    assert "leaf" not in text("report", traced.profile, "--group", "stack", "--top", "3")


def test_a_group_names_its_heaviest_callers(traced):
    callers = by_line(traced.profile)[LINES["remember"]]["callers"]
    shares = [(caller["function"], caller["peak_bytes"]) for caller in callers]
    assert shares == [("on_request", 30000), ("on_timer", 10000)]
    output = text("report", traced.profile, "--by", "peak")
    assert re.search(r"75% +on_request churn.c:\d+ ← main churn.c:\d+\n +25% +on_timer", output)
    assert re.search(rf"from +descend churn.c:{LINES['bottom']}\n +50% +descend.*\n +50% +descend", output)


def test_grouping_by_function_joins_its_lines(traced):
    assert [by_line(traced.profile)[LINES[name]]["bytes"] for name in ("first", "second")] == [700, 800]
    [group] = [each for each in groups(traced.profile, "--group", "function") if each["function"] == "two_lines"]
    assert (group["bytes"], group["stacks"], group["line"]) == (1500, 2, 0)


def test_wrappers_with_source_are_led_past(traced):
    lines = by_line(traced.profile)
    assert [lines[LINES[name]]["bytes"] for name in ("known", "likely", "refill")] == [2001, 2002, 2003]
    lines = by_line(traced.profile, "--wrapper", "^get_buffer$", "--wrapper", "^remember$")
    assert [lines[LINES[name]]["bytes"] for name in ("named", "request", "timer")] == [2003, 30000, 10000]


WRAPPERS = ["xmalloc", "xstrdup", "zmalloc", "ztrycalloc_usable", "palloc0", "repalloc", "MemoryContextAllocZero",
            "sqlite3Malloc", "g_malloc0_n", "CRYPTO_zalloc", "xmalloc.part.0", "my_malloc", "Arena::allocate(int)",
            "<app::Counting as core::alloc::global::GlobalAlloc>::alloc", "operator new(unsigned long)"]
OTHERS = ["test_malloc", "leak_with_calloc", "grow_by_realloc", "allocate", "malloc_stress", "deduplicate",
          "parse(std::allocator<char>)", "Table<malloc_policy>::insert()", "reallocate_rows"]


def test_which_names_are_wrappers(tmp_path):
    builder = Builder().process()
    for line, name in enumerate(WRAPPERS + OTHERS, 1):
        builder.allocate([at("main", line), at(name, 1)], 1, 8, peak=1)
    leads = Counter(group["function"] for group in groups(builder.save(tmp_path / "p")))
    assert leads == {"main": len(WRAPPERS), **dict.fromkeys(OTHERS, 1)}


def test_rusts_start_up_frames_are_dropped(tmp_path):
    start_up = [frame("std::rt::lang_start" + end, origin=RUNTIME) for end in ("_internal", "::{{closure}}")]
    builder = Builder().process().allocate(["main", *start_up, at("app::main", 3), at("app::load", 9)], 1, 8, peak=1)
    output = text("report", builder.save(tmp_path / "p"), "--by", "peak")
    assert re.search(r"from +app::main app.c:3\n +1 allocation", output)


def test_a_run_of_the_standard_library_takes_one_line(tmp_path):
    library = [frame(name, origin=RUNTIME) for name in ("core::iter::collect", "core::iter::fold", "core::iter::map")]
    builder = Builder().process().allocate([at("app::load", 3), *library, at("app::parse", 9)], 1, 8, peak=1)
    output = text("report", builder.save(tmp_path / "p"), "--by", "peak")
    assert re.search(r"from +core::iter::map and 2 more of the standard library\n +app::load", output)


def test_the_summary_names_the_root_of_a_lost_structure(tmp_path):
    (tmp_path / "lose.c").write_text("""#include <stdlib.h>
        static void* page(void) { return calloc(1, 1000); }
        int main(void) { *(void**)malloc(24) = page(); return 0; }""")
    traced = run(tmp_path, [compile_program(tmp_path / "lose.c", "-O0")])
    assert "largest leak: 1.00 KiB (100%) from main lose.c:3" in traced.result.stderr


def test_the_summary_counts_a_structure_from_one_line_once(tmp_path):
    (tmp_path / "lose.c").write_text("""#include <stdlib.h>
        int main(void) { void** root = malloc(24); *root = calloc(1, 1000); root = 0; return 0; }""")
    traced = run(tmp_path, [compile_program(tmp_path / "lose.c", "-O0")])
    assert "largest leak: 1.00 KiB (100%) from main lose.c:2" in traced.result.stderr


def test_a_groups_peak_is_that_of_one_process(tmp_path):
    builder = Builder()
    for pid, caller in ((1, "left"), (2, "right")):
        builder.process(pid).allocate([at(caller, 1), at("fill", 2)], 1, 100 * pid, peak=1)
    assert re.search(r" 200 B +100% +fill", text("report", builder.save(tmp_path / "p"), "--by", "peak"))


@pytest.mark.parametrize("seed", range(3))
def test_groups_add_up_their_sites(tmp_path, seed):
    generator = random.Random(seed)
    builder = Builder().process()
    expected = Counter()
    for _ in range(200):
        stack = [(generator.choice(["a", "b", "c", "xmalloc"]), generator.randint(1, 3)) for _ in range(4)]
        stack.insert(0, ("main", 1))
        size = generator.randint(1, 1000)
        builder.allocate([at(*place) for place in stack], 1, size)
        names = [name for name, _ in stack] + ["xmalloc"]
        expected[stack[names.index("xmalloc") - 1]] += size
    found = groups(builder.save(tmp_path / "p"), "--by", "bytes")
    assert {(group["function"], group["line"]): group["bytes"] for group in found} == expected


def test_a_diff_names_the_line_and_the_caller_that_grew(tmp_path):
    def snapshot(name, requests):
        builder = Builder(snapshot=True).process().allocate([at("timer", 20), at("add", 5)], 900, 10, unfreed=900)
        builder.allocate([at("timer", 20), at("add", 6)], 7, 10, unfreed=7)
        for number in range(4):
            builder.allocate([at(f"route{number}", 1), at("request", 30), at("add", 5)], requests, 10, unfreed=requests)
        return builder.save(tmp_path / name)

    old, new = snapshot("old", 1), snapshot("new", 11)
    output = text("diff", old, new)
    assert re.search(r"\+400 B +add app.c:5 .*\n.*\n +from +request app.c:30\n +25% +route", output)
    assert "timer" not in output
    changes = json.loads(text("diff", old, new, "--json"))
    assert [(group["line"], group["delta"]["unfreed_bytes"]) for group in changes["groups"]] == [(5, 400)]
    assert [site["delta"]["unfreed_bytes"] for site in changes["sites"]] == [100] * 4


def test_a_line_that_moved_is_still_one_group(tmp_path):
    old = Builder().process().allocate([at("main", 1), at("add", 5)], 1, 10, peak=1).save(tmp_path / "old")
    new = Builder().process().allocate([at("main", 1), at("add", 8)], 3, 10, peak=3).save(tmp_path / "new")
    changes = json.loads(text("diff", old, new, "--json"))["groups"]
    assert [(group["line"], group["delta"]["peak_bytes"]) for group in changes] == [(8, 20)]


def test_a_lost_structure_is_ranked_with_what_it_holds(tmp_path):
    builder = Builder().process().leak([at("head", 1)], 24).leak([at("node", 2)], 100, 50).leak([at("text", 3)], 1000)
    builder.leak([at("ring", 4)], 10, 2).leak([at("common", 5)], 7)
    builder.held(1, [0, 1], 50, 100).held(3, [3], 1, 10).held(3, [3], 1, 10, "cycle_leaks").held(4, [1, 2], 1, 7)
    path = builder.save(tmp_path / "p")
    found = [(group["function"], group["held_leaked_bytes"], group["lost_cycles"])
             for group in groups(path, "--by", "leaked")]
    assert found[:3] == [("head", 5000, 0), ("text", 0, 0), ("ring", 0, 1)]
    for output in text("report", path), text("check", path, status=1):
        assert re.search(r"24 B .*head(.*\n){3} +holds +4.88 KiB in 50 more blocks", output)
        assert "1 lost cycle" in output


@pytest.mark.parametrize("options, cause", [(["--group", "file"], "--group: 'file'"),
                                            (["--wrapper", "("], "--wrapper: "),
                                            (["--source-dir", "/no/such"], "--source-dir: '/no/such'")])
def test_a_bad_option_is_named(traced, options, cause):
    assert cause in refusal("report", traced.profile, *options)


def test_a_program_is_named_as_it_was_started(tmp_path):
    (tmp_path / "alias").symlink_to(compile_program(SOURCE, "-O0", "-s"))
    profile = run(tmp_path, ["./alias"]).profile
    first = groups(profile)[0]
    assert first["module"] == "alias" and first["function"].startswith("alias+0x")
    assert "churn+0x" not in text("report", profile)


def test_a_suppression_still_names_the_file_behind_a_link(tmp_path):
    (tmp_path / "alias").symlink_to(compile_program(SOURCE.with_name("shop.cpp")))
    profile = run(tmp_path, ["./alias", "10"]).profile
    (tmp_path / "rules").write_text("leak:/shop$\n")
    text("check", profile, status=1)
    assert "Suppressed" in text("check", profile, "--suppress", tmp_path / "rules")
