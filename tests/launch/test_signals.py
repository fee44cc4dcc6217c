"""Under `run`, each signal reaches the program exactly once, however it was sent."""
import contextlib
import os
import select
import signal
from pathlib import Path

import pytest

from support.compiler import compile_program
from support.figures import entries, eventually, final_report
from support.processes import children, in_terminal, prefix_for, started, state
from support.product import execute
from support.zoo import is_alive, unshare

RUN = prefix_for("run", "p.json")
MARK = signal.SIGRTMAX
CATCHABLE = sorted(signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP, MARK})


def signal_log():
    return compile_program(Path(__file__).with_name("signal_log.c"))


class Logged:
    """A signal_log.c under the `run` that has this pid."""

    def __init__(self, process, output, pid):
        self.process, self.output, self.pid = process, output, pid
        output.expect(r"\d+\r?\n")
        self.program = children(pid)[0]

    def order(self, order):
        self.process.stdin.write(f"{order}\n".encode())
        return self.output.expect("done\n").string

    def received(self):
        """The signals so far. `run` keeps their order, so any that it was still to pass on come before the mark."""
        os.kill(self.pid, MARK)
        lines = self.output.expect(rf"{int(MARK)} 0\r?\n").string.replace("^C", "").splitlines()[:-1]
        return [tuple(map(int, line.split())) for line in lines if line != "done"]


@contextlib.contextmanager
def logged(folder, role="group leader"):
    with contextlib.ExitStack() as stack:
        options = {"start_new_session": True} if role == "session leader" else {"process_group": 0}
        if role == "member":
            leader = stack.enter_context(started(["env", "--block-signal", "cat"], process_group=0))
            leader.stdin.write(b"ready")
            leader.output.expect("ready")
            options = {"process_group": leader.pid}
        process = stack.enter_context(started([*RUN, signal_log()], cwd=folder, **options))
        yield Logged(process, process.output, process.pid)


def to_pid(app, number):
    os.kill(app.pid, number)


def to_group(app, number):
    os.killpg(os.getpgid(app.pid), number)


def to_each_process(app, number):
    """As systemd stops a service: the main process, and then every other."""
    for pid in [app.pid, *children(app.pid)]:
        os.kill(pid, number)


@pytest.mark.parametrize("send", [to_pid, to_group, to_each_process])
@pytest.mark.parametrize("role", ["session leader", "group leader", "member"])
def test_every_signal_arrives_once(tmp_path, role, send):
    with logged(tmp_path, role) as app:
        for number in CATCHABLE:
            send(app, number)
            assert app.received() == [(number, 0)]


def test_the_same_signal_by_each_way_in_turn(tmp_path):
    with logged(tmp_path) as app:
        for send in [to_group, to_pid, to_pid, to_each_process, to_pid, to_group, to_group] * 3:
            send(app, signal.SIGTERM)
            assert app.received() == [(signal.SIGTERM, 0)]


def test_a_burst_of_real_time_signals_is_counted_exactly(tmp_path):
    with logged(tmp_path) as app:
        for send in [to_group, to_pid, to_pid] * 100:
            send(app, signal.SIGRTMIN)
        assert app.received() == [(signal.SIGRTMIN, 0)] * 300


def test_queued_values_keep_their_order(tmp_path):
    with logged(tmp_path) as app:
        for value in range(1, 6):
            assert execute(["/bin/kill", "-s", int(signal.SIGRTMIN), "-q", value, app.pid]).returncode == 0
        assert app.received() == [(signal.SIGRTMIN, value) for value in range(1, 6)]


def test_the_program_signals_its_own_group(tmp_path):
    with logged(tmp_path) as app:
        assert app.order("signal-group") == f"{int(signal.SIGUSR1)} 0\ndone\n"
        assert app.received() == []


@pytest.mark.parametrize("role, send, times", [
    ("group leader", to_group, 1), ("member", to_group, 0), ("member", to_pid, 1),
    ("group leader", to_each_process, 1)])
def test_a_program_that_makes_its_own_group(tmp_path, role, send, times):
    """Untraced, the leader of a group would stay in it, and a member would leave."""
    with logged(tmp_path, role) as app:
        app.order("leave-group")
        send(app, signal.SIGTERM)
        assert app.received() == [(signal.SIGTERM, 0)] * times


