"""-o and --events leave the program's own streams whole, and reach files that cannot be replaced."""
import filecmp
import json
import os
import shlex
import socket

import pytest

from support.figures import blocks, heap, process_with, sound
from support.processes import prefix_for, started
from support.product import TRACELENS, execute, report, run
from support.zoo import program, unshare

SIMPLE = blocks(10, 32, kept=2)
WAYS = pytest.mark.parametrize("way", ["run", "preload"])


def shell_words(way, profile, events=None):
    return shlex.join(map(str, ["env", *([f"TRACELENS_EVENTS={events}"] if events else []), *prefix_for(way, profile)]))


def bash(folder, script):
    result = execute(["bash", "-ec", script], cwd=folder)
    assert result.returncode == 0, result.stderr
    return result.stdout


def check_profile(folder, text):
    (folder / "copy.json").write_text(text)
    assert heap(process_with(sound(report(folder / "copy.json")), "load"), "load") == SIMPLE


def check_events(lines):
    events = [json.loads(line) for line in lines]
    assert [event["args"] for event in events if event["function"] == "malloc"].count([32]) >= SIMPLE.count


@pytest.mark.parametrize("name", ["/dev/stdout", "log"])
@pytest.mark.parametrize("redirect", [">", ">>"])
@pytest.mark.parametrize("output", ["profile", "events"])
def test_a_file_that_is_standard_output_keeps_every_line(tmp_path, output, redirect, name):
    (tmp_path / "log").write_text("earlier\n")
    traced = shell_words("run", name) if output == "profile" else shell_words("run", "p.json", name)
    bash(tmp_path, f"{{ echo before; {traced} {program('simple.c')}; echo after; }} {redirect} log")
    lines = (tmp_path / "log").read_text().splitlines()
    own = ["earlier"] * (redirect == ">>") + ["before", "simple"]
    assert (lines[:len(own)], lines[-1]) == (own, "after")
    ours = lines[len(own):-1]
    check_profile(tmp_path, "\n".join(ours)) if output == "profile" else check_events(ours)


@WAYS
def test_events_do_not_land_inside_the_programs_line(tmp_path, way):
    # A snapshot returns once the collector has dealt with the events so far.
    script = f"printf first; {program('simple.c')} >/dev/null; {TRACELENS} snapshot $$ -o s.json; echo ' half'"
    traced = shell_words(way, "p.json", "/dev/stdout")
    first, *events = bash(tmp_path, f"{traced} sh -c {shlex.quote(script)}").splitlines()
    assert first == "first half"
    check_events(events)


@WAYS
def test_a_profile_on_a_socket(tmp_path, way):
    """As a service's standard output is."""
    ours, theirs = socket.socketpair()
    with ours, started([*prefix_for(way, "/dev/stdout"), program("simple.c")], stdout=theirs) as process:
        theirs.close()
        ours.settimeout(30)
        first, profile = ours.makefile().read().split("\n", 1)
        assert (first, process.wait(30)) == ("simple", 0)
    check_profile(tmp_path, profile)


@WAYS
def test_both_outputs_into_commands_of_the_shell(tmp_path, way):
    traced = shell_words(way, "/dev/fd/8", "/dev/fd/9")
    assert bash(tmp_path, f"{traced} {program('simple.c')} 8> >(cat >profile) 9> >(cat >events)") == "simple\n"
    check_profile(tmp_path, (tmp_path / "profile").read_text())
    check_events((tmp_path / "events").read_text().splitlines())


def test_a_descriptor_that_is_not_open_is_refused(tmp_path):
    result = run(tmp_path, ["echo", "ran"], "--events", "/dev/fd/3").result
    assert (result.returncode, result.stdout) == (125, "") and "fd/3" in result.stderr


def test_a_pipe_of_their_own_gets_events_while_the_program_runs(tmp_path):
    os.mkfifo(tmp_path / "events")
    command = ["env", "TRACELENS_EVENTS=events", *prefix_for("run", "p.json"), "cat"]
    with started(["cat", "events"], cwd=tmp_path) as reader, started(command, cwd=tmp_path) as process:
        reader.output.expect('"function":"malloc"')
        process.stdin.close()
        assert process.wait(30) == 0


def test_an_earlier_runs_events_go_even_if_there_are_none(tmp_path):
    (tmp_path / "events").write_text("earlier\n")
    assert run(tmp_path, ["true"], "--events", "events", "--delay", "1h").result.returncode == 0
    assert (tmp_path / "events").read_text() == ""


@WAYS
@pytest.mark.parametrize("folder", ["rw", "ro"])
@pytest.mark.parametrize("earlier", ["", "x" * 100_000], ids=["empty", "longer"])
def test_a_bind_mounted_file(tmp_path, way, folder, earlier):
    """As after `docker run -v FILE:FILE`, with or without --read-only."""
    (tmp_path / "inside").mkdir()
    for name in ("p.json", "p.html"):
        (tmp_path / name).write_text(earlier)
        (tmp_path / "inside" / name).touch()
    result = execute([*unshare("--mount"), "sh", "-ec", f"""
        mount --bind -o {folder} inside inside; mount --bind p.json inside/p.json; mount --bind p.html inside/p.html
        {shell_words(way, "inside/p.json")} {program("simple.c")}
        {TRACELENS} view inside/p.json -o inside/p.html; {TRACELENS} view inside/p.json -o plain.html"""], cwd=tmp_path)
    assert (result.returncode, result.stdout.split()[0]) == (0, "simple"), result.stderr
    check_profile(tmp_path, (tmp_path / "p.json").read_text())
    assert filecmp.cmp(tmp_path / "p.html", tmp_path / "plain.html", shallow=False)
    assert sorted(os.listdir(tmp_path / "inside")) == ["p.html", "p.json"]


def test_a_full_disk_leaves_a_bind_mounted_file_as_it_was(tmp_path):
    (tmp_path / "small").mkdir()
    (tmp_path / "p.json").touch()
    result = execute([*unshare("--mount"), "sh", "-c", f"""
        mount -t tmpfs -o size=4k none small; echo earlier >small/p.json; mount --bind small/p.json p.json
        {shell_words("run", "p.json")} bash -c true; echo $?; cat p.json"""], cwd=tmp_path)
    assert result.stdout == "125\nearlier\n" and "no space" in result.stderr
