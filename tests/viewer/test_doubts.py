"""What a profile does not know is said, once, and never shown as zero."""
import json
import re
from pathlib import Path

import pytest

from support.compiler import compile_program
from support.product import run, tracelens
from viewer.profiles import refusal, small_service, text

AWKWARD = Path(__file__).parent / "programs/awkward.cpp"


def export(profile, kind, *options):
    result = tracelens("export", profile, "--format", kind, "-o", "-", *options)
    assert result.returncode == 0, result.stderr
    return result


def test_every_command_prints_the_warnings(tmp_path):
    warning = "recording was paused"
    path = small_service(warnings=[warning]).save(tmp_path / "paused.json")
    plain = small_service().save(tmp_path / "plain.json")
    assert warning in text("check", path, "--max-peak", "1MB") and warning in text("check", path, status=1)
    for options in ([], ["--json"]):
        assert warning in text("diff", path, plain, *options) and warning in text("diff", plain, path, *options)
    for kind in ("pprof", "folded", "speedscope", "perfetto", "rows"):
        assert warning in export(path, kind).stderr


def test_leaks_are_qualified_if_a_process_was_not_scanned(tmp_path):
    profile = run(tmp_path, ["sh", "-c", f"{compile_program(AWKWARD)} abort; true"]).profile
    gap = "1 process was not scanned"
    assert re.search(f"^Leaked .*{gap}", text("report", profile, "--by", "leaked"), re.MULTILINE)
    assert gap in export(profile, "folded", "--by", "leaked").stderr
    assert gap not in export(profile, "folded").stderr
    assert gap not in export(profile, "folded", "--by", "leaked", "--program", "sh").stderr
    speedscope = export(profile, "speedscope")
    assert gap in speedscope.stderr and f"Leaked ({gap}" in speedscope.stdout


def test_a_list_of_leaks_is_qualified_too(tmp_path):
    path = small_service().process(200, leaks=None, leaks_unknown="it was killed").save(tmp_path / "profile.json")
    assert "Leaked  1 site; 1 process was not scanned: it was killed" in text("report", path)


@pytest.fixture(scope="module")
def exact_and_sampled(tmp_path_factory):
    return [run(tmp_path_factory.mktemp("run"), [compile_program(AWKWARD), "workers"], *options).profile
            for options in ([], ["--sample", "1KiB"])]


def test_a_sampled_report_has_no_temporaries_or_bad_frees(exact_and_sampled):
    exact, sampled = exact_and_sampled
    output = text("report", sampled, "--by", "temporary")
    assert "0 temporary" not in output
    assert re.search("Bad frees +unknown", output) and re.search("Temporary allocations +unknown", output)
    assert "unknown" not in text("report", exact, "--by", "temporary")
    assert json.loads(text("report", exact, "--json"))["undetermined"] == []
    assert json.loads(text("report", sampled, "--json"))["undetermined"] == [
        "temporary", "unmatched_frees", "bad_frees"]


def test_a_diff_does_not_compare_temporaries_with_a_sample(exact_and_sampled):
    assert re.search(r"Temporary allocations +[1-9]\d* +unknown\n", text("diff", *exact_and_sampled))
    assert "not known in both" in text("diff", *exact_and_sampled, "--by", "temporary")
    result = json.loads(text("diff", *exact_and_sampled, "--json"))
    assert result["undetermined"] == ["temporary"]
    assert {change["delta"]["temporary"] for change in [result["totals"], *result["sites"]]} == {0}


def test_a_sampled_export_has_no_temporaries(exact_and_sampled):
    _, sampled = exact_and_sampled
    for kind in ("folded", "speedscope"):
        assert "--sample" in refusal("export", sampled, "--format", kind, "--by", "temporary", "-o", "-")
    assert "Temporary" not in export(sampled, "speedscope").stdout
    assert '"temporary":0' not in export(sampled, "perfetto").stdout


def test_an_untraced_program_is_noted_once(tmp_path):
    traced = run(tmp_path, [compile_program(AWKWARD, "-static"), "names"])
    for output in (traced.result.stderr, text("report", traced.profile)):
        assert output.count("was not traced") == 1


def test_a_checkpoint_and_lost_events_are_noted_once(tmp_path):
    builder = small_service(complete=False, lost_events=2, warnings=[
        "this is a checkpoint: 1 process was still running when it was written",
        "2 events were lost, as there was no room for another thread's ring"]).process(200, ending="running")
    output = text("report", builder.save(tmp_path / "profile.json"))
    assert [output.count(words) for words in ("incomplete", "still running", "were lost", "no room")] == [1] * 4


def test_every_view_names_a_hidden_heap(tmp_path):
    cure = "Set G_SLICE=always-malloc"
    path = small_service().process(2, ["gedit"], hidden_heaps=[dict(code="glib_slices", text=cure)]).save(
        tmp_path / "profile.json")
    for options in ([], ["--json"]):
        assert cure in text("report", path, *options) and cure in text("diff", path, path, *options)
    for kind in ("pprof", "folded", "speedscope", "perfetto", "rows"):
        assert cure in export(path, kind).stderr
    assert [notice["code"] for notice in json.loads(text("report", path, "--json"))["notices"]] == ["hidden_heap"]
