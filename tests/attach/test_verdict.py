"""What `attach` reports, and what `detach` leaves."""
import ctypes.util
import json
import re

import pytest

from support.attaching import PROGRAMS, attached, attaching, footprint, leaked, plugin, service, serving
from support.compiler import compile_program
from support.figures import blocks, eventually, heap
from support.processes import in_terminal, started
from support.product import TRACELENS, report, tracelens

BUILDS = {"lazy": ["-Wl,-z,lazy"], "relro": ["-Wl,-z,relro,-z,now", "-fno-plt"], "fixed": ["-fno-pie", "-no-pie"]}


def codes(figures):
    return [notice["code"] for notice in figures["notices"]]


@pytest.mark.parametrize("build", BUILDS)
def test_it_finds_the_leaks_since_attaching_and_no_other(tmp_path, build):
    # At a random place below 4 GiB, a block is now and then hidden by a number that equals its address.
    with service(*BUILDS[build], prefix=["setarch", "-R"] if build == "fixed" else []) as program:
        program.tell("leak")
        with attached(program.pid, tmp_path / "profile.json", "--leaks") as attach:
            for line in ("cache", "churn", "libc", f"plugin {plugin()}", "leak", "leak"):
                program.tell(line)
    (process,) = attach.figures["processes"]
    assert leaked(process) == {"leak_requests": 200 * 48, "leak_in_libc": 24, "plugin_copy": 11}
    assert heap(process, "leak_requests") == blocks(200, 48, kept=200)
    assert heap(process, "fill_cache").unfreed_bytes == 100 * 1016
    assert heap(process, "churn").unfreed_bytes == 0
    assert process["totals"]["unmatched_frees"] == 0 and process["is_partly_recorded"]
    assert attach.figures["complete"] and codes(attach.figures) == ["attached"]


@pytest.mark.parametrize("allocator", ["jemalloc", "tcmalloc_minimal", "mimalloc"])
def test_other_allocators(tmp_path, allocator):
    with service(env={"LD_PRELOAD": ctypes.util.find_library(allocator)}) as program:
        for _ in range(2):
            with attached(program.pid, tmp_path / "profile.json", "--leaks") as attach:
                for line in ("cache", "churn", "leak"):
                    program.tell(line)
            (process,) = attach.figures["processes"]
            assert heap(process, "leak_requests") == blocks(100, 48, kept=100)
            # jemalloc's thread cache may keep the address of every block, and nothing tells where that lies.
            assert leaked(process).keys() <= {"leak_requests"} and codes(attach.figures) == ["attached", "hidden_heap"]
            assert allocator == "jemalloc" or leaked(process)["leak_requests"] >= 90 * 48
            checked = tracelens("check", tmp_path / "profile.json", "--max-leaked", "0")
            assert checked.returncode == (1 if leaked(process) else 2)


def test_a_free_through_an_older_pointer_is_seen(tmp_path):
    with service() as program, attached(program.pid, tmp_path / "profile.json", "--leaks") as attach:
        program.tell("saved")
        program.tell("saved")
    (process,) = attach.figures["processes"]
    assert heap(process, "free_by_saved_pointer") == blocks(200, 72) and leaked(process) == {}


def test_holders_are_named_through_older_blocks(tmp_path):
    with service() as program, attached(program.pid, tmp_path / "profile.json", "--holders") as attach:
        program.tell("cache")
    largest = attach.figures["processes"][0]["holders"][0]
    assert (largest["name"], largest["retained_bytes"], largest["retained_blocks"]) == ("g_cache", 100 * 1016, 200)


def test_holders_show_beside_a_larger_child(tmp_path):
    profile = tmp_path / "profile.json"
    with python_service() as program, attached(program.pid, profile, "--holders"):
        program.tell("kept = bytes(77777); os.system(sys.executable + \" -c 'bytes(1 << 25)'\")")
    assert re.search(rf"Holders .* of python3 \(pid {program.pid}\)", tracelens("report", profile).stdout)
    assert json.loads(tracelens("diff", profile, profile, "--json").stdout)["holders"] is not None


def test_without_leaks_they_are_unknown(tmp_path):
    with service() as program:
        assert tracelens("attach", program.pid, "--for", "10ms", "-o", tmp_path / "profile.json").returncode == 0
    (process,) = json.loads((tmp_path / "profile.json").read_text())["processes"]
    assert process["leaks_unknown_code"] == "no_scan" and process["ending"] == "running"


def test_each_attach_counts_from_its_own_start_and_puts_all_back(tmp_path):
    with service("-Wl,-z,now") as program:
        before = footprint(program.pid)
        for times, options in [(1, []), (2, ["--sample", "1"]), (3, ["--calls", "all"]), (1, [])]:
            with attached(program.pid, tmp_path / "profile.json", *options) as attach:
                for _ in range(times):
                    program.tell("leak")
            assert heap(attach.figures["processes"][0], "leak_requests") == blocks(100 * times, 48, kept=100 * times)
            assert footprint(program.pid) == before
            assert program.tell("bindings") == "1 1\n"
            assert program.tell("environment") == "[]\n"


