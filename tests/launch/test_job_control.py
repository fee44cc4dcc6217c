"""Jobs of an interactive shell behave under `run` as they do untraced."""
import shlex

import pytest

from support.figures import eventually
from support.processes import PROMPT, interactive_shell, prefix_for, state


@pytest.fixture
def shell(tmp_path):
    with interactive_shell(tmp_path) as terminal:
        yield terminal


@pytest.fixture(params=["untraced", "run"])
def traced(request):
    return shlex.join(map(str, prefix_for(request.param, "p.json")))


def check_reads_the_terminal(shell, word):
    shell.type(f"{word}\n")
    shell.expect(f"<{word}>")


def check_status(shell, status):
    shell.expect(PROMPT)
    shell.type("echo status=$?\n")
    assert shell.expect(r"status=(\d+)")[1] == str(status)
    shell.expect(PROMPT)


ECHO = "sed 's/.*/<&>/'"


@pytest.mark.parametrize("wrapper", ["", "timeout 100"], ids=["plain", "own-group"])
def test_ctrl_z_and_fg(shell, traced, wrapper):
    shell.type(f"""{traced} {wrapper} sh -c 'echo pid=$$; exec "$@"' sh {ECHO}\n""")
    reader = int(shell.expect(r"pid=(\d+)\r")[1])
    for word in ("one", "two"):
        check_reads_the_terminal(shell, word)
        shell.type("\x1a")
        shell.expect("Stopped")
        # The shell knows only of its own child, and a reader that is not yet stopped would take the next line.
        eventually(lambda: state(reader) == "T", "the reader to stop")
        check_status(shell, 148)
        shell.type("fg\n")
    check_reads_the_terminal(shell, "three")
    shell.type("\x04")
    check_status(shell, 0)


@pytest.mark.parametrize("name, status", [("TSTP", 148), ("STOP", 147)])
def test_a_program_that_stops_itself(shell, traced, name, status):
    shell.type(f"{traced} sh -c 'kill -{name} $$; exit 7'\n")
    check_status(shell, status)
    shell.type("fg\n")
    check_status(shell, 7)


def test_a_background_job_that_reads_the_terminal(shell, traced):
    shell.type(f"set -b; {traced} {ECHO} &\n")
    shell.expect("Stopped")
    shell.type("jobs -l\n")
    shell.expect(rf"(?s)Stopped \(tty input\).*{PROMPT}")
    shell.type("fg\n")
    check_reads_the_terminal(shell, "one")
    shell.type("\x03")
    check_status(shell, 130)


def test_ctrl_c_ends_a_script_that_waits_for_the_program(shell, traced, tmp_path):
    (tmp_path / "script").write_text(f"{traced} {ECHO}\nexit 5\n")
    shell.type("bash script\n")
    check_reads_the_terminal(shell, "one")
    shell.type("\x03")
    check_status(shell, 130)


def test_a_shell_with_jobs_of_its_own(shell, traced):
    shell.type(f"PS1=inner'> ' {traced} bash --norc --noediting\n")
    shell.expect("inner> ")
    shell.type(f"{ECHO}\n")
    check_reads_the_terminal(shell, "one")
    shell.type("\x1a")
    shell.expect("(?s)Stopped.*inner> ")
    shell.type("kill -9 %1; disown -a; suspend\n")
    shell.expect(PROMPT)
    shell.type("fg\n")
    shell.expect("inner> ")
    shell.type("exit 3\n")
    check_status(shell, 3)
