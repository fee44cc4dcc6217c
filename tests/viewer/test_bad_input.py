import bz2
import gzip
import json
import re
import subprocess

import pytest

from support.product import TRACELENS, execute, report, tracelens
from viewer.profiles import refusal, small_service, text


@pytest.fixture
def good(tmp_path):
    return small_service().save(tmp_path / "good.json")


@pytest.mark.parametrize("spoil, cause", [
    (None, "no such file"),
    (lambda data: b"", "empty"),
    (lambda data: data[:len(data) // 2], "cut off"),
    (lambda data: b'{"name": "left-pad", "version": "1.0"}', "not a tracelens profile"),
    (lambda data: b"\x7fELF\x02\x01\x00", "not a tracelens profile"),
    (bz2.compress, "plain or in gzip"),
    (lambda data: gzip.compress(data)[:100], "cut off"),
    (lambda data: gzip.compress(data)[:-3], "cut off"),
    (lambda data: gzip.compress(data)[:-8] + bytes(8), "compressed data is damaged"),
    (lambda data: gzip.compress(data[:len(data) // 2]), "cut off"),
    (lambda data: data.decode().encode("utf-16"), "UTF-8"),
    (lambda data: data.replace(b'"version": 1', b'"version": 2'), "Upgrade"),
    (lambda data: data.replace(b'"site": [1]', b'"site": [99]'), "out of range"),
    (lambda data: data + data, "invalid JSON"),
])
def test_bad_profile_gets_one_line_from_every_command(good, tmp_path, spoil, cause):
    bad = tmp_path / "bad.json"
    if spoil:
        bad.write_bytes(spoil(good.read_bytes()))
    output = tmp_path / "output"
    output.write_text("precious")
    for arguments in (["report", bad], ["check", bad], ["diff", good, bad, "-o", output],
                      ["export", bad, "--format", "rows", "-o", output]):
        line = refusal(*arguments)
        assert cause in line and str(bad) in line
    assert output.read_text() == "precious"


def test_the_output_of_report_is_not_a_profile(good, tmp_path):
    (tmp_path / "report.json").write_text(text("report", good, "--json"))
    assert "not a tracelens profile" in refusal("report", tmp_path / "report.json")


def test_profile_reads_the_same_after_jq_and_an_editor(good, tmp_path):
    reverse = 'walk(if type == "object" then to_entries | reverse | from_entries else . end)'
    for options in (["-S", "."], [reverse]):
        edited = "\ufeff" + execute(["jq", *options, good], check=True).stdout.replace("\n", "\r\n")
        (tmp_path / "edited.json").write_bytes(edited.encode())
        assert report(tmp_path / "edited.json") == report(good)


def test_profile_can_come_through_a_pipe(good):
    assert tracelens("report", "/dev/stdin", input=good.read_text()).stdout == text("report", good)


@pytest.mark.parametrize("arguments, cause", [
    ("report --by size", "peak, unfreed"), ("report --top -1", "--top"), ("report --top 1.5", "--top"),
    ("report --match (", "--match"), (r"report --match \q", r"\q"), ("report --pid abc", "--pid"),
    ("report --pid 99999999999999999999", "--pid"), ("report --pid 7", "pid 7"), ("report --thread x", "thread"),
    ("report --program x", "program"), ("report --frob", "--frob"), ("report extra", "extra"), ("diff", "NEW"),
    ("check --max-peak 10XB", "512KiB"), ("check --max-leaked -1", "--max-leaked"), ("check --max-peak ", "empty"),
    ("check --max-allocations 1e3", "whole number"), ("check --suppress /nowhere", "no such file"),
    ("check --suppress /", "directory"), ("check --suppress /dev/zero", "1 MiB"),
    ("export --format csv -o -", "pprof, folded"), ("export --format rows", "--output"),
    ("export --format rows -o - --label x", "KEY=VALUE"), ("export --format rows -o - --label a-b=1", "KEY=VALUE"),
    ("export --format rows -o - --label a=1 --label A=2", "already"), ("export --format pprof -o - --by peak", "--by"),
    ("export --format rows -o /nowhere/x", "no such folder"), ("export --format rows -o /dev/full", "no space"),
    ("frob", "no command"),
])
def test_bad_usage_gets_one_line(good, arguments, cause):
    command, *options = arguments.split(" ")
    assert cause in refusal(command, good, *options)


def test_output_never_replaces_the_profile(good, tmp_path):
    before = good.read_bytes()
    (tmp_path / "link").symlink_to(good)
    assert "being read" in refusal("export", good, "--format", "folded", "-o", tmp_path / "link")
    assert "being read" in refusal("diff", good, good, "-o", good)
    assert good.read_bytes() == before


@pytest.mark.parametrize("command", ["report", "check", "--help"])
def test_a_full_disk_is_a_failure(good, command):
    with open("/dev/full", "w") as full:
        assert subprocess.run([TRACELENS, command, good], stdout=full, stderr=subprocess.DEVNULL).returncode == 2


@pytest.mark.parametrize("command", ["report", "diff", "check", "export"])
def test_help_has_examples(command):
    assert f"  {command} " in text("--help")
    assert f"Examples:\n  tracelens {command} " in text(command, "--help")


@pytest.mark.parametrize("word", ["007", "1,", "1 2", "-", "18446744073709551616000"])
def test_a_fault_deep_in_a_long_column_is_found(tmp_path, word):
    builder = small_service()
    builder.last["threads"][0] |= {"size_counts": [1] * 30 + [424242] + [1] * 30, "size_bytes": [1] * 61}
    whole = json.dumps(builder.data, separators=(",", ":"))
    (tmp_path / "good").write_text(whole)
    text("report", tmp_path / "good")
    (tmp_path / "bad").write_text(whole.replace("424242", word))
    message = refusal("report", tmp_path / "bad")
    place = re.search(r"invalid JSON at byte (\d+)", message)
    assert abs(int(place[1]) - whole.index("424242")) <= 4 if place else ".size_counts[30]" in message