@pytest.mark.parametrize("match", [["-x", "tracelens"], ["-f", "signal_log"]], ids=["run", "program"])
def test_a_signal_to_the_processes_that_have_a_name(tmp_path, match):
    with logged(tmp_path) as app:
        named = set(map(int, execute(["pgrep", *match]).stdout.split()))
        for pid in [app.pid, *children(app.pid)]:
            if pid in named:
                os.kill(pid, signal.SIGTERM)
        assert app.received() == [(signal.SIGTERM, 0)]


def test_a_signal_for_the_parent_reaches_the_parent_of_run(tmp_path):
    script = """trap 'echo got' USR1; "$@" sh -c 'kill -USR1 $PPID'; echo $?"""
    assert execute(["sh", "-c", script, "sh", *RUN], cwd=tmp_path).stdout == "got\n0\n"


def test_signals_from_outside_a_container(tmp_path):
    with started([*unshare("--pid", "--kill-child", "--mount-proc"), *RUN, signal_log()], cwd=tmp_path) as outer:
        app = Logged(outer, outer.output, eventually(lambda: children(outer.pid), "pid 1")[0])
        for number in (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT, signal.SIGTERM, signal.SIGWINCH, signal.SIGRTMIN):
            to_pid(app, number)
            assert app.received() == [(number, 0)]


def test_ctrl_c_and_a_hang_up_when_run_leads_the_session(tmp_path):
    log = tmp_path / "log"
    os.mkfifo(log)
    keeps_running = ["sh", "-c", 'exec "$0" >log 0<>input', signal_log()]
    os.mkfifo(tmp_path / "input")
    with started(["cat", log]) as reader, in_terminal([*RUN, *keeps_running], cwd=tmp_path) as (process, terminal):
        app = Logged(process, reader.output, process.pid)
        terminal.type("\x03")
        reader.output.expect(f"^{int(signal.SIGINT)} 0\n")
        assert app.received() == []
        terminal.hang_up()
        assert app.received() == [(signal.SIGHUP, 0), (signal.SIGCONT, 0)]
        process.kill()


def test_killing_run_kills_the_program(tmp_path):
    with logged(tmp_path) as app:
        family = children(app.pid)
        to_pid(app, signal.SIGKILL)
        eventually(lambda: not any(map(is_alive, family)), "every process to end")
    assert final_report(tmp_path / "p.json")["complete"]
    assert entries(tmp_path / "p.json")[0]["ending"] != "exited"


@pytest.mark.parametrize("stop", ["itself", "pid", "group"])
@pytest.mark.parametrize("resume", ["pid", "group", "program"])
def test_run_and_the_program_stop_and_go_on_together(tmp_path, stop, resume):
    with logged(tmp_path) as app:
        targets = {"pid": app.pid, "group": -app.pid, "program": app.program}
        app.process.stdin.write(b"stop\n") if stop == "itself" else os.kill(targets[stop], signal.SIGSTOP)
        eventually(lambda: state(app.pid) == state(app.program) == "T", "both to stop")
        assert os.WSTOPSIG(os.waitpid(app.pid, os.WUNTRACED)[1]) == signal.SIGSTOP
        os.kill(targets[resume], signal.SIGCONT)
        assert app.received() == [(signal.SIGCONT, 0)]


def test_a_stopped_program_is_killed(tmp_path):
    with logged(tmp_path) as app:
        os.kill(app.program, signal.SIGSTOP)
        eventually(lambda: state(app.pid) == "T", "run to stop")
        os.kill(app.program, signal.SIGKILL)
        assert app.process.wait(20) == 128 + signal.SIGKILL
    assert entries(tmp_path / "p.json")[0]["status"] == signal.SIGKILL


def test_the_program_inherits_what_is_blocked_and_ignored(tmp_path):
    setting = ["env", "--block-signal=USR1", "--ignore-signal=HUP,CHLD"]
    show = ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]
    assert execute([*setting, *RUN, *show], cwd=tmp_path).stdout == execute([*setting, *show]).stdout


def test_run_holds_no_descriptor_that_the_program_has_closed(tmp_path):
    ours, theirs = os.pipe()
    command = [*RUN, "bash", "-c", f"exec >&- {theirs}>&-; read line"]
    with started(command, cwd=tmp_path, pass_fds=[theirs]) as process, open(ours) as pipe:
        os.close(theirs)
        for end in (pipe, process.stdout):
            assert select.select([end], [], [], 20)[0] and not end.read()
        process.stdin.write(b"\n")
        assert process.wait(20) == 0
