"""`tracelens view`, and the browser tests beside this file, which `npm test` in viewer/web also runs."""
import json
import os
import stat
from pathlib import Path

import pytest

from support import dotnet
from support.figures import eventually
from support.locks import exclusive
from support.product import BUILD, ROOT, execute, run, tracelens

WEB = ROOT / "viewer/web"
SCRIPTS = sorted(Path(__file__).parent.glob("*.test.mjs"))
NO_DESKTOP = {"DISPLAY": "", "WAYLAND_DISPLAY": ""}


def run_node(script, **env):
    result = execute(["node", "--test", script], env={"TEST_BUILD_DIR": str(BUILD), **env}, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture(scope="session")
def packages():
    installed = WEB / "node_modules/.package-lock.json"
    with exclusive("web-packages"):
        if not installed.exists() or installed.stat().st_mtime < (WEB / "package-lock.json").stat().st_mtime:
            result = execute(["npm", "ci", "--no-audit", "--no-fund"], cwd=WEB, timeout=600)
            assert result.returncode == 0, result.stderr


@pytest.fixture
def profile(tmp_path):
    return run(tmp_path, ["ls"]).profile


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.name)
def test_in_chromium(packages, script):
    run_node(script)


@pytest.mark.slow
@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.name)
def test_in_firefox(packages, script):
    run_node(script, TEST_BROWSER="firefox")


def test_dotnet_in_chromium(packages):
    try:
        program = {"TEST_DOTNET": str(dotnet.dotnet()), "TEST_ASSEMBLY": str(dotnet.program("Scenarios"))}
    except dotnet.NoDotnet as reason:
        pytest.skip(str(reason))
    run_node(Path(__file__).with_name("dotnet.mjs"), **program, **dotnet.environment())


def test_without_a_desktop_it_prints_the_path_of_a_private_page(tmp_path, profile):
    result = tracelens("view", profile, env={"TMPDIR": str(tmp_path), **NO_DESKTOP})
    page = Path(result.stdout.rstrip("\n"))
    assert page.parent.parent == tmp_path
    assert stat.S_IMODE(page.stat().st_mode) == 0o600
    assert page.read_text().startswith("<!doctype html>")


def test_on_a_desktop_it_opens_the_page_and_does_not_wait(tmp_path, profile):
    opened, release = tmp_path / "opened", tmp_path / "release"
    os.mkfifo(release)
    opener = tmp_path / "xdg-open"
    opener.write_text(f'#!/bin/sh\necho "$1" > {opened}\nread -r line < {release}\n')
    opener.chmod(0o755)
    result = tracelens("view", profile, env={"TMPDIR": str(tmp_path), "DISPLAY": ":99", "PATH": str(tmp_path)})
    eventually(opened.exists, "the opener")
    release.write_text("\n")
    assert opened.read_text() == result.stdout


def test_a_profile_has_the_times_of_its_periodic_snapshots_for_the_timeline(tmp_path):
    wait = "until [ -e profile.snapshot.2.json ]; do sleep 0.05; done"
    profile = run(tmp_path, ["sh", "-c", wait], "--snapshot-every", "50ms", "--snapshot-keep", "100000").profile
    whole, second = (json.loads(path.read_text())["processes"][0]
                     for path in (profile, tmp_path / "profile.snapshot.2.json"))
    assert len(second["snapshots_ns"]) == 2
    assert whole["snapshots_ns"][:2] == second["snapshots_ns"]
    assert second["start_ns"] < second["snapshots_ns"][0] < second["snapshots_ns"][1] <= second["end_ns"]


def test_it_never_writes_over_the_profile(profile):
    before = profile.read_bytes()
    result = tracelens("view", profile, "-o", profile)
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert profile.read_bytes() == before


def test_nor_over_any_of_a_series(tmp_path, profile):
    second = tmp_path / "second.json"
    second.write_bytes(profile.read_bytes())
    assert tracelens("view", profile, second, "-o", second).returncode == 2
    assert second.read_bytes() == profile.read_bytes()


def test_a_bad_profile_leaves_an_existing_page(tmp_path, profile):
    page = tmp_path / "page.html"
    page.write_text("kept")
    profile.write_bytes(profile.read_bytes()[:200])
    result = tracelens("view", profile, "-o", page)
    assert result.returncode == 2 and "cut off" in result.stderr
    assert page.read_text() == "kept"
