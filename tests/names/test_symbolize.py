"""A stripped program is recorded and deleted, and gets its names afterwards."""
import contextlib
import http.server
import json
import os
import platform
import re
import shlex
import shutil
import socket
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.compiler import compile_program
from support.names import CHAIN, PROGRAMS, copy_of, split_off_debug_file, troubles
from support.platforms import built, output_of
from support.product import BUILD, LIBRARY, ROOT, TRACELENS, execute, report, run, tracelens
from support.zoo import unshare

STORE = PROGRAMS / "store.cpp"


def build_id_of(module):
    return re.search(r"Build ID: (\w+)", output_of("readelf", "-n", module))[1]


@dataclass
class Recorded:
    profile: Path
    debug: Path
    build_id: str
    unstripped: Path


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    app = copy_of(folder, STORE)
    unstripped = run(folder, ["./app"], "--calls", "identity").profile.rename(folder / "unstripped.json")
    (folder / "debug/deep").mkdir(parents=True)
    debug = split_off_debug_file(app).rename(folder / "debug/deep/any name")
    result = Recorded(run(folder, ["./app"], "--calls", "identity").profile, debug, build_id_of(app), unstripped)
    app.unlink()
    return result


def symbolize(folder, profile, *options, env=None):
    """Gives the result and the line on the program. No other cache or server than the test's can be reached."""
    before = profile.read_bytes()
    env = {"DEBUGINFOD_URLS": "", "DEBUGINFOD_CACHE_PATH": str(folder / "cache"), "no_proxy": "*", **(env or {})}
    result = tracelens("symbolize", profile, *options, "-o", folder / "named.json", env=env)
    assert profile.read_bytes() == before
    lines = [line for line in result.stderr.splitlines() if line.startswith("tracelens: app: ")]
    assert len(lines) == 1, result.stderr
    return result, lines[0]


def lasting_parts(profile):
    """What two runs have in common."""
    whole = report(profile)
    (process,) = whole["processes"]
    sites = [(site["count"], site.get("bytes"), site.get("leaked_bytes"), site["stack"]) for site in process["sites"]]
    text = tracelens("report", profile, "--by", "leaked", "--full").stdout.replace(str(profile), "")
    text = re.sub(r"(?m)^ *(lived|live for)  .*\n", "", text)
    return sites, whole["modules"], whole["notices"], text[text.index("leaked", text.index("Leaked")):]


def check_named(folder, recorded):
    assert lasting_parts(folder / "named.json") == lasting_parts(recorded.unstripped)
    assert "app+0x" not in (folder / "named.json").read_text()


def test_the_profile_has_build_ids_and_offsets(recorded):
    profile = json.loads(recorded.profile.read_text())
    (number,) = [at for at, module in enumerate(profile["modules"]) if module["build_id"] == recorded.build_id]
    frames = profile["frames"]
    named = {profile["strings"][function]: offset for function, module, offset
             in zip(frames["function"], frames["module_index"], frames["offset"]) if module == number}
    assert len(named) > 5 and all(name == f"app+{offset:#x}" for name, offset in named.items())
    assert {"path": str(recorded.profile.parent / "app"), "build_id": recorded.build_id,
            "names": "exports"} in report(recorded.profile)["modules"]


def test_from_a_folder(tmp_path, recorded):
    folders = ["--debug-dir", tmp_path, "--debug-dir", recorded.debug.parents[1]]
    result, line = symbolize(tmp_path, recorded.profile, *folders)
    assert result.returncode == 0 and line.endswith(f"names and lines, from {recorded.debug}")
    check_named(tmp_path, recorded)
    assert "Shelf<store::Order>::make" in tracelens("report", tmp_path / "named.json", "--full").stdout

    again = (tmp_path / "named.json").rename(tmp_path / "once.json")
    result, line = symbolize(tmp_path, again)
    assert result.returncode == 0 and "already" in line
    check_named(tmp_path, recorded)


