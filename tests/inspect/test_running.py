"""snapshot, pause, resume and --delay."""
import json
import os
import re
import resource
import select
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.compiler import compile_program
from support.processes import collector_of
from support.product import LIBRARY, TRACELENS, execute, functions, report, run, tracelens
from support.running import until_hung_up
from support.sandbox import without_ptrace


@pytest.fixture(scope="module")
def program():
    return compile_program(Path(__file__).parent / "programs/service.c")


@pytest.fixture(params=["ptrace", "signal"])
def launcher(request):
    """A command prefix for each way in which the collector stops threads."""
    return without_ptrace() if request.param == "signal" else []


class Service(subprocess.Popen):
    def __init__(self, folder, command, env=None, launcher=(), **options):
        self.folder = Path(folder)
        self.profile = self.folder / "profile.json"
        env = {"LD_PRELOAD": str(LIBRARY), "TRACELENS_OUTPUT": str(self.profile), **(env or {})}
        # The collector must start under the launcher's filter too.
        command = [*launcher, "env", *(f"{name}={value}" for name, value in env.items()), *command]
        super().__init__(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, **options)

    def step(self):
        self.stdin.write(b"\n")
        assert self.stdout.readline() == b"ready\n"

    def ask(self, command, *options):
        result = tracelens(command, self.pid, *options, cwd=self.folder)
        assert result.returncode == 0, result.stderr

    def snapshot(self, *options, name="snapshot.json"):
        self.ask("snapshot", "-o", name, *options)
        [process] = report(self.folder / name)["processes"]
        return process

    def leaked_bytes(self):
        process = self.snapshot("--leaks")
        assert "leaked_bytes" in process["totals"], process["leaks_unknown"]
        return process["totals"]["leaked_bytes"]

    @contextmanager
    def being_scanned(self):
        """Its one thread was waiting in a system call, and now stands still: under ptrace, or in our handler."""
        self.await_status("State:\tS")
        with subprocess.Popen([TRACELENS, "snapshot", str(self.pid), "--leaks"], cwd=self.folder) as asker:
            self.await_status("State:\tt", "SigBlk:\tffff", unless=lambda: asker.poll() is not None)
            yield

    def await_status(self, *texts, unless=lambda: False):
        deadline = time.monotonic() + 30
        while not any(text in Path(f"/proc/{self.pid}/status").read_text() for text in texts) and not unless():
            assert time.monotonic() < deadline
            time.sleep(0.001)


def serving(folder, command, **options):
    return until_hung_up(Service(folder, command, **options))


