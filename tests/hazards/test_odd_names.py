"""Names from the traced program stay text."""
import json
import os
import shutil

import pytest

from support.product import LIBRARY, execute, run, tracelens
from support.zoo import program

ODD = os.fsdecode(b"<script>\x1b[33m\xff\n\"app")


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd")
    path = shutil.copy(program("odd_names.c"), folder / ODD)
    return run(folder, [path, "</script>", ODD, ""], "--events", "events.jsonl")


def test_the_files_are_valid_json_in_utf_8(traced):
    assert traced.result.returncode == 0
    profile = json.loads(traced.profile.read_bytes().decode("utf-8"))
    assert any(thread["name"].startswith("t</b>") for thread in profile["processes"][0]["threads"])
    assert [json.loads(line) for line in (traced.profile.parent / "events.jsonl").read_bytes().decode().splitlines()]


def test_the_report_keeps_what_is_readable(traced):
    (process,) = traced.report()["processes"]
    assert (len(process["command"]), process["command"][1], process["command"][3]) == (4, "</script>", "")
    (frame,) = [site["stack"][0] for site in process["sites"] if site.get("bytes") == 123456]
    assert "fn</script>" in frame["function"] and "<script>" in frame["module"] and "script>" in frame["file"]


def test_no_escape_reaches_the_terminal(traced):
    text = tracelens("report", traced.profile).stdout
    assert "fn</script>" in text
    assert "\x1b" not in text + traced.result.stderr


def test_the_default_output_name_stays_in_the_starting_folder(tmp_path):
    result = execute([program("simple.c")], env={"LD_PRELOAD": str(LIBRARY)}, cwd=tmp_path)
    renamed = execute(["bash", "-c", 'export LD_PRELOAD="$1"; exec -a "../%p/$2" "$0"', program("simple.c"), LIBRARY,
                       ODD * 40], cwd=tmp_path)
    assert (result.returncode, renamed.returncode, renamed.stderr) == (0, 0, "")
    assert [name.startswith("tracelens.") and name.isprintable() for name in os.listdir(tmp_path)] == [True, True]
