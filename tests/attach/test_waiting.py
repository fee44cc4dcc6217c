"""A library that waits for `attach` or `resume`."""
import contextlib

import pytest

from support.attaching import PROGRAMS, attached, attaching, leaked, plugin, serving
from support.compiler import compile_program
from support.figures import blocks, heap, heap_sites, process_with
from support.processes import children, prefix_for
from support.product import TRACELENS, report, tracelens
from support.pythons import VERSIONS, python

# Nothing here reaches malloc: not its input, nor its small objects.
LINKED_LIST = """
import os
def add(rest):
    return (rest, None)
kept = None
os.write(1, b"ready\\n")
while os.read(0, 100):
    for _ in range(100):
        kept = add(kept)
    os.write(1, b"done\\n")
"""


@contextlib.contextmanager
def waiting(folder, command, way="preload", status=0):
    prefix = ["env", "TRACELENS_WAIT=1", *prefix_for("preload", folder / "whole.json")]
    if way == "run":
        prefix = [TRACELENS, "run", "--wait", "-o", folder / "whole.json", "--"]
    with serving([*prefix, *command]) as program:
        yield program
        program.stdin.close()
        assert program.wait() == status


def waiter(folder, binding="now"):
    return waiting(folder, [compile_program(PROGRAMS / "waiter.c", f"-Wl,-z,relro,-z,{binding}")])


@pytest.mark.parametrize("way", ["run", "preload"])
def test_it_records_from_the_attach_on(tmp_path, way):
    with waiting(tmp_path, [compile_program(PROGRAMS / "service.c")], way, status=3) as program:
        program.tell("leak")
        program.tell("children")
        pid = program.pid if way == "preload" else children(program.pid)[0]
        with attached(pid, tmp_path / "profile.json", "--leaks") as attach:
            for line in ("leak", "cache", "churn", "saved"):
                program.tell(line)
    for figures in (attach.figures, report(tmp_path / "whole.json")):
        process = process_with(figures, "leak_requests")
        assert leaked(process) == {"leak_requests": 100 * 48} and process["totals"]["unmatched_frees"] == 0
        assert heap(process, "free_by_saved_pointer") == blocks(100, 72)


@pytest.mark.parametrize("binding", ["lazy", "now"])
def test_frees_pass_no_hook_until_threads_wake_it_together(tmp_path, binding):
    with waiter(tmp_path, binding) as program:
        program.tell("churn")
        program.tell("threads")
        with attached(program.pid, tmp_path / "profile.json") as attach:
            program.tell("")
            assert program.tell("frees") == "libtrace.so\n"
    assert heap(attach.figures["processes"][0], "churn") == blocks(400, 40)
    with waiter(tmp_path, binding) as program:
        program.tell("churn")
        assert program.tell("frees") == "libc.so.6\n"


@pytest.mark.parametrize("before", ["sandbox", "fork"])
def test_no_free_is_missed_after_it(tmp_path, before):
    with waiter(tmp_path) as program:
        program.tell(before)
        pid = children(program.pid)[0] if before == "fork" else program.pid
        with attached(pid, tmp_path / "profile.json") as attach:
            program.tell("churn")
    assert heap(attach.figures["processes"][0], "churn") == blocks(100, 40)


@pytest.mark.parametrize("hashes", ["gnu", "sysv"])
def test_libraries_still_reach_the_programs_own_malloc(tmp_path, hashes):
    program = compile_program(PROGRAMS / "own_malloc.c", plugin(), f"-Wl,--hash-style={hashes}")
    with waiting(tmp_path, [program]):
        pass


def test_a_killed_attach_leaves_the_run_paused(tmp_path):
    with waiter(tmp_path) as program:
        with attaching(program.pid, tmp_path / "killed.json") as attach:
            attach.kill()
        assert tracelens("attach", program.pid, "--for", "1ms", "-o", tmp_path / "profile.json").returncode == 0


@pytest.mark.parametrize("version", VERSIONS)
def test_python_wakes_at_its_next_object(tmp_path, version):
    with waiting(tmp_path, [python(version), "-S", "-c", LINKED_LIST]) as program:
        program.tell("")
        with attached(program.pid, tmp_path / "profile.json", "--leaks") as attach:
            for _ in range(30):
                program.tell("")
    (process,) = attach.figures["processes"]
    kept = sum(site["unfreed_blocks"] for site in heap_sites(process, "add"))
    # Some tuples come from Python's free list, which holds 2,000 at most.
    assert 1000 <= kept <= 3000 and process["totals"]["leaked_bytes"] == 0


def test_an_exec_does_not_end_the_recording(tmp_path):
    script = "import os, sys; print('ready', flush=True); os.read(0, 1) and os.execv(sys.executable, sys.orig_argv)"
    with waiting(tmp_path, [python("debian"), "-Sc", script]) as program:
        with attached(program.pid, tmp_path / "part.json"):
            # `attach` asks after the program every 0.1 s, and one of those times must meet an exec.
            for _ in range(60):
                program.stdin.write(b"\n")
                program.output.expect("ready\n")
        # That works only on a run that is paused again.
        assert tracelens("attach", program.pid, "--for", "1ms", "-o", tmp_path / "next.json").returncode == 0
