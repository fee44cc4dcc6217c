"""`top`, in a pseudo-terminal whose output a terminal emulator turns into a screen."""
import contextlib
import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios
import time
from pathlib import Path

import pyte
import pytest

from support.compiler import compile_program
from support.grower import eventually, grower, growing
from support.processes import children, started
from support.product import ROOT, TRACELENS, execute, report, tracelens

ENTER, ESCAPE, DOWN = "\r", "\x1b", "\x1bOB"
LEAVES_ALTERNATE_SCREEN = b"\x1b[?1049l"


class Emulator(pyte.Screen):
    """Adds the two sequences that scroll by several lines, which pyte lacks."""

    def scroll(self, count, edge, step):
        row = self.cursor.y
        self.cursor.y = (self.margins or (0, self.lines - 1))[edge]
        for _ in range(count or 1):
            step()
        self.cursor.y = row

    def scroll_up(self, count):
        self.scroll(count, 1, self.index)

    def scroll_down(self, count):
        self.scroll(count, 0, self.reverse_index)


class Parser(pyte.ByteStream):
    csi = {**pyte.ByteStream.csi, "S": "scroll_up", "T": "scroll_down"}
    events = pyte.ByteStream.events | {"scroll_up", "scroll_down"}


class View:
    def __init__(self, columns, rows):
        self.ours, self.theirs = pty.openpty()
        self.screen = Emulator(columns, rows)
        self.stream = Parser(self.screen)
        self.raw = b""
        self.resize(columns, rows)
        self.first_modes = termios.tcgetattr(self.theirs)

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        fcntl.ioctl(self.ours, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, keys):
        os.write(self.ours, keys.encode())

    def text(self):
        while select.select([self.ours], [], [], 0.02)[0]:
            piece = os.read(self.ours, 65536)
            self.raw += piece
            self.stream.feed(piece)
        return "\n".join(line.rstrip() for line in self.screen.display)

    def expect(self, pattern, without=None):
        deadline = time.monotonic() + 30
        while not (match := re.search(pattern, text := self.text(), re.MULTILINE)) or (without and without in text):
            assert time.monotonic() < deadline, f"no {pattern!r} in\n{text}"
        return match

    def wait(self):
        """Returns the exit status, once the terminal is as it was."""
        eventually(lambda: self.text() is None or self.process.poll() is not None)
        self.text()
        assert termios.tcgetattr(self.theirs) == self.first_modes
        assert self.raw.count(b"\x1b[?1049h") == self.raw.count(LEAVES_ALTERNATE_SCREEN)
        return self.process.returncode

    def after_view(self):
        return self.raw.rpartition(LEAVES_ALTERNATE_SCREEN)[2].decode()


@contextlib.contextmanager
def top(folder, *arguments, size=(80, 24), env=None):
    view = View(*size)
    # The emulator lacks some of xterm's newer sequences, and screen's description has fewer.
    env = {"TERM": "screen", "LC_ALL": "C.UTF-8", **(env or {})}
    try:
        with started(["setsid", "--ctty", "env", "--default-signal", "-u", "LINES", "-u", "COLUMNS", TRACELENS, "top",
                      *arguments], env=env, cwd=folder, stdin=view.theirs, stdout=view.theirs,
                     stderr=view.theirs) as view.process:
            yield view
    finally:
        os.close(view.ours)
        os.close(view.theirs)


def test_figures_sorting_and_search(tmp_path):
    with growing(tmp_path) as run, top(tmp_path, run.pid) as view:
        view.expect(r"▾LIVE +GROWTH +ALLOCS/S +LINE\n +2.00 MiB +0 +0 +load_settings grower.c:29")
        view.expect(r"^Heap +2.0\d MiB .*\n.*█\nRSS +[\d.]+ MiB .*\n.*\nAllocs/s")
        run.step("cache 1024")
        run.step("churn")
        view.expect(r"load_settings.*\n +1000 KiB +\+1000 KiB +\d+ +add_to_cache grower.c:30")
        view.type("s")
        view.expect(r"▾GROWTH.*\n.*add_to_cache")
        view.type("s")
        view.expect(r"▾ALLOCS/S.*\n.* [1-9][\d,]* +churn")
        view.type("/CACHE" + ENTER)
        view.expect(r"1 line with 'CACHE'.*\n.*\n.*add_to_cache", without="churn")
        view.type("rz")
        view.expect(r"1000 KiB +0 +0 +add_to_cache")
        view.type(ESCAPE)
        view.expect("load_settings")
        view.type("q")
        assert view.wait() == 0
        run.step("cache 1")


