"""Which code and which process a view names, and which sites a pattern selects."""
import json
import re
from pathlib import Path

import pytest

from support.compiler import compile_program
from support.product import functions, report, run
from viewer.profiles import LIBRARY, RUNTIME, Builder, frame, text

AWKWARD = Path(__file__).parent / "programs/awkward.cpp"


def leads(profile):
    rows = text("export", profile, "--format", "rows", "-o", "-").splitlines()
    return {row["bytes"]: row["caller"] for row in map(json.loads, rows)}


def test_own_code_leads_whatever_its_namespace_or_return_type(tmp_path):
    found = leads(run(tmp_path, [compile_program(AWKWARD), "names"]).profile)
    assert (found[1001], found[1002]) == ("core::load()", "alloc::grow()")
    assert found[1003].startswith("Label::operator") and "pad<int>" in found[1004]


def test_rusts_library_is_known_by_its_origin(tmp_path):
    inner = [frame(name, file="lib.rs", origin=RUNTIME) for name in ("hashbrown::raw::grow", "alloc::alloc::alloc")]
    builder = Builder().process().allocate(["main", "<app::Log as std::io::Write>::write", *inner], 1, 8)
    assert leads(builder.save(tmp_path / "profile.json")) == {8: "<app::Log as std::io::Write>::write"}


@pytest.fixture(scope="module")
def workers(tmp_path_factory):
    traced = run(tmp_path_factory.mktemp("workers"), [compile_program(AWKWARD), "workers"])
    _, holder, leaker = (f"in awkward (pid {process['pid']})" for process in traced.report()["processes"])
    return traced.profile, holder, leaker


def blamed(output):
    return re.findall(r"; (in awkward \(pid.*)", output)


def test_a_site_names_the_processes_that_have_the_listed_figure(workers):
    profile, holder, leaker = workers
    both = " and 1 other process"
    for by, named in dict(leaked=leaker, unfreed=leaker, count=leaker + both, temporary=holder, peak=holder + both,
                          bytes=holder + both).items():
        assert blamed(text("report", profile, "--by", by, "--match", "^work")) == [named], by
    # Leaked, held at the peak, unfreed (as for the first list) and still mapped.
    assert blamed(text("report", profile, "--match", "^work")) == [leaker, holder + both, leaker]


def test_a_diff_names_the_process_that_leaked(workers, tmp_path):
    profile, _, leaker = workers
    empty = Builder().process().save(tmp_path / "empty.json")
    for sides in ((empty, profile), (profile, empty)):
        assert blamed(text("diff", *sides, "--by", "leaked")) == [leaker]


@pytest.mark.parametrize("pattern, kept", [("libglib", ["g_malloc", "libglib.so+0x12"]),
                                           (r"so\+0x12", ["libglib.so+0x12"]), ("g_malloc", ["g_malloc"])])
def test_unnamed_frames_leave_modules_searchable(tmp_path, pattern, kept):
    builder = Builder().process().allocate(["main"], 1, 1)
    for name in ("g_malloc", "libglib.so+0x12"):
        builder.allocate(["main", frame(name, "/lib/libglib.so", origin=LIBRARY)], 1, 8)
    [process] = report(builder.save(tmp_path / "profile.json"), "--match", pattern)["processes"]
    assert [functions(site)[0] for site in process["sites"]] == kept


def test_a_diff_reads_its_pattern_alike_on_both_sides(tmp_path):
    old, new = (Builder().process().allocate(["main", frame("put", file="cache.c")], 1, 8) for _ in range(2))
    paths = [old.save(tmp_path / "old"), new.allocate(["main", "cache_evict"], 1, 8).save(tmp_path / "new")]
    for sides in (paths, paths[::-1]):
        sites = json.loads(text("diff", *sides, "--json", "--match", "cache"))["sites"]
        assert [functions(site)[0] for site in sites] == ["cache_evict"]


def test_a_pattern_does_not_change_the_owners(tmp_path):
    machine = frame("run", "/x/libcoreclr.so", origin=RUNTIME)
    builder = Builder().process().allocate([machine], 1, 300, peak=1)
    path = builder.allocate([machine, frame("Shop.Main", "Shop", managed=1)], 1, 20, peak=1).save(tmp_path / "profile")
    assert report(path, "--match", "Shop")["processes"][0]["owners"] == report(path)["processes"][0]["owners"]
    assert re.search(r"The runtime .* 300 B", text("report", path, "--match", "Shop"))
