"""What a report says of sizes, lifetimes and realloc, and the lines of source that it prints."""
import os
import re
import signal
from pathlib import Path

import pytest

from support.attaching import serving
from support.compiler import compile_program
from support.processes import collector_of, prefix_for
from support.product import report, run
from viewer.profiles import Builder, frame, text

SOURCE = Path(__file__).with_name("programs") / "churn.c"


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    return run(tmp_path_factory.mktemp("churn"), [compile_program(SOURCE, "-O0")]).profile


def group_of(profile, function):
    return next(group for group in report(profile)["processes"][0]["groups"] if group["function"] == function)


def test_sizes_are_estimated_and_add_up(profile):
    sizes = group_of(profile, "scratch")["sizes"]
    assert [(bar["lowest"], bar["highest"]) for bar in sizes] == [(48, 48), (4000, 4000)]
    assert [bar["blocks"] for bar in sizes] == pytest.approx([75_000, 25_000], abs=3000)
    assert sum(bar["blocks"] for bar in sizes) == 100_000
    assert re.search(r"sizes +7\d% 48 B, 2\d% 3.91 KiB \([\d,]+ sampled\)", text("report", profile, "--by", "count"))


def test_lifetimes_and_ages(profile):
    [lifespan] = group_of(profile, "scratch")["lifespans"]
    assert (lifespan["highest"], lifespan["blocks"]) == (0, 100_000)
    # A loaded machine makes a life longer, and can delay the collector's view of its start.
    [lifetime] = group_of(profile, "hold_a_while")["lifetimes"]
    assert lifetime["from_ns"] >= 20_000_000 and lifetime["blocks"] == 1
    leaf = group_of(profile, "leaf")
    assert leaf["lifetimes"] is None and sum(bar["blocks"] for bar in leaf["ages"]) == 1024
    assert leaf["ages"][0]["from_ns"] >= 20_000_000


def test_a_life_that_the_collector_did_not_watch_is_not_called_short(tmp_path):
    profile = tmp_path / "profile.json"
    with serving([*prefix_for("preload", profile), compile_program(SOURCE, "-O0"), "unwatched"]) as program:
        collector = collector_of(program.pid)
        os.kill(collector, signal.SIGSTOP)
        try:
            program.tell("")
        finally:
            os.kill(collector, signal.SIGCONT)
        program.stdin.close()
        assert program.wait(30) == 0
    [lifetime] = group_of(profile, "hold_a_while")["lifetimes"]
    assert lifetime["below_ns"] > 250_000_000


def test_chains_of_realloc(profile):
    reallocs = group_of(profile, "grow_by_realloc")["reallocs"]
    assert reallocs | {"moved_bytes": 0} == dict(count=20470, chains=10, grown=20470, added_bytes=20470 * 16,
                                                 moved_bytes=0, largest_bytes=32768, small_steps=True)
    output = text("report", profile)
    assert "Grown by realloc in small steps" in output
    assert "20,470 calls grew a block by 16 B on average, up to 32.0 KiB; 10 chains of about 2,047 steps" in output


def test_a_sampled_run_has_sizes_but_no_chains(tmp_path):
    sampled = run(tmp_path, [compile_program(SOURCE, "-O0")], "--sample", "64KiB").profile
    assert group_of(sampled, "grow_by_realloc")["reallocs"] is None
    assert group_of(sampled, "scratch")["sizes"][-1]["blocks"] == pytest.approx(25_000, rel=0.4)


def test_source_is_printed(profile):
    assert re.search(r"\d+ > APART static void leaf\(void\) .*// leaf", text("report", profile, "--source"))
    assert "// leaf" not in text("report", profile)
    assert report(profile, "--source")["processes"][0]["groups"][0]["source"].endswith("// leaf")


def with_source(folder, path, *options, started_ms=2**42):
    builder = Builder(start_unix_ms=started_ms).process().allocate([frame("f", file=str(path), line=2)], 1, 8, peak=1)
    return text("report", builder.save(folder / "p"), "--source", *options)


@pytest.mark.parametrize("content", [b"one\ntwo\n", b"one\r\ntwo\r\n", b"one\rtwo", b"\xef\xbb\xbf\tone\n\ttwo"])
def test_any_line_ending_serves(tmp_path, content):
    (tmp_path / "a.c").write_bytes(content)
    assert re.search(r" 1 \| one\n +2 > two\n +via", with_source(tmp_path, tmp_path / "a.c"))


def test_source_that_has_moved_or_changed(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "a.c").write_text("\nwrong\n")
    (tmp_path / "lib/a.c").write_text("\nright\x1b[2J\n")
    assert "no source: /build/lib/a.c is not here" in with_source(tmp_path, "/build/lib/a.c")
    assert r"2 > right\x1b[2J" in with_source(tmp_path, "/build/lib/a.c", "--source-dir", tmp_path)
    assert "is newer than the profile" in with_source(tmp_path, tmp_path / "a.c", started_ms=1000)


def test_what_is_no_source_file_is_not_printed(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "binary").write_bytes(b"\0\nsecret\n")
    (tmp_path / "short").write_text("one\n")
    for name, remark in ("fifo", "is not here"), ("binary", "is not text"), ("short", "has no line 2"):
        assert re.search(f"no source: .*{remark}", with_source(tmp_path, tmp_path / name))
