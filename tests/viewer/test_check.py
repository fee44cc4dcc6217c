import pytest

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


def test_limits_apply_to_each_process_but_not_before_an_exec(path):
    builder = Builder().process(1, ending="exec", leaks=None).allocate(["main"], 99, 1)
    builder.process(1).allocate(["main"], 5, 1).process(2).allocate(["main"], 6, 1).save(path)
    text("check", path, "--max-allocations", 6, "--max-leaked", 0)
    output = text("check", path, "--max-allocations", 5, status=1)
    assert "pid 2" in output and "pid 1" not in output


@pytest.mark.parametrize("builder, cause", [
    (small_service(complete=False, warnings=["the collector was killed"]), "incomplete: the collector was killed"),
    (small_service(lost_events=1), "lost"),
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
