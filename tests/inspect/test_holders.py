"""snapshot --holders, on programs that keep known numbers of 10,000-byte pages."""
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from support.compiler import compile_program
from support.product import execute, report, tracelens
from support.running import running
from support.sandbox import without_ptrace

PROGRAMS = Path(__file__).parent / "programs"
FLAGS = ["-O2", "-g", "-pthread"]


def pages(count):
    return pytest.approx(count * 10000, rel=0.02)


def by_path(holders, above=()):
    found = {}
    for holder in holders:
        path = (*above, holder["name"])
        found.setdefault(path, holder)
        found.update(by_path(holder["children"], path))
    return found


def holders_in(snapshot):
    """By path. Every live block is in the tree once."""
    [process] = report(snapshot, "--by", "holders")["processes"]
    assert process["holders"] is not None, process["holders_unknown"]
    found = by_path(process["holders"])
    for figure in ("bytes", "blocks"):
        assert sum(root[f"retained_{figure}"] for root in process["holders"]) == process["totals"][f"unfreed_{figure}"]
        for holder in found.values():
            assert sum(child[f"retained_{figure}"] for child in holder["children"]) <= holder[f"retained_{figure}"]
    return found


def holders_of(folder, program, **options):
    with running(folder, program, **options) as process:
        return holders_in(process.snapshot(folder / "snapshot.json"))


def sizes(holders, paths):
    return {path: holders[path]["retained_bytes"] if path in holders else None for path in paths}


