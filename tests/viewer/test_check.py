import json
from xml.etree import ElementTree

import pytest

from support.product import functions, tracelens
from viewer.profiles import Builder, frame, refusal, small_service, text


@pytest.fixture
def path(tmp_path):
    return tmp_path / "profile.json"


@pytest.mark.parametrize("option, figure, culprit", [("--max-leaked", 80, "cache"), ("--max-peak", 1080, "load"),
                                                     ("--max-allocations", 1017, "format")])
def test_a_limit_is_inclusive_and_names_the_sites(path, option, figure, culprit):
    small_service().save(path)
    assert culprit not in text("check", path, option, figure)
    assert culprit in text("check", path, option, figure - 1, "--top", 1, status=1)


def test_with_no_limit_any_leak_fails_but_unfreed_memory_does_not(path):
    assert "FAIL" in text("check", small_service().save(path), status=1)
    assert "ok" in text("check", Builder().process().allocate(["main"], 1, 8, unfreed=1).save(path))


def test_a_lost_block_of_no_bytes_is_a_leak(path):
    Builder().process().allocate(["main"], 1, 0, unfreed=1, leaked=1).save(path)
    assert "1 block leaked" in text("check", path, status=1)


def test_limits_apply_to_each_process_but_not_before_an_exec(path):
    builder = Builder().process(1, ending="exec", leaks=None).allocate(["main"], 99, 1)
    builder.process(1).allocate(["main"], 5, 1).process(2).allocate(["main"], 6, 1).save(path)
    text("check", path, "--max-allocations", 6, "--max-leaked", 0)
    output = text("check", path, "--max-allocations", 5, status=1)
    assert "pid 2" in output and "pid 1" not in output


@pytest.mark.parametrize("builder, cause", [
    (small_service(complete=False, warnings=["the name was taken", "tracing of process 7 stopped early: a bad record"]),
     "incomplete: tracing of process 7 stopped early"),
    (small_service(complete=False, warnings=["the name was taken"]), "incomplete: tracing stopped before"),
    (small_service(lost_events=1), "lost"),
    (Builder().process(leaks=None, ending="killed", status=9), "killed by signal 9"),
    (Builder().process().process(2, leaks=None, ending="unknown"), "pid 2"),
    (Builder(), "no such process"),
    (Builder().process(ending="exec"), "exec"),
    (Builder().process(untraced="it is static"), "it is static"),
    (Builder().process().process(leaks=None, leaks_unknown="it was killed"), "it was killed"),
])
def test_a_missing_figure_never_passes(path, builder, cause):
    assert cause in refusal("check", builder.save(path), "--max-leaked", "1GB")


def test_other_limits_and_other_programs_need_no_scan(path):
    Builder().process().process(2, ["helper"], leaks=None).save(path)
    text("check", path, "--max-peak", 0)
    text("check", path, "--max-leaked", 0, "--program", "app")


@pytest.mark.parametrize("rules, status", [
    ("leak:Cache::", 0), ("leak:^main$", 0), ("leak:third_party/*.c", 0), ("leak:libfont.so", 0),
    ("\ufeff# known\r\n\r\n  leak:main  \r\n", 0), ("leak:x\rleak:main # since 1.2", 0),
    ("", 1), ("# leak:main", 1), ("leak:^Cache$", 1), ("leak:MAIN", 1), ("leak:ma.n", 1),
])
def test_suppressions(path, tmp_path, rules, status):
    stack = ["main", frame("Cache::fill()", "/usr/lib/libfont.so.1", "/src/third_party/font.c")]
    Builder().process().allocate(stack, 1, 8, unfreed=1, leaked=1).save(path)
    (tmp_path / "rules").write_bytes(rules.encode())
    output = text("check", path, "--suppress", tmp_path / "rules", status=status)
    assert ("Suppressed 8 B" in output) == (status == 0)


@pytest.mark.parametrize("rules, cause", [(b"# a\r\n\r\nmain\r\n", "rules:3:"), (b"race:main", "rules:1:"),
                                          (b"leak:", "leak:PATTERN"), ("leak:a".encode("utf-16"), "UTF-8")])
def test_bad_suppressions(path, tmp_path, rules, cause):
    (tmp_path / "rules").write_bytes(rules)
    assert cause in refusal("check", small_service().save(path), "--suppress", tmp_path / "rules")


def verdict(*arguments):
    result = tracelens("check", *arguments, "--json")
    answer = json.loads(result.stdout)
    assert answer["status"] == result.returncode
    return answer


def test_a_known_excess_outweighs_what_is_unknown(path):
    small_service().process(2, ["helper", "--quick"], leaks=None, leaks_unknown="no reason").save(path)
    output = text("check", path, status=1)
    assert "FAIL" in output and "helper --quick (pid 2) are unknown: no reason" in output
    text("check", small_service(complete=False).save(path), "--max-peak", 1079, status=1)


def test_a_peak_is_no_evidence_once_frees_may_be_lost(path):
    assert "lost" in refusal("check", small_service(lost_events=1).save(path), "--max-peak", 1)


