"""A blocking transfer moves all its bytes, however often its thread is stopped."""
import os
import pty
import socket
import tty

import pytest

from support.attaching import PROGRAMS, serving
from support.compiler import compile_program
from support.figures import eventually
from support.processes import prefix_for, state
from support.product import report, tracelens
from support.sandbox import without_ptrace

SIZE = 4 << 20
DATA = (bytes(range(251)) * (SIZE // 251 + 1))[:SIZE]
STEP = 700_000


@pytest.mark.parametrize("stop", ["attach", "ptrace", "signal", "signal-stack"])
@pytest.mark.parametrize("call", ["write", "writev", "pwritev2", "send", "sendmsg", "sendfile", "splice", "recv",
                                  "recvmsg"])
def test_a_transfer_is_finished(tmp_path, call, stop):
    prefix = [] if stop == "attach" else prefix_for("preload", tmp_path / "exit.json")
    launcher = without_ptrace() if stop.startswith("signal") else []
    ours, theirs = socket.socketpair()
    command = [*launcher, *prefix, compile_program(PROGRAMS / "transfer.c"), call, theirs.fileno(),
               *([stop] if stop == "signal-stack" else [])]
    with ours, theirs, serving(command, pass_fds=[theirs.fileno()]) as program, ours.makefile("rb") as reader:
        def move(start, end):
            if call.startswith("recv"):
                ours.sendall(DATA[start:end])
            else:
                assert reader.read(end - start) == DATA[start:end]

        theirs.close()
        ours.settimeout(30)
        for start in range(0, 3 * STEP, STEP):
            move(start, start + STEP)
            eventually(lambda: state(program.pid) == "S", "the transfer to wait")
            look = ["attach", "--for", "1ms"] if stop == "attach" else ["snapshot"]
            result = tracelens(*look, program.pid, "--leaks", "-o", tmp_path / "now.json")
            assert result.returncode == 0, result.stderr
            assert report(tmp_path / "now.json")["processes"][0]["totals"]["leaked_bytes"] == 0
        move(3 * STEP, SIZE)
        program.output.expect(f"^{SIZE} {SIZE}\n")
        assert program.wait() == 0


def test_sendfile_to_a_terminal_is_finished(tmp_path):
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    with serving([compile_program(PROGRAMS / "transfer.c"), "sendfile", theirs], pass_fds=[theirs]) as program, \
            open(ours, "rb") as reader:
        os.close(theirs)
        assert reader.read(STEP) == DATA[:STEP]
        assert tracelens("attach", "--for", "1ms", program.pid, "--leaks", "-o", tmp_path / "now.json").returncode == 0
        assert reader.read(SIZE - STEP) == DATA[STEP:]
        program.output.expect(f"^{SIZE} {SIZE}\n")
