"""Two snapshots of a program whose heap, mappings and threads all grow, in diff, check and the exports."""
import json
import re
from pathlib import Path

import pytest

from support.running import running
from support.compiler import compile_program
from support.product import functions, report
from viewer.profiles import refusal, text

MIB = 1 << 20


@pytest.fixture(scope="module")
def snapshots(tmp_path_factory):
    folder = tmp_path_factory.mktemp("growth")
    with running(folder, compile_program(Path(__file__).with_name("programs") / "workers.c")) as process:
        process.step()
        before = process.snapshot(folder / "before.json")
        process.step()
        process.step()
        return before, process.snapshot(folder / "after.json")


def test_thread_stacks_are_listed_by_their_creator(snapshots):
    [stacks] = report(snapshots[1])["processes"][0]["thread_stacks"]
    assert "pthread_create" in stacks["function"] and functions(stacks)[:2] == ["add_workers", "main"]
    assert stacks["count"] == 12
    assert stacks["mapped_bytes"] == pytest.approx(18 * MIB, rel=0.01)
    assert stacks["resident_bytes"] == pytest.approx(12 * MIB, rel=0.05)


def test_a_diff_shows_everything_that_grew(snapshots):
    changes = json.loads(text("diff", *snapshots, "--json"))
    totals, rss = changes["totals"]["delta"], changes["rss"]["delta"]
    assert (totals["thread_stacks"], totals["mapped_bytes"]) == (8, 4 * MIB)
    assert rss["live_heap_bytes"] == pytest.approx(6_000_000, rel=0.02)
    assert rss["anonymous_bytes"] == pytest.approx(12 * MIB, rel=0.05)
    assert changes["old"]["end_unix_ms"] < changes["new"]["end_unix_ms"]
    output = text("diff", *snapshots)
    assert len(set(re.findall(r"snapshot at .* UTC, after .*", output))) == 2
    lines = {"Unfreed": "add_notes", "Mapped outside the heap": "map_table", "Thread stacks": "add_workers"}
    for heading, line in lines.items():
        assert re.search(rf"\n{heading}  \d sites? changed\n\n +\+\d.* MiB +{line} workers.c", output)
    assert re.search(r"\n +RSS .*\+1\d.\d MiB.*\n +Live heap .*\+5.\d\d MiB", output)


def test_check_names_the_holders_of_a_heap_that_is_too_large(snapshots):
    assert "journal → history" in text("check", snapshots[1], "--max-peak", "1MB", status=1)
    verdict = json.loads(text("check", snapshots[1], "--max-rss", "1MB", "--json", status=1))
    assert verdict["processes"][0]["limits"][0]["holders"][0]["name"] == "journal"


def test_exports_carry_holders(snapshots):
    def export(name):
        return text("export", snapshots[1], "--format", name, "--by", "holders", "-o", "-")

    unfreed = report(snapshots[1])["processes"][0]["totals"]["unfreed_bytes"]
    weights = {path: int(size) for path, _, size in (line.rpartition(" ") for line in export("folded").splitlines())}
    assert (weights["journal;history;add_notes"], sum(weights.values())) == (9_000_000, unfreed)
    assert sum(json.loads(export("speedscope"))["profiles"][0]["weights"]) == unfreed
    rows = [json.loads(line) for line in export("rows").splitlines()]
    assert {row["kind"] for row in rows} == {"holder"}
    assert max(rows, key=lambda row: row["unfreed_bytes"])["stack"] == ["history", "journal"]
    assert "journal" in export("pprof")
    assert "--by" in refusal("export", snapshots[1], "--format", "perfetto", "--by", "holders", "-o", "-")
