"""The leak verdict: what collected objects held is leaked, and a clean program passes."""
import contextlib
import http.client
import json
import re
import ssl
import struct
from pathlib import Path

import pytest

from support.dotnet import dotnet, environment, program, running
from support.dotnet_reports import scenarios, trace
from support.product import TRACELENS, execute, report, tracelens
from support.sandbox import without_ptrace

GC_MODES = {
    "workstation": {},
    "server": {"DOTNET_gcServer": "1"},
    "blocking": {"DOTNET_gcConcurrent": "0"},
    "blocking server": {"DOTNET_gcServer": "1", "DOTNET_gcConcurrent": "0"},
    "segments": {"DOTNET_GCName": "libclrgc.so"},
}


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def leaks_outside_the_runtime(profile):
    process = report(profile)["processes"][-1]
    assert "leaked_blocks" in process["totals"] and not process["hidden_heaps"]
    return [site for site in process["sites"] if site.get("leaked_blocks") and site["owner"] != "runtime"]


QUICK_COLLECTIONS = [("workstation", "sweep"), ("workstation", "compact"), ("server", "background")]


@pytest.mark.parametrize("mode, collection", [
    (mode, collection) if (mode, collection) in QUICK_COLLECTIONS else slow(mode, collection)
    for mode in GC_MODES for collection in ("sweep", "compact", "background")])
def test_what_only_collected_objects_held_is_leaked(version, tmp_path, mode, collection):
    """Dropped.cs loses 100 blocks of each size from 50,001 to 50,005, and keeps others from 60,001 up."""
    traced = trace(tmp_path, scenarios(version, f"drop={collection}"), env=GC_MODES[mode])
    sites = leaks_outside_the_runtime(traced.profile)
    assert sum(site["leaked_blocks"] for site in sites) == 500
    assert sum(site["leaked_bytes"] for site in sites) == 100 * sum(range(50_001, 50_006))


def test_a_register_of_running_managed_code_hides_no_leak(sdk, tmp_path):
    traced = trace(tmp_path, scenarios(10, "spin=managed", "drop=sweep"))
    assert sum(site["leaked_blocks"] for site in leaks_outside_the_runtime(traced.profile)) == 500


def test_a_register_of_running_native_code_hides_no_leak_in_silence(sdk, tmp_path):
    (process,) = trace(tmp_path, scenarios(10, "spin=native", "drop=sweep")).report()["processes"]
    assert [heap["code"] for heap in process["hidden_heaps"]] == ["collecting"]
    leaks = [site for site in process["sites"] if site.get("leaked_blocks") and site["owner"] != "runtime"]
    assert sum(site["leaked_blocks"] for site in leaks) == 400


@pytest.mark.parametrize("mode, rounds", [("workstation", 1), ("server", 1), *(slow(mode, 20) for mode in GC_MODES)])
def test_an_exit_in_the_middle_of_collections_shows_no_false_leak(version, tmp_path, mode, rounds):
    env = {**GC_MODES[mode], "DOTNET_GCgen0size": "100000"}
    # The GC signals a thread until it stops. If one hangs, that must not fill the queue which all processes share.
    command = ["prlimit", "--sigpending=2000", *scenarios(version, "churn")]
    for _ in range(rounds):
        assert leaks_outside_the_runtime(trace(tmp_path, command, "--exit-wait", "0", env=env).profile) == []


@pytest.mark.parametrize("version, stop, mode, rounds", [
    (10, "ptrace", "workstation", 1), (8, "signal", "server", 1),
    *(slow(version, stop, mode, 5) for version in (8, 10) for stop in ("ptrace", "signal") for mode in GC_MODES)],
    indirect=["version"])
def test_a_scan_waits_for_the_end_of_a_collection(version, tmp_path, stop, mode, rounds):
    command = [*(without_ptrace() if stop == "signal" else []), TRACELENS, "run", "-o", "profile.json", "--exit-wait",
               "0", "--", *scenarios(version, "drop=compact", "collect", "pid", "wait")]
    for _ in range(rounds):
        with running(command, {**environment(version), **GC_MODES[mode]}, cwd=tmp_path) as (tracer, pid):
            for name in "abc":
                assert tracelens("snapshot", pid, "--leaks", "-o", tmp_path / f"{name}.json").returncode == 0
        assert tracer.returncode == 0
        for name in ("a", "b", "c", "profile"):
            assert sum(site["leaked_blocks"] for site in leaks_outside_the_runtime(tmp_path / f"{name}.json")) == 500


