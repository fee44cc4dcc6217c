import json
import re

import pytest

from support.product import functions
from viewer.profiles import Builder, frame, small_service, text


@pytest.fixture
def diff(tmp_path):
    return lambda old, new, *options: text("diff", old.save(tmp_path / "old"), new.save(tmp_path / "new"), *options)


def changes(output, figure):
    return [(functions(site)[0], site["delta"][figure]) for site in json.loads(output)["sites"]]


def test_a_profile_does_not_differ_from_itself(diff):
    assert "No site changed" in diff(small_service(), small_service())


def test_snapshots_are_ranked_by_what_they_hold(diff):
    old = Builder(snapshot=True).process().allocate(["main", "store"], 1, 10, unfreed=1)
    old.allocate(["main", "queue"], 50, 10, unfreed=50).allocate(["main", "steady"], 9, 999, unfreed=9)
    new = Builder(snapshot=True).process().allocate(["main", "store"], 101, 10, unfreed=101)
    new.allocate(["main", "log"], 1, 10, unfreed=1).allocate(["main", "steady"], 9, 999, unfreed=9)
    assert changes(diff(old, new, "--json"), "unfreed_bytes") == [("store", 1000), ("queue", -500), ("log", 10)]
    assert json.loads(diff(old, new, "--json"))["totals"]["delta"]["unfreed_bytes"] == 510
    assert re.search(r"\+1000 B +store(.*\n)+ +-500 B +gone +queue(.*\n)+ +\+10 B +new +log", diff(old, new))


def test_growth_outside_the_heap_shows(diff):
    new = Builder().process()
    new.row("mapping_sites", "mmap", ["main", "arena"], count=1, anonymous_bytes=4096)
    assert re.search(r"\+4.00 KiB +new +arena", diff(Builder().process(), new))


def test_lines_paths_and_addresses_may_move(diff):
    old = Builder().process(1).allocate([frame("main", "/a/app1", "/a/x.c", 1), "0x7f10", "f"], 1, 8)
    new = Builder().process(2).allocate([frame("main", "/b/app2", "/b/x.c", 9), "0x7e20", "f"], 3, 8)
    assert changes(diff(old, new, "--json"), "count") == [("f", 2)]


def test_offsets_count_within_one_build_only(diff):
    def stripped(counts):
        builder = Builder().process()
        for offset, count in counts.items():
            builder.allocate(["main", f"app+{offset:#x}"], count, 8)
        return builder

    old = stripped({0x10: 1, 0x20: 1})
    assert changes(diff(old, stripped({0x10: 1, 0x20: 5}), "--json"), "count") == [("app+0x20", 4)]
    assert changes(diff(old, stripped({0x18: 1, 0x28: 1}), "--json"), "count") == []


def test_leaks_are_compared_only_if_both_know_them(diff):
    old = Builder().process(leaks=None).allocate(["main"], 1, 8, unfreed=1)
    new = Builder().process().allocate(["main"], 1, 8, unfreed=1, leaked=1)
    assert "leaked" not in diff(old, new, "--json") + diff(old, new).lower()
    assert changes(diff(Builder().process(), new, "--json"), "leaked_bytes") == [("main", 8)]


def test_page_is_written(diff, tmp_path):
    assert "these are estimates" in diff(small_service(sample_bytes=64), small_service(), "-o", tmp_path / "diff.html")
    assert (tmp_path / "diff.html").read_text().lower().startswith("<!doctype html")