def test_callers_and_pause(tmp_path):
    with growing(tmp_path) as run, top(tmp_path, run.pid) as view:
        run.step("cache 1024")
        view.expect("load_settings.*\n.*1000 KiB.*add_to_cache")
        view.type("p")
        view.expect("PAUSED")
        run.step("cache 1024")
        view.type(DOWN + ENTER)
        view.expect(r"Callers of add_to_cache grower.c:30\n.*\n +750 KiB .*serve_search.*\n +250 KiB .*serve_login")
        view.type(ENTER)
        view.expect(r"Callers of add_to_cache.* ← serve_search.*\n.*\n +750 KiB .*main grower.c")
        view.type("p")
        view.expect(r"1.46 MiB .*main grower.c", without="PAUSED")
        view.type("\x7f\x7f")
        view.expect(r"1.95 MiB .*add_to_cache", without="Callers")


def test_the_process_picker_and_the_snapshot_key(tmp_path):
    with growing(tmp_path) as run, top(tmp_path, run.pid) as view:
        run.step("child")
        [child] = children(children(run.pid)[0])
        view.expect("1 of 2 processes")
        view.type("t")
        view.expect(rf"{child} +3.00 MiB .* └ .*grower")
        view.type("j" + ENTER)
        view.expect(rf"pid {child} (.|\n)*3.00 MiB .*work_in_child")
        view.type("W")
        [process] = report(tmp_path / view.expect(r"wrote (\S+json)")[1])["processes"]
        assert (process["pid"], process["holders"][0]["name"]) == (child, "g_buffers")
        os.kill(child, signal.SIGKILL)
        view.expect(f"Process {child} has ended")
        view.expect(r"COMMAND\n.*grower", without="└")
        view.type(ENTER)
        view.expect("load_settings")


def test_resizing(tmp_path):
    with growing(tmp_path) as run, top(tmp_path, run.pid) as view:
        view.expect("load_settings")
        view.resize(200, 50)
        view.expect(r"BYTES/S +BLOCKS +LINE\n.*load_settings grower.c:29 ← main(.|\n)*q quit.*\Z")
        view.expect(r"^.{197}now$")
        for size in [(1, 1), (10, 2), (24, 13), (500, 3), (3, 100)]:
            view.resize(*size)
            view.type("t?h" + ENTER + ESCAPE + "\x7f")
            view.text()
        view.resize(40, 10)
        view.expect(r"▾LIVE +LINE\n.*load_settings(.|\n)*q quit.*\Z")
        view.type("q")
        assert view.wait() == 0


@pytest.mark.parametrize("locale, shown", [("C.UTF-8", "漢"), ("C", "?")])
def test_names_stay_text(tmp_path, locale, shown):
    with growing(tmp_path, program=[grower(), "\x1b[2J\x1b]0;title\x07"]) as run:
        run.step("odd")
        with top(tmp_path, run.pid, size=(200, 24), env={"LC_ALL": locale}) as view:
            view.expect(re.escape(rf"allocate_oddly odd\x1b]0;title\x07\x1b[2J{shown}\xff.c:1"))
            assert b"\x1b]0" not in view.raw and (locale != "C" or view.raw.isascii())
        assert "\x1b" not in tracelens("top", run.pid, "--once").stdout