def test_a_descendant_that_was_killed_is_skipped_and_counted(path):
    builder = Builder().process()
    for pid in (2, 3):
        builder.process(pid, ["tests", "--death"], ending="killed", status=6, leaks=None).allocate(["main"], 1, 9, 1)
    builder.save(path)
    assert "2 descendants killed by a signal, first tests --death" in text("check", path)
    assert verdict(path)["skipped"] == 2
    assert "killed" in refusal("check", path, "--program", "tests")
    text("check", path, "--max-peak", 8, status=1)


def test_a_failure_names_the_arguments(path):
    Builder().process(7, ["./tests", "--gtest_filter=Cart.Adds"]).leak(["main"], 8).save(path)
    assert "in ./tests --gtest_filter=Cart.Adds (pid 7)" in text("check", path, status=1)


@pytest.mark.parametrize("ending", ["exited", "exec"])
def test_bad_frees_fail_whatever_the_other_limits(path, ending):
    builder = Builder().process(ending=ending)
    builder.row("bad_frees", "free", ["main", "drop_twice"], count=2)
    builder.last["totals"]["unmatched_frees"] = 2
    builder.process().save(path)
    assert "drop_twice" in text("check", path, "--max-peak", "1GB", status=1)
    text("check", path, "--max-bad-frees", 2)


def test_a_sample_has_no_verdict_on_bad_frees_if_one_is_asked_for(path):
    small_service(sample_bytes=4096).save(path)
    text("check", path, "--max-peak", "1GB")
    assert "--sample" in refusal("check", path, "--max-peak", "1GB", "--max-bad-frees", 0)


def test_max_rss(path):
    Builder().process(peak_rss_bytes=5000, untraced="it is static", leaks=None).save(path)
    text("check", path, "--max-rss", 5000)
    assert "peak RSS" in text("check", path, "--max-rss", 4999, status=1)
    readings = dict(time_ns=[0], heap_bytes=[0], rss_bytes=[3000], gc_bytes=[0], allocations=[0])
    Builder().process(timeline=readings).save(path)
    assert "at least" in text("check", path, "--max-rss", 2999, status=1)
    assert "not recorded" in refusal("check", path, "--max-rss", "1GB")


@pytest.mark.parametrize("limit", ["--max-leaked", "--max-peak", "--max-allocations"])
def test_a_hidden_heap_leaves_only_an_excess_and_rss(path, limit):
    heap = dict(code="python", text="Set PYTHONMALLOC=malloc")
    builder = Builder().process(hidden_heaps=[heap], peak_rss_bytes=1)
    builder.allocate(["main"], 1, 8, peak=1, unfreed=1, leaked=1).save(path)
    assert heap["text"] in refusal("check", path, limit, 100)
    text("check", path, limit, 0, status=1)
    text("check", path, "--max-rss", 1)


def test_a_partly_recorded_process_says_what_its_verdict_covers(path):
    Builder().process(is_partly_recorded=True).save(path)
    for command in ("check", "report"):
        assert "among the blocks that were recorded" in text(command, path)


def test_json_has_each_process_and_limit(path):
    small_service().process(2, ["helper"], leaks=None, leaks_unknown_code="timeout").save(path)
    answer = verdict(path, "--max-leaked", 79, "--max-peak", 1080)
    assert (answer["result"], [reason["code"] for reason in answer["unknown"]]) == ("fail", ["timeout"])
    assert [[(limit["figure"], limit["result"], limit["amount"]) for limit in process["limits"]]
            for process in answer["processes"]] == [
        [("leaked", "fail", 80), ("peak", "pass", 1080), ("bad_frees", "pass", 0)],
        [("leaked", "unknown", None), ("peak", "pass", 0), ("bad_frees", "pass", 0)]]
    [site] = answer["processes"][0]["limits"][0]["sites"]
    assert (site["leaked_bytes"], functions(site)) == (80, ["cache", "main"])
    assert verdict(path, "--max-leaked", 80)["result"] == "unknown"


def test_junit_has_a_case_for_each_process_and_keeps_text_as_text(path, tmp_path):
    markup = '<a b="c">&]]>\uffff\x1b'
    builder = Builder().process(1, ["ok"]).process(2, ["ok"]).process(3, [markup]).leak([markup], 8)
    builder.process(4, ["dies"], ending="killed", leaks=None).process(5, ["static"], untraced=markup).save(path)
    text("check", path, "--junit", tmp_path / "junit.xml", status=1)
    suite = ElementTree.parse(tmp_path / "junit.xml").find("testsuite")
    shown = '<a b="c">&]]>\\uffff\\x1b'
    assert [(case.get("name"), [child.tag for child in case]) for case in suite] == [
        ("ok", []), ("ok #2", []), (f"'{shown}'", ["failure"]), ("dies", ["skipped"]), ("static", ["error"])]
    assert [suite.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["5", "1", "1", "1"]
    assert f"100%  {shown}" in suite.find("testcase/failure").text


def test_junit_is_written_without_a_verdict_but_never_over_an_input(path, tmp_path):
    refusal("check", Builder(complete=False).save(path), "--junit", tmp_path / "junit.xml")
    assert "incomplete" in ElementTree.parse(tmp_path / "junit.xml").find(".//error").get("message")
    before = path.read_bytes()
    refusal("check", path, "--junit", path)
    assert path.read_bytes() == before
