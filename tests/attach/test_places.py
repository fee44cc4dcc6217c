"""Containers and other users, and the places where attaching is refused."""
import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.attaching import PROGRAMS, attached, footprint, leaked, service, serving
from support.compiler import compile_program
from support.figures import eventually
from support.isolation import AS_USER, scratch_place
from support.platforms import MUSL_CC, built
from support.processes import children, started, state
from support.product import execute, report, tracelens
from support.sandbox import under_filter
from support.zoo import unshare

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


@contextlib.contextmanager
def container(root, compiler, set_up):
    """Yields the service in a root that has only it and its libc, and its pid."""
    program = compile_program(PROGRAMS / "service.c", compiler=compiler)
    loader = re.search(r"interpreter: (\S+)]", execute(["readelf", "-l", program]).stdout)[1]
    for path in [loader, *([] if compiler else re.findall(r"=> (/\S+)", execute(["ldd", program]).stdout))]:
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path[1:])
    shutil.copy(program, root / "only-in-here")
    for folder in ("tmp", "proc"):
        (root / folder).mkdir()
    script = f"mount --bind {root} {root} && cd {root} && {set_up} && exec chroot . /only-in-here"
    with serving([*unshare("--mount", "--net", "--pid", "--fork", "--kill-child"), "sh", "-c", script]) as process:
        yield process, children(process.pid)[0]


@pytest.mark.parametrize("libc", ["glibc", "musl"])
@pytest.mark.parametrize("root", ["writable", "read-only"])
def test_a_container_with_no_tracelens_in_it(tmp_path, libc, root):
    if libc == "musl":
        built("lib/libtrace-musl.so")
    set_up = "true" if root == "writable" else "mount -t proc none proc && mount -o remount,bind,ro ."
    with container(tmp_path / "root", MUSL_CC if libc == "musl" else None, set_up) as (program, pid):
        before = footprint(pid)
        for _ in range(2):
            with attached(pid, tmp_path / "profile.json", "--holders") as attach:
                for line in ("cache", "churn", "children", "leak"):
                    program.tell(line)
            first, forked, *spawned = attach.figures["processes"]
            assert leaked(first) == {"leak_requests": 100 * 48} and first["command"] == ["/only-in-here"]
            assert leaked(forked) == {"start_children": 333}
            assert root == "read-only" or leaked(spawned[0]) == {"main": 777}
            assert footprint(pid) == before and not list((tmp_path / "root/tmp").iterdir())
        program.stdin.close()
        program.output.expect("bye\n")
        assert program.wait() == 3


@needs_root
def test_a_process_of_another_user_who_cannot_read_the_library(tmp_path):
    with scratch_place() as place:
        (place.folder / "lib").chmod(0o700)
        shutil.copy(compile_program(PROGRAMS / "service.c"), place.folder)
        with serving([*AS_USER, place.folder / "service"]) as program:
            with attached(program.pid, tmp_path / "profile.json", "--leaks",
                          command=[place.folder / "bin/tracelens"]) as attach:
                program.tell("leak")
    assert leaked(attach.figures["processes"][0]) == {"leak_requests": 100 * 48}


@needs_root
def test_a_filter_that_allows_attaching_is_obeyed(tmp_path):
    with service(prefix=under_filter("kill", "mincore", "tkill", "prctl", "madvise")) as program:
        for _ in range(2):
            with attached(program.pid, tmp_path / "profile.json", "--leaks") as attach:
                program.tell("churn")
                program.tell("leak")
            assert leaked(attach.figures["processes"][0]) == {"leak_requests": 100 * 48}


def check_refusal(program, folder, words, command=None):
    maps = Path(f"/proc/{program.pid}/maps").read_text()
    arguments = ["attach", program.pid, "--for", "1ms", "-o", folder / "refused.json"]
    result = execute([*command, *arguments]) if command else tracelens(*arguments)
    assert result.returncode == 2 and result.stderr.count("\n") == 1 and re.search(words, result.stderr), result.stderr
    assert Path(f"/proc/{program.pid}/maps").read_text() == maps and not (folder / "refused.json").exists()


def test_a_static_program_is_refused(tmp_path):
    with serving([compile_program(PROGRAMS / "awkward.c", "-static"), "fiber"]) as program:
        check_refusal(program, tmp_path, "statically linked.*Link it dynamically")


@pytest.mark.parametrize("call", ["socket", "mremap", "sendto"])
def test_a_filter_that_would_kill_is_refused(tmp_path, call):
    with service(prefix=under_filter("kill", call)) as program:
        check_refusal(program, tmp_path, "seccomp filter.*--wait")
        program.tell("leak")


def test_a_suspended_process_is_refused(tmp_path):
    with service() as program:
        program.send_signal(signal.SIGSTOP)
        eventually(lambda: state(program.pid) == "T", "the stop")
        check_refusal(program, tmp_path, "suspended.*SIGCONT")
        assert state(program.pid) == "T"


def test_a_process_that_is_being_debugged_is_refused(tmp_path):
    seize = "import ctypes, sys; print(ctypes.CDLL(None).ptrace(0x4206, int(sys.argv[1]), 0, 0), flush=True); input()"
    with (service() as program,
          started([sys.executable, "-c", seize, program.pid], stderr=subprocess.DEVNULL) as debugger):
        debugger.output.expect("^0\n")
        check_refusal(program, tmp_path, f"being debugged, by process {debugger.pid}")


@needs_root
def test_without_the_right_to_trace_it_is_refused():
    with scratch_place() as place, service() as program:
        check_refusal(program, place.folder, "CAP_SYS_PTRACE.*sudo", [*AS_USER, place.folder / "bin/tracelens"])


@needs_root
def test_a_waiting_library_needs_no_ptrace():
    with scratch_place() as place:
        shutil.copy(compile_program(PROGRAMS / "service.c"), place.folder)
        prefix = [*AS_USER, *place.prefix("preload"), "TRACELENS_WAIT=1"]
        with serving([*prefix, place.folder / "service"]) as program:
            forbidding = shutil.copy(under_filter("errno", "ptrace")[0], place.folder)
            command = [*AS_USER, forbidding, *under_filter("errno", "ptrace")[1:], place.folder / "bin/tracelens"]
            with attached(program.pid, place.folder / "attached.json", "--leaks", command=command) as attach:
                program.tell("leak")
            program.stdin.close()
            assert program.wait() == 3
        eventually(lambda: "checkpoint" not in str(report(place.profile)["notices"]), "the run's own profile")
    assert leaked(attach.figures["processes"][0]) == {"leak_requests": 100 * 48}


@pytest.mark.parametrize("pid, words", [("0", "not a process id"), ("4194305", "there is no process")])
def test_a_wrong_pid(pid, words):
    result = tracelens("attach", pid)
    assert result.returncode == 2 and words in result.stderr
