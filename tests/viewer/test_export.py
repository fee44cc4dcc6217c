import json
import re
from collections import Counter
from pathlib import Path

import jsonschema
import pytest

from support.compiler import compile_program
from support.product import report, run
from viewer.consumers import duckdb, pprof, speedscope_schema
from viewer.profiles import refusal, small_service, text

AWKWARD = "a;b 1\n\"'\\\x1b"
FIGURES = dict(peak="peak_bytes", unfreed="unfreed_bytes", leaked="leaked_bytes", count="allocations", bytes="bytes",
               temporary="temporary")


def made_up(**fields):
    builder = small_service(**fields).process(200, ["helper", "x y"], parent=0, leaks=None)
    builder.allocate(["main", AWKWARD], 3, 1 << 32, peak=1, unfreed=1).allocate([], 1, 7, peak=1)
    builder.last["timeline"] = dict(time_ns=[0, 1500], heap_bytes=[7, (1 << 32) + 7], rss_bytes=[0, 9000],
                                    gc_bytes=[0, 0], allocations=[1, 3])
    return builder


@pytest.fixture(scope="module", params=["made up", "real"])
def profile(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    if request.param == "real":
        return run(folder, ["sh", "-c", "jq -n '[range(1000)] | length' | sort"]).profile
    return made_up().save(folder / "profile.json")


@pytest.fixture
def totals(profile):
    processes = report(profile, "--top", 1)["processes"]
    return sum((Counter(process["totals"], calls=sum(process["calls"].values())) for process in processes), Counter())


def export(profile, kind, *options):
    output = profile.with_name(f"export.{kind}")
    text("export", profile, "--format", kind, "-o", output, *options)
    return output


@pytest.mark.parametrize("sample, figure", [("alloc_objects", "allocations"), ("alloc_space", "bytes"),
                                            ("inuse_objects", "unfreed_blocks"), ("inuse_space", "unfreed_bytes")])
def test_pprof_has_the_totals(profile, totals, sample, figure):
    output = pprof("-top", "-unit=B", f"-sample_index={sample}", export(profile, "pprof"))
    assert int(re.search(r"of (\d+)B? total", output)[1]) == totals[figure]


def test_pprof_has_stacks_lines_and_labels(tmp_path):
    output = export(made_up().save(tmp_path / "profile.json"), "pprof", "--label", "release=1.4")
    assert re.search(r"release: +1.4\n(.*: .*\n)* +100B +load /src/app.c:7\n +main", pprof("-traces", "-lines", output))


@pytest.mark.parametrize("by", [*FIGURES, "calls"])
def test_folded_has_the_totals(profile, totals, by):
    lines = [line.rpartition(" ") for line in export(profile, "folded", "--by", by).read_text().splitlines()]
    assert sum(int(weight) for _, _, weight in lines) == totals[FIGURES.get(by, by)]
    assert len({stack for stack, _, _ in lines}) == len(lines)


def test_folded_goes_from_the_program_to_the_allocator(tmp_path):
    output = text("export", made_up().save(tmp_path / "profile.json"), "--format", "folded", "-o", "-")
    assert output.splitlines() == ["app;main;load;malloc 1000", "app;main;cache;calloc 80",
                                   r"""helper;main;a:b 1\n"'\\x1b;malloc 4294967296""", "helper;malloc 7"]


def test_speedscope_follows_its_schema_and_has_the_totals(profile, totals):
    file = json.loads(export(profile, "speedscope").read_text())
    jsonschema.validate(file, speedscope_schema())
    unscanned = any("leaked_bytes" not in process["totals"] and process["ending"] != "exec"
                    for process in report(profile, "--top", 1)["processes"])
    leaked = "Leaked (1 process was not scanned)" if unscanned else "Leaked"
    direct = [process["totals"].get("direct_leaked_bytes") for process in report(profile, "--top", 1)["processes"]]
    known = [amount for amount in direct if amount is not None]
    direct_view = {leaked.replace("Leaked", "Leaked directly"): sum(known)} if known else {}
    assert {view["name"]: sum(view["weights"]) for view in file["profiles"]} == direct_view | {
        "Held at the peak": totals["peak_bytes"], "Unfreed": totals["unfreed_bytes"], leaked: totals["leaked_bytes"],
        "Allocations": totals["allocations"], "Bytes allocated": totals["bytes"], "Calls": totals["calls"],
        "Temporary allocations": totals["temporary"]}
    peak, frames = file["profiles"][0], file["shared"]["frames"]
    named = [f"{';'.join(frames[i]['name'] for i in stack)} {weight}".replace(AWKWARD, "")
             for stack, weight in zip(peak["samples"], peak["weights"], strict=True)]
    assert named[0] == export(profile, "folded").read_text().splitlines()[0]


def test_perfetto_has_each_process_and_its_peak(profile):
    events = json.loads(export(profile, "perfetto").read_text())["traceEvents"]
    processes = report(profile, "--top", 1)["processes"]
    assert [(event["pid"], round(event["dur"] * 1000)) for event in events if event["ph"] == "X"] == [
        (process["pid"], process["end_ns"] - process["start_ns"]) for process in processes]
    heap = [event["args"]["bytes"] for event in events if (event["ph"], event["name"]) == ("C", "heap")]
    assert (max(heap), heap[-1]) == (max(process["totals"]["peak_bytes"] for process in processes), 0)


def test_duckdb_reads_rows_with_the_totals(profile, totals):
    rows = f"read_json('{export(profile, 'rows', '--label', 'release=[1,2]=x')}', format='newline_delimited')"
    sums = ", ".join(f"coalesce(sum({name.replace('allocations', 'count')}::BIGINT), 0)::BIGINT AS {name}"
                     for name in FIGURES.values())
    assert duckdb(f"SELECT release, {sums} FROM {rows} WHERE kind = 'heap' GROUP BY release") == [
        {"release": "[1,2]=x", **{name: totals[name] for name in FIGURES.values()}}]
    assert duckdb(f"SELECT sum(count)::BIGINT AS n FROM {rows} WHERE kind = 'call'") == [{"n": totals["calls"]}]


def test_rows_are_flat_and_no_label_can_shadow_a_column(tmp_path):
    profile = made_up().save(tmp_path / "profile.json")
    rows = [json.loads(line) for line in export(profile, "rows").read_text().splitlines()]
    assert rows[0].items() >= dict(time=1798770907, host="web1", command=["./app"], caller="load",
                                   stack=["load", "main"], leaked_bytes=0).items()
    assert (rows[-2]["caller"], rows[-2]["leaked_bytes"]) == (AWKWARD, None)
    for column in rows[0]:
        assert all(column in row for row in rows)
        assert "already" in refusal("export", profile, "--format", "rows", "-o", "-", "--label", f"{column}=1")


@pytest.mark.parametrize("kind, mark", [("pprof", b"estimates"), ("folded", b"[estimated]"), ("perfetto", b"(estim"),
                                        ("speedscope", b"(estimated)"), ("rows", b'"sample_bytes":4096')])
def test_estimates_say_so(tmp_path, kind, mark):
    assert mark in export(made_up(sample_bytes=4096).save(tmp_path / "profile.json"), kind).read_bytes()
    assert mark not in export(made_up().save(tmp_path / "profile.json"), kind).read_bytes()


def test_duckdb_reads_events_with_the_totals(tmp_path):
    events = tmp_path / "events.jsonl"
    shop = compile_program(Path(__file__).parent / "programs/shop.cpp")
    [process] = run(tmp_path, [shop, 100], "--events", events).report()["processes"]
    rows = duckdb(f"SELECT function, count(*) AS calls FROM read_json('{events}') GROUP BY ALL")
    assert {row["function"]: row["calls"] for row in rows} == dict(
        malloc=process["totals"]["allocations"], free=process["totals"]["frees"], **process["calls"])