@pytest.mark.parametrize("ending", ["\x03", signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_the_terminal_is_restored_though_the_collector_is_stopped(tmp_path, ending):
    with growing(tmp_path) as run, top(tmp_path, run.pid) as view:
        view.expect("load_settings")
        collector = children(run.pid)[1]
        os.kill(collector, signal.SIGSTOP)
        try:
            view.type("s")
            view.expect("▾GROWTH")
            view.type(ending) if isinstance(ending, str) else view.process.send_signal(ending)
            assert view.wait() == 0
        finally:
            os.kill(collector, signal.SIGCONT)


def test_the_last_figures_outlast_the_program(tmp_path):
    with growing(tmp_path) as run, top(tmp_path, run.pid) as view:
        view.expect("load_settings")
        os.kill(children(run.pid)[0], signal.SIGKILL)
        assert view.wait() == 0
        assert re.search("2.00 MiB.*load_settings(.|\n)*has ended", view.after_view())


def test_quitting_ends_a_program_that_top_started(tmp_path):
    script = "echo to $((1+1)) streams; echo and stderr >&2; exec cat"
    with top(tmp_path, "-o", "app.json", "--", "sh", "-c", script) as view:
        pid = view.expect(r"pid (\d+) +cat")[1]
        assert b"to 2 streams" not in view.raw
        view.type("q")
        assert view.wait() == 0
    assert re.search(r"to 2 streams\s+and stderr(.|\n)*wrote .*app.json", view.after_view())
    assert not Path(f"/proc/{pid}").exists()
    assert report(tmp_path / "app.json")["complete"]


@pytest.mark.parametrize("command, status, text", [(["sh", "-c", "echo bye; exit 7"], 7, "bye"),
                                                   (["./missing"], 127, "cannot run ./missing")])
def test_top_ends_as_its_program_does(tmp_path, command, status, text):
    with top(tmp_path, "--", *command) as view:
        assert view.wait() == status
        assert text in view.after_view()


@pytest.mark.slow
def test_once_does_not_wait_for_a_program_that_cannot_be_traced(tmp_path):
    with started([TRACELENS, "top", "--once", "--", compile_program(ROOT / "tests/top/grower.c", "-static")],
                 cwd=tmp_path, stderr=subprocess.PIPE) as once:
        assert once.wait(60) == 2 and "is not being traced" in once.stderr.read().decode()


def test_an_unknown_terminal_is_taken_for_xterm(tmp_path):
    with growing(tmp_path) as run, top(tmp_path, run.pid, env={"TERM": "no-such-terminal"}) as view:
        view.expect("load_settings")


def test_once_leads_with_the_frames_of_the_report(tmp_path):
    program = compile_program(ROOT / "tests/top/containers.cpp")
    with growing(tmp_path, program=[program]) as run:
        result = tracelens("top", run.pid, "--once", "--top", "0")
        assert tracelens("snapshot", run.pid, "-o", tmp_path / "now.json").returncode == 0
    shown = re.findall(r"^ +([\d.]+ \w+) .* ([\d,]+)  (\S+) containers.cpp:(\d+)", result.stdout, re.MULTILINE)
    listed = tracelens("report", tmp_path / "now.json", "--by", "unfreed", "--top", "0").stdout
    own = [(name, blocks) for _, blocks, name, _ in shown if name != "main"]
    assert own == [("add_page", "600"), ("add_id", "1"), ("add_note", "1")]
    for _, _, name, line in shown:
        assert re.search(rf"\d%  {name} +containers.cpp:{line}\b", listed)
    [process] = report(tmp_path / "now.json")["processes"]
    blocks = re.findall(r"^ +[\d.]+ \w+ +0 +0 +0 +([\d,]+)  ", result.stdout, re.MULTILINE)
    assert sum(int(count.replace(",", "")) for count in blocks) == process["totals"]["unfreed_blocks"]


def test_rates_are_in_proportion_where_a_few_stacks_stand_for_many(tmp_path):
    with growing(tmp_path) as run:
        run.step("scatter")

        def look():
            text = tracelens("top", run.pid, "--once", "--sort", "rate").stdout
            rates = {name: int(rate.replace(",", "")) for rate, name in
                     re.findall(r"0 B +\S+ +([\d,]+) .*  (often|seldom) ", text)}
            return "estimates" in text and len(rates) == 2 and (text, rates)

        text, rates = eventually(look)
    total = int(re.search(r"([\d,]+) allocations/s", text)[1].replace(",", ""))
    assert (rates["often"], rates["seldom"]) == pytest.approx((0.75 * total, 0.25 * total), rel=0.15)
    assert re.search(r"2.00 MiB +0 +0 +0 +1  load_settings", text)


def test_once_says_what_the_figures_lack(tmp_path):
    with growing(tmp_path, "--sample", "4KiB", "--delay", "1h") as run:
        text = tracelens("top", run.pid).stdout
    assert "recording is paused" in text and "one sample per 4.00 KiB" in text


def test_once_with_a_program_of_its_own(tmp_path):
    result = tracelens("top", "--once", "--", "sleep", "1000", cwd=tmp_path)
    assert result.returncode == 0 and re.search(r"sleep 1000(.|\n)*LIVE", result.stdout) and "wrote" in result.stderr


@pytest.mark.parametrize("arguments, cause", [
    ([], "either a process id"), (["1", "--", "true"], "either a process id"), (["./app"], "not a process id"),
    (["2147483647"], "no process"), (["1", "--sort", "size"], "--sort"),
    (["-o", "missing/a.json", "--", "true"], "folder"),
])
def test_bad_usage_gets_one_line(tmp_path, arguments, cause):
    result = tracelens("top", *arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr


def test_the_pid_of_run_stands_for_its_program(tmp_path):
    with growing(tmp_path) as run:
        assert "paused in 1 process" in tracelens("pause", run.pid).stderr
        assert "on in 1 process" in tracelens("resume", run.pid).stderr
        assert tracelens("snapshot", run.pid, "-o", tmp_path / "now.json").returncode == 0
        assert [each["pid"] for each in report(tmp_path / "now.json")["processes"]] == children(run.pid)[:1]


def test_the_command_loads_no_terminal_library():
    assert not re.search("curses|tinfo", execute(["readelf", "--dynamic", TRACELENS]).stdout)