def test_the_report_gives_the_command(tmp_path, recorded):
    profile = Path(shutil.copy(recorded.profile, tmp_path / "it's here.json"))
    text = tracelens("report", profile).stdout
    assert recorded.build_id in text
    words = shlex.split(text.splitlines()[-1].replace("FOLDER", shlex.quote(str(recorded.debug))))
    assert tracelens(*words[1:], cwd=tmp_path).returncode == 0
    assert "symbolize" not in tracelens("report", tmp_path / "named.json").stdout.replace(str(tmp_path), "")


@pytest.mark.parametrize("name", ["app.debug", ".build-id/{0:.2}/{1}.debug"])
@pytest.mark.parametrize("fault", ["other build", "cut off"])
def test_a_wrong_file_is_refused(tmp_path, recorded, name, fault):
    wrong = tmp_path / "debug" / name.format(recorded.build_id, recorded.build_id[2:])
    wrong.parent.mkdir(parents=True)
    whole = recorded.debug.read_bytes()
    wrong.write_bytes(whole[:len(whole) // 2] if fault == "cut off" else compile_program(CHAIN).read_bytes())
    result, line = symbolize(tmp_path, recorded.profile, "--debug-dir", tmp_path / "debug")
    assert result.returncode == 1 and str(wrong) in line and ("cut off" if fault == "cut off" else "differs") in line
    assert lasting_parts(tmp_path / "named.json") == lasting_parts(recorded.profile)


def test_a_package_of_split_units_ends_the_notice(tmp_path):
    output_of("c++", "-O2", "-gdwarf-4", "-gsplit-dwarf", STORE, "-o", "app", cwd=tmp_path)
    whole = run(tmp_path, ["./app"], "--calls", "identity").profile.rename(tmp_path / "whole.json")
    (tmp_path / "debug").mkdir()
    (unit,) = tmp_path.glob("*.dwo")
    output_of("dwp", unit, "-o", tmp_path / "debug/app.dwp")
    unit.unlink()
    traced = run(tmp_path, ["./app"], "--calls", "identity")
    assert len(troubles(traced.report())) == 1
    symbolize(tmp_path, traced.profile, "--debug-dir", tmp_path / "debug")
    assert lasting_parts(tmp_path / "named.json") == lasting_parts(whole)


@pytest.mark.parametrize("arguments, said", [
    ([ROOT / "tests/viewer/version1.json", "-o", "out.json"], "has no build ids"),
    (["profile.json", "--debug-dir", "nowhere", "-o", "out.json"], "cannot read nowhere"),
    (["profile.json", "--debuginfod", "-o", "out.json"], "Set DEBUGINFOD_URLS"),
    (["profile.json", "-o", "profile.json"], "profile.json"),
])
def test_bad_usage(recorded, arguments, said):
    result = tracelens("symbolize", *arguments, cwd=recorded.profile.parent, env={"DEBUGINFOD_URLS": ""})
    assert result.returncode == 2 and said in result.stderr and result.stderr.count("\n") == 1
    assert not (recorded.profile.parent / "out.json").exists()


@contextlib.contextmanager
def serving(answer):
    """A server on a loopback port. `answer` gives the body for a path, or None for a 404."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            body = answer(self.path)
            self.send_response(404 if body is None else 200)
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}"}
        finally:
            server.shutdown()


def without_client_library(folder):
    """Variables under which the command cannot load libdebuginfod, as a static one cannot."""
    (folder / "shadow").mkdir()
    (folder / "shadow/libdebuginfod.so.1").write_text("no library")
    script = folder / "shadow/debuginfod-find"
    script.write_text(f'#!/bin/sh\nunset LD_LIBRARY_PATH\nexec {shutil.which("debuginfod-find")} "$@"\n')
    script.chmod(0o755)
    return {"LD_LIBRARY_PATH": str(folder / "shadow"), "PATH": f"{folder / 'shadow'}:{os.environ['PATH']}"}


@pytest.mark.parametrize("client", ["library", "command"])
def test_a_404_and_then_the_file_and_then_the_cache(tmp_path, recorded, client):
    env = without_client_library(tmp_path) if client == "command" else {}
    files, asked = {}, []
    with serving(lambda path: asked.append(path) or files.get(path)) as urls:
        result, _ = symbolize(tmp_path, recorded.profile, env={**env, **urls})
        assert (result.returncode, asked) == (1, [])

        result, line = symbolize(tmp_path, recorded.profile, "--debuginfod", env={**env, **urls})
        assert result.returncode == 1 and recorded.build_id in line
        assert ("debuginfod does not have it" if client == "library" else "debuginfod-find says") in line

        files[f"/buildid/{recorded.build_id}/debuginfo"] = recorded.debug.read_bytes()
        assert symbolize(tmp_path, recorded.profile, "--debuginfod", env={**env, **urls})[0].returncode == 0
        check_named(tmp_path, recorded)
    (tmp_path / "named.json").unlink()
    assert symbolize(tmp_path, recorded.profile)[0].returncode == 0
    check_named(tmp_path, recorded)


@pytest.mark.parametrize("fault", ["cut off", "another build"])
def test_a_server_that_sends_a_wrong_file(tmp_path, recorded, fault):
    body = recorded.debug.read_bytes()[:5000] if fault == "cut off" else compile_program(CHAIN).read_bytes()
    with serving(lambda path: body if recorded.build_id in path else None) as urls:
        result, line = symbolize(tmp_path, recorded.profile, "--debuginfod", env=urls)
    assert result.returncode == 1 and fault in line


def test_a_server_that_hangs(tmp_path, recorded):
    with socket.create_server(("127.0.0.1", 0)) as server:
        env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}", "DEBUGINFOD_TIMEOUT": "1"}
        result, line = symbolize(tmp_path, recorded.profile, "--debuginfod", env=env)
    assert result.returncode == 1 and "did not answer" in line and result.stderr.count("did not answer") == 1


def test_from_debuginfod_itself(tmp_path, recorded):
    """It listens on every address, so it gets a network of its own, which has only loopback."""
    script = f"""
        ip link set lo up
        DEBUGINFOD_URLS= debuginfod -F -p 8002 -d :memory: {shlex.quote(str(recorded.debug.parent))} 2>/dev/null &
        until curl -sf -o /dev/null $DEBUGINFOD_URLS/buildid/{recorded.build_id}/debuginfo; do sleep 0.05; done
        "$@"
    """
    env = {"DEBUGINFOD_URLS": "http://127.0.0.1:8002", "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"),
           "no_proxy": "*"}
    output_of(*unshare("--net", "--pid", "--fork", "--kill-child"), "sh", "-ec", script, "-", TRACELENS,
              "symbolize", recorded.profile, "--debuginfod", "-o", tmp_path / "named.json", env=env, timeout=40)
    check_named(tmp_path, recorded)


def test_the_command_starts_without_a_network_library():
    assert not re.search("curl|debuginfod", output_of("ldd", TRACELENS))


def test_pprof_names_the_export_from_the_debug_file(tmp_path):
    # Go's reader finds no line before a unit's first one, and at -O2 gcc puts main there.
    app = copy_of(tmp_path, CHAIN, "-O1")
    build_id, debug = build_id_of(app), split_off_debug_file(app, link=False)
    profile = run(tmp_path, [app]).profile
    app.unlink()
    output_of(TRACELENS, "export", profile, "--format", "pprof", "-o", tmp_path / "heap.pb")
    assert re.search(rf"{app} {build_id}", output_of("go", "tool", "pprof", "-raw", tmp_path / "heap.pb"))
    traces = output_of("go", "tool", "pprof", "-traces", "-lines", debug, tmp_path / "heap.pb")
    assert re.search(r"middle \S*chain.c:6\n +outer \S*chain.c:10\n +main \S*chain.c:13\n", traces), traces


def holder_paths(holders, above=()):
    found = {}
    for holder in holders:
        path = (*above, holder["name"])
        found[path] = (holder["kind"], holder["type"], holder["retained_bytes"])
        found.update(holder_paths(holder["children"], path))
    return found


def snapshot_holders(app, snapshot):
    command = ["env", f"LD_PRELOAD={LIBRARY}", f"TRACELENS_OUTPUT={snapshot.parent}/exit.json", app]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        output_of(TRACELENS, "snapshot", process.pid, "--holders", "-o", snapshot)
    return snapshot


def test_holders(tmp_path):
    app = copy_of(tmp_path, PROGRAMS / "keeper.c")
    unstripped = snapshot_holders(app, tmp_path / "unstripped.json")
    debug = split_off_debug_file(app, link=False)
    stripped = snapshot_holders(app, tmp_path / "stripped.json")
    symbolize(tmp_path, stripped, "--debug-dir", debug)
    before, after, expected = (holder_paths(report(profile, "--by", "holders")["processes"][0]["holders"])
                               for profile in (stripped, tmp_path / "named.json", unstripped))
    assert ("globals of app",) in before and after[("g_registry", "sessions")] == ("member", "Node*", 400000)
    # The place of a local variable is not in the profile.
    assert expected.pop(("pending in serve",))[2] == after.pop(("serve",))[2] == 100000
    assert after.pop(("serve", "serve keeper.c:36"))[2] == 100000
    if platform.machine() == "x86_64":
        assert after == expected


def test_lines_from_a_dsym(tmp_path):
    """No Mac is at hand, so the profile is one from here, given the offsets and the UUID of a cross-built program."""
    zig = built("zig/bin/zig")
    flags = ["-O2", "-g", "-fno-builtin", "-fno-optimize-sibling-calls"]
    for command in (["-c", *flags, CHAIN], ["chain.o", "-o", "app"]):
        output_of(zig, "cc", "-target", "aarch64-macos.11.0", *command, cwd=tmp_path)
    output_of("dsymutil", "app", "-o", "symbols/app.dSYM", cwd=tmp_path)
    uuid = re.search(r"UUID: (\S+)", output_of("llvm-dwarfdump", "--uuid", tmp_path / "app"))[1]
    code = output_of("llvm-objdump", "--macho", "-d", tmp_path / "app")
    calls = [int(address, 16) + 3 for address in re.findall(r"^ *(\w+):.*\tbl\t.*(?:malloc|middle|outer)", code, re.M)]
    assert len(calls) == 3
    (tmp_path / "app").unlink()

    profile = json.loads((ROOT / "tests/viewer/version1.json").read_text())
    profile["modules"] = [{"path": "/Applications/app", "build_id": uuid.replace("-", "").lower(), "origin": 0}]
    frames = profile["frames"]
    frames["module_index"] = [None, *[0] * 3, *[None] * (len(frames["line"]) - 4)]
    frames["offset"] = [0, *calls, *[0] * (len(frames["line"]) - 4)]
    (tmp_path / "profile.json").write_text(json.dumps(profile))
    _, line = symbolize(tmp_path, tmp_path / "profile.json", "--debug-dir", tmp_path / "symbols")
    assert line.endswith("app.dSYM/Contents/Resources/DWARF/app")
    named = json.loads((tmp_path / "named.json").read_text())
    frames, strings = named["frames"], named["strings"]
    assert {(strings[function], strings[file], line) for function, file, line, module
            in zip(frames["function"], frames["file"], frames["line"], frames["module_index"]) if module == 0} == {
        (name, str(CHAIN), line) for name, line in [("inner", 6), ("middle", 8), ("outer", 10), ("main", 13)]}


def test_what_the_macos_build_makes_of_atos(tmp_path):
    """The real one has never been run, so this shows only that the expected form is read."""
    output_of("clang", "-target", "arm64-macos11", "-c", "-x", "c", os.devnull, "-o", tmp_path / "it's.dwarf")
    (tmp_path / "atos").write_text('#!/bin/sh\nprintf "%s\\n" "$@" >arguments\ncat answer\n')
    (tmp_path / "atos").chmod(0o755)
    (tmp_path / "answer").write_text("a::operator()(int) (in app) (/src/a (old).h:6)\nmain (in app) (/src/b.c:8)\n\n"
                                     "0x20\n\nouter (in app) + 8\n\n")

    def ask(*addresses):
        return execute([BUILD / "tests/ask_atos", "it's.dwarf", *addresses], cwd=tmp_path,
                       env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})

    assert ask(16, 32, 48).stdout == "16\tmain\t/src/b.c\t8\n16\ta::operator()(int)\t/src/a (old).h\t6\n"
    assert (tmp_path / "arguments").read_text().split()[2:] == "-arch arm64 -o it's.dwarf 0x10 0x20 0x30".split()
    assert ask(16, 32).returncode == 1
