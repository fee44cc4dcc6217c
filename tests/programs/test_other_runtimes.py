"""Java and Node say which flags name their code, and with those flags a site leads with the application's method."""
import re
from pathlib import Path

import pytest

from support.product import ROOT, execute, run, tracelens

JAVA_FLAGS = ["-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"]
NODE_FLAGS = ["--perf-basic-prof", "--interpreted-frames-native-stack"]


def advised_flags(traced):
    return [flag.rstrip(",") for notice in traced.report()["notices"] if notice["code"] == "unnamed_code"
            for flag in notice["text"].split() if flag.startswith("-")]


def trace(folder, command):
    traced = run(folder, command)
    assert traced.result.returncode == 0, traced.result.stderr
    Path(f"/tmp/perf-{int(traced.result.stdout)}.map").unlink(missing_ok=True)
    return traced


def first_site(traced):
    text = tracelens("report", traced.profile, "--by", "peak", "--top", "1").stdout
    return re.search(r"^ +[\d.]+ \w+ +\d+% +(.*)", text[text.index("Held at the peak"):], re.MULTILINE)[1]


def test_java(tmp_path):
    assert execute(["javac", "-d", tmp_path, ROOT / "tests/programs/inputs/Shop.java"]).returncode == 0
    assert advised_flags(trace(tmp_path, ["java", "Shop"])) == JAVA_FLAGS
    assert advised_flags(trace(tmp_path, ["java", "-Xbatch", *JAVA_FLAGS[1:], "Shop"])) == JAVA_FLAGS
    # -Xbatch, so that the method is compiled by the same call on any machine.
    traced = trace(tmp_path, ["java", "-Xbatch", *JAVA_FLAGS, "Shop"])
    assert advised_flags(traced) == []
    assert first_site(traced).startswith("Shop.stock")


@pytest.mark.parametrize("count", [0, 1, 2])
def test_node(tmp_path, count):
    traced = trace(tmp_path, ["node", *NODE_FLAGS[:count], ROOT / "tests/collector/jit/buffers.js"])
    assert advised_flags(traced) == (NODE_FLAGS if count < 2 else [])
    assert first_site(traced).startswith("keepBuffer") == (count == 2)