def test_detach_ends_it_and_snapshot_works_meanwhile(tmp_path):
    profile = tmp_path / "profile.json"
    with service() as program:
        for command in ("snapshot", "pause", "detach"):
            refused = tracelens(command, program.pid, cwd=tmp_path)
            assert refused.returncode == 2 and f"`tracelens attach {program.pid}`" in refused.stderr
        with attached(program.pid, profile, "--leaks", interrupts=False) as attach:
            program.tell("leak")
            again = tracelens("attach", program.pid, cwd=tmp_path)
            assert again.returncode == 2 and "traced already" in again.stderr
            assert tracelens("snapshot", program.pid, "--leaks", "-o", tmp_path / "now.json").returncode == 0
            program.tell("leak")
            assert tracelens("detach", program.pid).returncode == 0
            assert leaked(report(profile)["processes"][0]) == {"leak_requests": 200 * 48}
    assert leaked(report(tmp_path / "now.json")["processes"][0]) == {"leak_requests": 100 * 48}
    assert attach.figures["complete"]


def test_children_are_followed(tmp_path):
    with service() as program, attached(program.pid, tmp_path / "profile.json") as attach:
        program.tell("children")
    first, forked, spawned = attach.figures["processes"]
    assert first["pid"] == program.pid
    assert (leaked(forked), leaked(spawned)) == ({"start_children": 333}, {"main": 777})


def test_the_program_ends_as_it_would_have(tmp_path):
    with service() as program, attached(program.pid, tmp_path / "profile.json", interrupts=False) as attach:
        program.tell("leak")
        program.stdin.close()
        program.output.expect("^bye\nstatus 3\n")
        assert program.wait() == 3
    assert leaked(attach.figures["processes"][0]) == {"leak_requests": 100 * 48}


def test_a_killed_attach_is_followed_by_a_detach_and_a_profile(tmp_path):
    with service() as program:
        before = footprint(program.pid)
        with attaching(program.pid, tmp_path / "profile.json", "--leaks") as attach:
            program.tell("leak")
            attach.kill()
        eventually(lambda: program.tell("churn") == "" and footprint(program.pid) == before, "the library to leave")
        assert program.tell("bindings") == "1 1\n"
    eventually(lambda: (tmp_path / "profile.json").exists()
               and "checkpoint" not in codes(report(tmp_path / "profile.json")),
               "the profile")
    assert leaked(report(tmp_path / "profile.json")["processes"][0]) == {"leak_requests": 100 * 48}


def test_top_attaches_to_an_untraced_process(tmp_path):
    with service() as program:
        before = footprint(program.pid)
        with started([TRACELENS, "top", program.pid, "--once", "-o", tmp_path / "profile.json"]) as top:
            eventually(lambda: program.tell("leak") == "" and top.poll() is not None, "top to end")
            assert top.returncode == 0 and "service.c" in top.stdout.read().decode()
        assert footprint(program.pid) == before


def test_detach_ends_a_top_that_has_attached(tmp_path):
    with service() as program:
        with in_terminal([TRACELENS, "top", program.pid, "-o", tmp_path / "profile.json"],
                         env={"TERM": "screen"}) as (top, terminal):
            terminal.expect("GROWTH")
            assert tracelens("detach", program.pid).returncode == 0
            terminal.expect(r"(?s)the recording has ended.*wrote")
            assert top.wait(30) == 0


def python_service():
    """It runs each line of its input as code."""
    return serving(["/usr/bin/python3", "-c", "import ctypes, os, sys\nprint('ready', flush=True)\n"
                    "for line in sys.stdin: exec(line); print('done', flush=True)"])


def test_an_earlier_attach_with_samples_takes_nothing_from_the_next(tmp_path):
    with service() as program:
        for options in (["--sample", "1GiB"], []):
            with attached(program.pid, tmp_path / "profile.json", *options) as attach:
                program.tell("leak")
    assert heap(attach.figures["processes"][0], "leak_requests") == blocks(100, 48, kept=100)


def test_a_detached_program_passes_no_session_on(tmp_path):
    with python_service() as program:
        restart = "os.execv(sys.executable, sys.orig_argv)\n".encode()
        with attached(program.pid, tmp_path / "profile.json"):
            program.stdin.write(restart)
            program.output.expect("ready\n")
        program.stdin.write(restart)
        program.output.expect("ready\n")
        assert program.tell("print(os.getenv('TRACELENS_SESSION'), os.getenv('LD_PRELOAD'))") == "None None\n"


def test_children_are_followed_past_a_dead_session_in_the_environment(tmp_path):
    with service(env={"TRACELENS_SESSION": "off"}) as program, attached(program.pid, tmp_path / "p.json") as attach:
        program.tell("children")
    assert leaked(attach.figures["processes"][2]) == {"main": 777}


def test_a_daemon_that_outlives_the_program_is_told_of(tmp_path):
    with python_service() as program, attached(program.pid, tmp_path / "p.json", interrupts=False) as attach:
        program.tell("ctypes.CDLL(None).daemon(1, 1)")
        attach.wait(30)
    assert any("its children went on" in warning for warning in attach.figures["warnings"])


@pytest.mark.parametrize("title, command", [
    ("shop: worker of /etc/shop.conf", ["shop", "worker", "of", "/etc/shop.conf"]),
    ("shop: worker", ["shop", "worker"]), ("shop", ["shop"])])
def test_a_title_gives_the_programs_name(tmp_path, title, command):
    script = f"$| = 1; $0 = '{title}'; print qq(ready\\n); <STDIN>"
    with serving(["perl", "-e", script]) as program, attached(program.pid, tmp_path / "p.json") as attach:
        pass
    assert attach.figures["processes"][0]["command"] == command


def test_a_path_with_a_space_is_no_title(tmp_path):
    (link := tmp_path / "my shop").symlink_to(compile_program(PROGRAMS / "service.c"))
    for command in ([str(link)], ["sh", "-c", "echo ready; read line", "", ""]):
        with serving(command) as program, attached(program.pid, tmp_path / "p.json") as attach:
            pass
        assert attach.figures["processes"][0]["command"] == command