def private_kib(pid):
    return int(re.search(r"Private_Dirty: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1])


@pytest.mark.parametrize("option", ["--leaks", "--holders"])
@pytest.mark.parametrize("target", ["parent", "child"])
def test_a_heap_that_a_fork_shares_stays_shared(tmp_path, target, option):
    program = compile_program(Path(__file__).parent / "programs/children.c")
    with serving(tmp_path, [program, "idle_beside_parent"]) as service:
        child = int(service.stdout.readline())
        before = private_kib(child)
        pid = child if target == "child" else service.pid
        result = tracelens("snapshot", pid, option, "-o", "s.json", cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        [scanned] = report(tmp_path / "s.json")["processes"]
        assert scanned["totals"]["leaked_bytes"] == (70 if target == "child" else 0)
        # The heap has 22 MiB.
        assert private_kib(child) - before < 64


def test_snapshots_follow_the_heap(tmp_path, program):
    with serving(tmp_path, [program, "steps"]) as service:
        first = service.snapshot()
        assert first["totals"]["unfreed_bytes"] == 1070
        assert "--leaks" in first["leaks_unknown"] and first["rss"]["total_bytes"] > 0
        service.step()
        service.step()
        process = service.snapshot("--leaks")
        assert {functions(site)[0]: site["leaked_bytes"] for site in process["sites"]} == {"keep": 0, "lose": 210}
        assert tracelens("check", tmp_path / "snapshot.json", "--max-leaked", "209").returncode == 1
    final = report(service.profile)
    assert final["complete"] and final["processes"][0]["totals"]["allocations"] == 6


def test_default_names_replace_nothing(tmp_path, program):
    with serving(tmp_path, [program, "steps"]) as service:
        service.ask("snapshot")
        service.ask("snapshot")
    assert len(list(tmp_path.glob(f"tracelens.service.snapshot.{service.pid}*.json"))) == 2


def test_a_snapshot_holds_one_process_of_a_tree(tmp_path, program):
    with serving(tmp_path, ["sh", "-c", f"true; {program} steps; true"]) as shell:
        child = execute(["pgrep", "-P", shell.pid]).stdout.strip()
        assert tracelens("snapshot", child, "--leaks", "-o", tmp_path / "child.json").returncode == 0
        [process] = report(tmp_path / "child.json")["processes"]
        assert (process["pid"], process["totals"]["leaked_bytes"]) == (int(child), 70)


def test_pause_and_resume(tmp_path, program):
    with serving(tmp_path, [program, "steps"]) as service:
        service.ask("pause")
        service.step()
        service.step()
        assert service.snapshot()["totals"]["unfreed_bytes"] == 70
        service.ask("resume")
        service.step()
    process = report(service.profile)["processes"][0]
    assert [process["totals"][name] for name in ["allocations", "unfreed_bytes", "unmatched_frees"]] == [4, 1140, 0]
    assert process["totals"]["leaked_bytes"] == 2 * 70
    assert json.loads(service.profile.read_bytes())["processes"][0]["is_partly_recorded"]
    assert ["paused or delayed" in warning for warning in report(service.profile)["warnings"]] == [True]


@pytest.mark.parametrize("delay, ended_by", [("1h", "resume"), ("1s", "time")])
def test_delay(tmp_path, program, delay, ended_by):
    with serving(tmp_path, [program, "steps"], env={"TRACELENS_DELAY": delay}) as service:
        service.ask("resume") if ended_by == "resume" else time.sleep(1.1)
        assert service.snapshot()["totals"]["allocations"] == 0
        service.step()
    totals = report(service.profile)["processes"][0]["totals"]
    assert [totals[name] for name in ["allocations", "unfreed_bytes", "unmatched_frees"]] == [2, 1070, 0]
    assert totals["leaked_bytes"] == 70
    assert ["paused or delayed" in warning for warning in report(service.profile)["warnings"]] == [True]


def test_waits_neither_fail_nor_start_again(tmp_path, program, launcher):
    with serving(tmp_path, [program, "waits"], launcher=launcher) as service:
        deadline = time.monotonic() + 20
        while not select.select([service.stdout], [], [], 0.02)[0]:
            assert service.leaked_bytes() == 0
            assert time.monotonic() < deadline
        assert service.stdout.readline() == b"ended\n"


def test_signals_and_cancellation_still_work(tmp_path, program, launcher):
    with serving(tmp_path, [program, "signals"], launcher=launcher) as service:
        # More than the smallest stack could hold, if each left a frame there.
        for _ in range(60):
            service.ask("snapshot", "--leaks", "-o", "snapshot.json")
        service.step()
        assert service.leaked_bytes() == 0


def test_a_signal_during_the_scan_still_interrupts(tmp_path, program, launcher):
    with serving(tmp_path, [program, "signal_during_scan"], launcher=launcher) as service:
        with service.being_scanned():
            service.send_signal(signal.SIGUSR1)
        assert select.select([service.stdout], [], [], 20)[0]


def test_the_program_goes_on_if_the_collector_dies_during_the_scan(tmp_path, program, launcher):
    with serving(tmp_path, [program, "signal_during_scan"], launcher=launcher) as service:
        collector = collector_of(service.pid)
        with service.being_scanned():
            os.kill(collector, signal.SIGKILL)
        service.send_signal(signal.SIGUSR1)
        assert select.select([service.stdout], [], [], 20)[0]


def test_busy_threads_leak_nothing(tmp_path, program, launcher):
    with serving(tmp_path, [program, "busy"], launcher=launcher) as service:
        assert [service.leaked_bytes() for _ in range(40)] == [0] * 40


def test_an_exit_among_busy_threads_leaks_nothing(tmp_path, program):
    for _ in range(10):
        traced = run(tmp_path, [program, "exit_while_busy"])
        assert traced.result.returncode == 0, traced.result.stderr
        assert traced.report()["processes"][0]["totals"]["leaked_bytes"] == 0


def test_a_scan_never_kills_a_program_in_exec(tmp_path, program, launcher):
    with serving(tmp_path, [program, "execs"], launcher=launcher) as service:
        service.stdin.write(b"\n")
        statuses = {tracelens("snapshot", service.pid, "--leaks", "-o", tmp_path / "s.json").returncode
                    for _ in range(60)}
        assert statuses <= {0, 2} and service.poll() is None


def test_a_suspended_process_has_a_snapshot_but_no_verdict(tmp_path, program):
    with serving(tmp_path, [program, "steps"]) as service:
        service.send_signal(signal.SIGSTOP)
        os.waitpid(service.pid, os.WUNTRACED)
        assert "suspended" in service.snapshot("--leaks")["leaks_unknown"]
        service.send_signal(signal.SIGCONT)
        assert service.leaked_bytes() == 70


def test_no_root_is_needed(program):
    user = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        for source, part in [(TRACELENS, "bin"), (LIBRARY, "lib"), (program, "bin")]:
            (folder / part).mkdir(exist_ok=True)
            shutil.copy(source, folder / part)
        env = {"LD_PRELOAD": str(folder / "lib/libtrace.so")}
        with serving(folder, [folder / "bin/service", "steps"], env=env, **user) as service:
            result = execute([folder / "bin/tracelens", "snapshot", service.pid, "--leaks"], cwd=folder, **user)
            assert result.returncode == 0 and "70 B leaked" in result.stderr, result.stderr


@pytest.mark.parametrize("command", ["snapshot", "pause", "resume"])
@pytest.mark.parametrize("pid, cause", [
    ("redis", "not a process id"), ("0", "not a process id"), ("12 34", "not a process id"),
    ("12\n34", "not a process id"), ("99999999999999999999", "not a process id"), ("2147483647", "no process"),
    (os.getpid(), "not being traced"),
], ids=["name", "zero", "two", "two lines", "huge", "unused", "untraced"])
def test_a_bad_pid_gets_one_line(tmp_path, command, pid, cause):
    result = tracelens(command, pid, cwd=tmp_path)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr
    assert not list(tmp_path.iterdir())


def test_the_collector_need_not_grow_its_table_of_descriptors(tmp_path, program):
    with serving(tmp_path, [program, "steps"]) as service:
        status = Path(f"/proc/{collector_of(service.pid)}/status").read_text()
    room = int(status.split("FDSize:")[1].split()[0])
    assert room >= min(16384, resource.getrlimit(resource.RLIMIT_NOFILE)[1])


def test_the_collectors_own_pid_and_a_bad_path_are_refused(tmp_path, program):
    with serving(tmp_path, [program, "steps"]) as service:
        assert "not being traced" in tracelens("snapshot", collector_of(service.pid), cwd=tmp_path).stderr
        result = tracelens("snapshot", service.pid, "-o", tmp_path / "missing/s.json")
        assert (result.returncode, result.stderr.count("\n")) == (2, 1)


def test_snapshots_of_redis_diff_to_the_code_that_stores_keys(tmp_path):
    command = ["redis-server", "--port", "0", "--unixsocket", "redis.sock", "--save", "", "--logfile", "redis.log"]
    client = ["redis-cli", "-s", tmp_path / "redis.sock"]
    with Service(tmp_path, command) as redis:
        try:
            deadline = time.monotonic() + 20
            while execute([*client, "ping"]).stdout != "PONG\n":
                assert time.monotonic() < deadline
                time.sleep(0.05)
            redis.snapshot(name="before.json")
            keys = "".join(f"SET key:{number} {'v' * 200}\r\n" for number in range(20000))
            assert "errors: 0, replies: 20000" in execute([*client, "--pipe"], input=keys).stdout
            after = redis.snapshot("--leaks", name="after.json")
            assert execute([*client, "dbsize"]).stdout == "20000\n"
        finally:
            redis.terminate()
    assert after["totals"]["leaked_bytes"] == 0
    changes = json.loads(tracelens("diff", tmp_path / "before.json", tmp_path / "after.json", "--json").stdout)
    largest = changes["sites"][0]
    assert "setCommand" in functions(largest)
    assert largest["delta"]["unfreed_blocks"] == 20000 and largest["delta"]["unfreed_bytes"] >= 20000 * 200
    assert any("dbAdd" in functions(site) and site["delta"]["unfreed_blocks"] == 20000 for site in changes["sites"])
