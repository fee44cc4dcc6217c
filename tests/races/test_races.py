"""The collector's threads under ThreadSanitizer, through scans, snapshots, checkpoints and folding."""
import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support.compiler import compile_program
from support.figures import entries, eventually, heap
from support.product import BUILD, ROOT, execute, report, tracelens

SANITIZED = BUILD / "races/bin/tracelens"
pytestmark = pytest.mark.skipif(not SANITIZED.exists(), reason="run scripts/build_tests.sh")


@pytest.fixture
def sanitizer(tmp_path):
    """The variables for a run. The test fails if the sanitizer has anything to say."""
    yield {"TSAN_OPTIONS": f"log_path={tmp_path}/races"}
    assert not (found := "".join(path.read_text() for path in tmp_path.glob("races.*"))), found


@contextlib.contextmanager
def busy_program(folder, sanitizer, *options, status=0):
    command = [SANITIZED, "run", "-o", "p.json", *options, "--", compile_program(Path(__file__).with_name("busy.c"))]
    with subprocess.Popen(command, cwd=folder, env={**os.environ, **sanitizer}, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        yield int(run.stdout.readline())
        _, stderr = run.communicate(timeout=120)
        assert run.returncode == status, stderr


def test_the_collector_is_instrumented():
    entry = re.search(r" T (_ZN9tracelens6server7collect\w+)\n", execute(["nm", SANITIZED]).stdout)[1]
    assert "__tsan_func_entry" in execute(["objdump", f"--disassemble={entry}", SANITIZED]).stdout


def test_snapshots_and_checkpoints_while_children_come_and_go(tmp_path, sanitizer):
    profile = tmp_path / "p.json"
    with busy_program(tmp_path, sanitizer, "--events", "events.jsonl") as pid:
        def ask_until_checkpoint():
            for request in (["snapshot", "--leaks", "-o", "s.json"], ["snapshot", "-o", "s.json"]):
                result = tracelens(*request, pid, cwd=tmp_path)
                assert result.returncode == 0, result.stderr
            return entries(profile)
        eventually(ask_until_checkpoint, "a checkpoint", 60)
    figures = report(profile)
    assert figures["complete"] and len(figures["processes"]) > 2
    assert heap(figures["processes"][0], "leak").unfreed_bytes == 777


def test_a_pause_and_a_kill(tmp_path, sanitizer):
    with busy_program(tmp_path, sanitizer, status=128 + signal.SIGKILL) as pid:
        for request in ("pause", "resume"):
            assert tracelens(request, pid).returncode == 0
        os.kill(pid, signal.SIGKILL)
    assert entries(tmp_path / "p.json")[0]["ending"] == "killed"


def test_exits_at_once_and_stacks_past_the_budget(tmp_path, sanitizer):
    scale = compile_program(ROOT / "scripts/bench/workloads/scale.cpp", "-O1")
    script = '"$0" 1 100000 17 5000 & for copy in 1 2 3; do "$0" 2 2000 8 5000 & done; wait'
    result = execute([SANITIZED, "run", "-o", "p.json", "--max-memory", "16MiB", "--", "sh", "-c", script, scale],
                     env=sanitizer, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "[folded callees]" in (tmp_path / "p.json").read_text()
    assert [entry["ending"] for entry in entries(tmp_path / "p.json")].count("exited") == 5