def text(*arguments):
    result = tracelens(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module", params=["g++", "clang++", "g++ -fdebug-types-section"])
def snapshots(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("holders")
    program = compile_program(PROGRAMS / "holders.cpp", compiler=request.param.split(), defaults=FLAGS)
    with running(folder, program) as process:
        before = process.snapshot(folder / "before.json")
        leaks = process.snapshot(folder / "leaks.json", "--leaks")
        process.step()
        return before, process.snapshot(folder / "after.json"), leaks


def test_deques_rings_streams_and_variants(snapshots):
    holders = holders_in(snapshots[0])
    expected = {("g_odd", "waiting", "unsent"): pages(200), ("g_odd", "head"): pages(65), ("g_odd", "log"): pages(75),
                ("g_odd", "job"): pages(85), ("g_odd", "job", "unsent"): None}
    assert sizes(holders, expected) == expected
    assert holders["g_odd", "head"]["children"] == []


def test_containers_are_named_by_variable_and_member(snapshots):
    expected = {
        ("g_server", "metrics.last_by_key"): pages(500),
        ("g_server", "recent"): pages(110),
        ("g_server", "queue"): pages(120),
        ("g_server", "store", "by_id"): pages(130),
        ("g_server", "store", "history"): pages(140),
        ("g_server", "archive", "history"): pages(150),
        ("g_server", "plugin", "tape"): pages(160),
        ("g_server", "sessions", "unsent"): pages(170),
        ("g_list", "page"): pages(180),
        ("g_walked",): pages(190),
        ("t_scratch",): pages(200),
        ("table in main",): pages(210),
        ("g_left",): pages(50),
        ("shared by g_left and g_right",): pages(40),
        ("registry()::pages",): pages(60),
        ("shared by g_tenant and g_visit",): pages(70),
        ("shared by g_tenant and g_visit", "g_tenant", "unsent"): pages(70),
    }
    holders = holders_in(snapshots[0])
    assert sizes(holders, expected) == expected
    kinds = {"g_server": "global", "t_scratch": "thread_local", "table in main": "stack"}
    assert {name: holders[name,]["kind"] for name in kinds} == kinds
    assert holders["g_server",]["type"] == "Server*"
    guilty = holders["g_server", "metrics.last_by_key"]
    assert (guilty["kind"], guilty["type"]) == ("member", "std::unordered_map<std::string, std::shared_ptr<Page>>")
    assert guilty["allocated_at"]["function"] == "Server::handle()"
    assert [child["allocated_at"]["function"] for child in guilty["children"]] == ["render()"]


def test_objects_in_nodes_have_members_and_a_separate_count_shares_nothing(snapshots):
    holders = holders_in(snapshots[0])
    [session] = holders["g_sessions",]["children"]
    assert session["type"] == "Session"
    assert [(child["name"], child["retained_bytes"]) for child in session["children"]] == [("unsent", pages(80))]
    [counted] = holders["g_counted",]["children"]
    assert (counted["kind"], counted["retained_bytes"]) == ("site", pages(90))
    assert holders["g_server", "recent"]["allocated_at"]["function"] == "fill_server()"


def test_lost_structures_are_whole_and_agree_with_the_scan(snapshots):
    lost = {root["kind"]: root["retained_bytes"] for root in report(snapshots[0])["processes"][0]["holders"]
            if root["kind"] in ("lost", "cycle")}
    assert lost == {"lost": 30 * 10016, "cycle": 20 * 10016}
    for snapshot in (snapshots[0], snapshots[2]):
        assert report(snapshot)["processes"][0]["totals"]["leaked_bytes"] == 50 * 10016


def test_the_text_leads_with_the_member(snapshots):
    output = text("report", snapshots[0], "--by", "holders", "--top", "20")
    places = [output.index(words) for words in ("g_server", "metrics.last_by_key", "blocks from render holders.cpp:")]
    assert places == sorted(places)
    assert "through g_tenant" in output
    assert "leaked cycle, from make_list" in text("report", snapshots[0], "--top", "0")
    assert "secret" not in snapshots[0].read_text()


def test_the_text_lists_ten_holders_and_sums_up_the_rest(snapshots, tmp_path):
    assert re.search(r"% +recent ", text("report", snapshots[0], "--by", "holders")), "the smallest of seven members"
    halved = json.loads(snapshots[0].read_text())
    halved["processes"][0]["holders"]["bytes"] = [size // 2 for size in halved["processes"][0]["holders"]["bytes"]]
    (tmp_path / "halved.json").write_text(json.dumps(halved))
    # Half of the 980 pages that g_server holds outside its largest member.
    output = text("diff", tmp_path / "halved.json", snapshots[0], "--top", "1")
    assert re.search(r"and 6 more holders with \+4\.6\d MiB", output), output


def test_diff_names_the_holder_that_grew(snapshots):
    before, after, leaks = snapshots
    assert "g_server → metrics.last_by_key" in text("diff", before, after)
    for old, new, sign in [(before, after, 1), (after, before, -1)]:
        changes = by_path(json.loads(text("diff", old, new, "--json"))["holders"])
        assert {path[:2] for path in changes} == {("g_server",), ("g_server", "metrics.last_by_key")}
        assert changes["g_server", "metrics.last_by_key"]["delta"]["retained_bytes"] == pages(sign * 300)
    assert json.loads(text("diff", leaks, after, "--json"))["holders"] is None
    assert "not known in both" in text("diff", leaks, after, "--by", "holders")


def test_other_profiles_say_that_they_have_no_holders(snapshots):
    assert report(snapshots[2])["processes"][0]["holders"] is None
    assert "--holders" in text("report", snapshots[2], "--by", "holders")
    assert tracelens("export", snapshots[2], "--format", "folded", "--by", "holders", "-o", "-").returncode == 2


def test_a_holder_with_a_later_parent_is_refused(snapshots, tmp_path):
    profile = json.loads(snapshots[0].read_text())
    profile["processes"][0]["holders"]["parent"][0] = 0
    (tmp_path / "bad.json").write_text(json.dumps(profile))
    result = tracelens("report", tmp_path / "bad.json")
    assert result.returncode == 2 and "holders.parent" in result.stderr


@pytest.mark.parametrize("compiler, stop", [("gcc", "ptrace"), ("clang", "ptrace"), ("gcc", "signal")])
def test_c_lists(tmp_path, compiler, stop):
    program = compile_program(PROGRAMS / "holders.c", compiler=[compiler], defaults=FLAGS)
    holders = holders_of(tmp_path, program, launcher=without_ptrace() if stop == "signal" else [])
    expected = {("queue", "pending", "payload"): pages(300), ("queue", "either"): pages(50), ("main",): pages(100)}
    assert sizes(holders, expected) == expected
    assert holders["queue", "pending", "payload"]["allocated_at"]["function"] == "make_jobs"


def test_what_many_share_is_named_after_the_nearest_of_its_own_sharers(tmp_path):
    holders = holders_of(tmp_path, compile_program(PROGRAMS / "holders.c", "-DWITH_CLIENTS", defaults=FLAGS))
    assert holders["shared by server and others", "database", "jobs"]["retained_bytes"] == pages(400)
    assert [holder["retained_bytes"] for path, holder in holders.items() if "_name" in path[-1]] == [100]


def test_a_stripped_program_gets_its_tree_by_site(tmp_path):
    holders = holders_of(tmp_path, compile_program(PROGRAMS / "holders.c", "-s", defaults=FLAGS))
    assert holders["globals of holders",]["retained_bytes"] == pages(350)
    assert {holder["kind"] for path, holder in holders.items() if len(path) > 1} <= {"site", "shared"}


def test_a_replaced_file_gives_no_wrong_names(tmp_path):
    program = Path(shutil.copy(compile_program(PROGRAMS / "holders.c", defaults=FLAGS), tmp_path))
    with running(tmp_path, program) as process:
        program.unlink()
        shutil.copy(compile_program(PROGRAMS / "holders.c", "-Dqueue=other", defaults=FLAGS), program)
        holders = holders_in(process.snapshot(tmp_path / "snapshot.json"))
    assert max(holders, key=lambda path: holders[path]["retained_bytes"]) in [("queue",), ("globals of holders",)]


def test_sampling_leaves_holders_unknown(tmp_path):
    with running(tmp_path, compile_program(PROGRAMS / "holders.c", defaults=FLAGS), "TRACELENS_SAMPLE=64K") as process:
        [found] = report(process.snapshot(tmp_path / "snapshot.json"))["processes"]
    assert found["holders"] is None and "sampled" in found["holders_unknown"]


def test_rust_statics(tmp_path):
    rustc = shutil.which("rustc", path=os.defpath) or "rustc"
    built = execute([rustc, "-O", "-g", PROGRAMS / "holders.rs", "-o", tmp_path / "app"])
    assert built.returncode == 0, built.stderr
    expected = {("holders::CACHE",): pages(300), ("holders::STATE", "by_key"): pages(200),
                ("holders::STATE", "log"): pages(100)}
    assert sizes(holders_of(tmp_path, tmp_path / "app"), expected) == expected


def test_pointers_beyond_the_budget_leave_the_leaks_known(tmp_path):
    with running(tmp_path, compile_program(PROGRAMS / "dense.c"), "TRACELENS_MAX_MEMORY=32MiB") as process:
        [found] = report(process.snapshot(tmp_path / "snapshot.json"))["processes"]
    assert found["holders"] is None and "--max-memory" in found["holders_unknown"]
    assert found["totals"]["leaked_bytes"] == 77