def pretend_a_collection_never_ends(pid):
    """Raises the count by which the GC tells debuggers that it is moving objects. The runtime itself ignores it."""
    maps = Path(f"/proc/{pid}/maps").read_text()
    # Its data and the zeroed part after that. A later segment of it is followed by whatever was mapped next.
    start, end = re.search(r"^(\w+)-\w+ rw-p .*/libcoreclr.so\n\w+-(\w+) rw-p", maps, re.MULTILINE).groups()
    with open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
        memory.seek(int(start, 16))
        data = memory.read(min(int(end, 16) - int(start, 16), 4 << 20))
        # GcDacVars starts with its version, the size of a generation, and the number of generations.
        (variables,) = re.finditer(rb"\x02.\0{6}..\0{6}\x05\0{7}.{6}\0\0", data, re.DOTALL)
        memory.seek(struct.unpack_from("<Q", data, variables.start() + 24 * 8)[0])
        memory.write(struct.pack("<i", 1))


def test_a_scan_in_the_middle_of_a_collection_passes_no_check(sdk, tmp_path):
    command = [TRACELENS, "run", "-o", "profile.json", "--exit-wait", "10s", "--", *scenarios(10, "pid", "wait")]
    with running(command, cwd=tmp_path) as (_, pid):
        pretend_a_collection_never_ends(pid)
    (process,) = report(tmp_path / "profile.json")["processes"]
    assert [heap["code"] for heap in process["hidden_heaps"]] == ["collecting"]
    result = tracelens("check", tmp_path / "profile.json", "--max-leaked", "0")
    assert result.returncode == 2 and "in the middle of a collection" in result.stdout + result.stderr


def test_what_our_session_costs_is_no_leak_and_stops_growing(version, tmp_path):
    def totals(threads):
        traced = trace(tmp_path, scenarios(version, f"threads={threads}"))
        notices = json.loads(traced.profile.read_text()).get("notices", [])
        return traced.report()["processes"][0]["totals"], [notice["code"] for notice in notices]

    few, notices = totals(500)
    # .NET 10 may lose one block of its own: its table of thread statics, when that grows.
    assert few["leaked_blocks"] <= 1 and notices == []
    many, notices = totals(10_000)
    assert many["leaked_blocks"] <= 1 and notices == ["gc_figures"]
    assert many["unfreed_bytes"] - few["unfreed_bytes"] < 300 * 10_000


def test_forcing_a_collection_leaks_nothing(version, tmp_path):
    command = [TRACELENS, "run", "-o", "profile.json", "--", *scenarios(version, "pid", "wait")]
    with running(command, environment(version), cwd=tmp_path) as (_, pid):
        for name in "ab":
            assert tracelens("snapshot", pid, "--holders", "-o", tmp_path / f"{name}.json").returncode == 0
    first, second = (report(tmp_path / f"{name}.json")["processes"][0]["totals"]["leaked_bytes"] for name in "ab")
    assert second == first


def trace_empty(version, folder):
    trace(folder, scenarios(version))


def trace_short_threads(version, folder):
    trace(folder, scenarios(version, "threads=20000"))


def trace_compiler(version, folder):
    root = dotnet(version).parent
    (folder / "Hello.cs").write_text('System.Console.WriteLine("hello");')
    references = [f"-r:{max(root.glob(f'shared/Microsoft.NETCore.App/*/{name}.dll'))}"
                  for name in ("System.Private.CoreLib", "System.Runtime", "System.Console")]
    trace(folder, [dotnet(version), max(root.glob("sdk/*/Roslyn/bincore/csc.dll")), "Hello.cs", *references])
    assert (folder / "Hello.exe").exists()


def trace_https_service(version, folder):
    command = [TRACELENS, "run", "-o", "profile.json", "--", dotnet(version), program("Server", version), "https"]
    with running(command, cwd=folder) as (server, address):
        assert address.startswith("https://127.0.0.1:")
        # A handshake for each request, and then many requests on each connection.
        for options in (["-H", "Connection: close", f"{address}/report"], [f"{address}/orders/7"]):
            load = execute(["wrk", "-t1", "-c4", "-d1s", "--timeout", "30s", *options]).stdout
            assert " requests in " in load and "Non-2xx" not in load
        context = ssl.create_default_context()
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        client = http.client.HTTPSConnection(address.removeprefix("https://"), context=context)
        with contextlib.closing(client):
            client.request("GET", "/orders/7")
            assert json.load(client.getresponse())["id"] == 7
    assert server.returncode == 0


def assert_passes(folder):
    result = tracelens("check", folder / "profile.json", "--max-leaked", "0")
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("version, make_profile", [(8, trace_empty), (10, trace_empty), (8, trace_compiler),
                                                   (10, trace_https_service)], indirect=["version"])
def test_a_clean_program_passes(version, make_profile, tmp_path):
    make_profile(version, tmp_path)
    assert_passes(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("make_profile", [trace_empty, trace_short_threads, trace_compiler, trace_https_service])
def test_a_clean_program_passes_every_time(version, make_profile, tmp_path):
    for _ in range(20):
        make_profile(version, tmp_path)
        assert_passes(tmp_path)
