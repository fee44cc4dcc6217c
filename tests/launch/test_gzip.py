"""An output whose name ends in .gz is compressed, and every command reads such a profile."""
import gzip
import json
import subprocess

import pytest

from support.figures import heap
from support.processes import prefix_for, started
from support.product import execute, report, tracelens
from support.zoo import program


def unpacked(path):
    """By gzip itself, which also checks the sum."""
    return subprocess.run(["gzip", "-dc", path], check=True, capture_output=True).stdout


@pytest.fixture(scope="module")
def profiles(tmp_path_factory):
    """One that takes several pieces to read and write, compressed and plain."""
    folder = tmp_path_factory.mktemp("gzip")
    packed, plain = folder / "a.json.gz", folder / "a.json"
    result = tracelens("run", "-o", packed, "--", "/usr/bin/python3", "-c", "import asyncio, email.parser")
    assert result.returncode == 0, result.stderr
    plain.write_bytes(unpacked(packed))
    assert plain.stat().st_size > max(1 << 20, 3 * packed.stat().st_size)
    return packed, plain


def test_a_preloaded_program_writes_one_too(tmp_path):
    names = "a.json", "a.json.gz"
    for name in names:
        assert execute([*prefix_for("preload", tmp_path / name), program("simple.c")]).returncode == 0
    plain, packed = (heap(report(tmp_path / name)["processes"][0]) for name in names)
    assert packed == plain
    assert json.loads(unpacked(tmp_path / "a.json.gz"))["complete"]


@pytest.mark.parametrize("arguments", ["report {} --json", "check {} --json", "diff {} {} --json", "view {} -o -",
                                       "export {} --format rows -o -", "symbolize {} -o -"])
def test_every_command_reads_it_as_the_plain_one(profiles, arguments):
    packed, plain = (tracelens(*arguments.replace("{}", str(path)).split()) for path in profiles)
    assert (packed.returncode, packed.stdout) == (plain.returncode, plain.stdout)
    assert packed.stdout != ""


def test_the_name_does_not_matter_for_reading(profiles, tmp_path):
    data = profiles[1].read_bytes()
    (tmp_path / "in_parts.json").write_bytes(gzip.compress(data[:1000]) + gzip.compress(data[1000:]))
    (tmp_path / "plain.json.gz").write_bytes(data)
    assert report(tmp_path / "in_parts.json") == report(tmp_path / "plain.json.gz") == report(profiles[1])


@pytest.mark.parametrize("arguments", ["export --format pprof", "symbolize"])
def test_other_outputs_follow_their_name(profiles, tmp_path, arguments):
    for name in "out", "out.gz":
        tracelens(*arguments.split(), profiles[0], "-o", tmp_path / name)
    assert unpacked(tmp_path / "out.gz") == (tmp_path / "out").read_bytes() != b""


def test_snapshots_and_a_second_run_keep_the_extension(tmp_path):
    wait = "until [ -e a.snapshot.2.json.gz ]; do sleep 0.05; done; echo ready; read -r line"
    env = {"TRACELENS_SNAPSHOT_EVERY": "50ms", "TRACELENS_SNAPSHOT_KEEP": "100000"}
    with started([*prefix_for("preload", tmp_path / "a.json.gz"), "sh", "-c", wait], cwd=tmp_path, env=env) as first:
        first.output.expect("ready")
        assert json.loads(unpacked(tmp_path / "a.snapshot.1.json.gz"))["snapshot"]
        assert tracelens("run", "-o", "a.json.gz", "true", cwd=tmp_path).returncode == 0
    assert json.loads(unpacked(tmp_path / "a.2.json.gz"))["processes"][0]["command"] == ["true"]


def test_events_are_refused_such_a_name(tmp_path):
    result = tracelens("run", "--events", "events.gz", "touch", "ran", cwd=tmp_path)
    assert result.returncode != 0 and "not compressed" in result.stderr
    assert list(tmp_path.iterdir()) == []
