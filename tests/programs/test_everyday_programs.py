"""Servers, sandboxed programs and a REPL behave as they do untraced, for root and for an ordinary user."""
import shlex
from pathlib import Path

import pytest

from support.figures import entries, final_report
from support.isolation import AS_USER, isolated, scratch_place, without_summary
from support.processes import PROMPT, interactive_shell
from support.product import execute, report
from support.zoo import needs_root

SCENARIOS = Path(__file__).with_name("scenarios")
OUTPUTS = {
    "sshd": "".join(f"login {number} as tester\n" for number in (1, 2, 3)),
    "chromium": "sum 42\n",
    "man": " demo - a page\n left right\n",
    "file": "text/x-shellscript\n" * 3,
    "nginx": "served\nreloaded\n",
    "postgres": "5000050000\nshut down\n",
}
pytestmark = needs_root
# The untraced runs show that the expected outputs are right.
QUICK_CASES = {("run", "root"), ("preload", "user")}
CASES = [pytest.param(way, user, marks=[] if (way, user) in QUICK_CASES else pytest.mark.slow)
         for way in ("untraced", "run", "preload") for user in ("root", "user")]


def words(command):
    return shlex.join(map(str, command))


@pytest.mark.parametrize("way, user", CASES)
@pytest.mark.parametrize("name", ["sshd", "man", "file", "nginx", pytest.param("chromium", marks=pytest.mark.slow),
                                  pytest.param("postgres", marks=pytest.mark.slow)])
def test_a_scenario(name, way, user):
    with scratch_place() as place:
        env = {"TRACE": words(place.prefix(way)), "AS_USER": words(AS_USER),
               "AS_CHOSEN": words(AS_USER if user == "user" else [])}
        result = execute([*isolated(), SCENARIOS / "common.sh", SCENARIOS / f"{name}.sh"], env=env, cwd=place.folder)
        assert (result.returncode, result.stdout) == (0, OUTPUTS[name]), result.stderr
        assert (without_summary(result.stderr) if way == "run" else result.stderr) == ""
        if way != "untraced":
            assert sum(process["totals"]["allocations"] for process in report(place.profile)["processes"]) > 100


@pytest.mark.parametrize("way, user", CASES)
def test_nodes_repl_with_ctrl_z_and_fg(way, user):
    with scratch_place() as place, interactive_shell(place.folder, AS_USER if user == "user" else []) as shell:
        # In a dumb terminal node leaves Ctrl-Z to the kernel. In any other, it stops itself.
        shell.type(f"TERM=xterm NO_COLOR=1 {words(place.prefix(way))} node\n")
        shell.expect("(?s)Welcome.*> ")
        for factor in (6, 7):
            shell.type(f"{factor} * 1001\r")
            shell.expect(f"(?s){factor * 1001}.*> ")
            shell.type("\x1a")
            shell.expect(f"(?s)Stopped.*{PROMPT}")
            shell.type("fg\n")
            shell.expect("> ")
        shell.type("process.exit(4)\r")
        shell.expect(PROMPT)
        shell.type("echo status=$?\n")
        shell.expect("status=4")
        if way != "untraced":
            assert final_report(place.profile)["complete"]
            assert entries(place.profile)[0]["status"] == 4
