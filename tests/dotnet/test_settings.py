"""Tracing leaves nothing behind, and the user's own diagnostics go on working."""
import json
import os
import shutil
import signal
from pathlib import Path

import pytest

from support.dotnet import environment, program, running
from support.dotnet_diagnostics import subscribe_to_gc
from support.dotnet_reports import has_chain, leak, scenarios, trace
from support.product import LIBRARY, TRACELENS, execute, report, run


def names_the_leak(process):
    (site,) = leak(process, 12_345)
    return has_chain(site, "Shop.Program.Main", "Shop.Leaks.Thumbnails",
                     "System.Runtime.InteropServices.NativeMemory.Alloc", "SystemNative_Malloc")


def leftovers(process):
    patterns = [f"tracelens-jit-*-{process['pid']}", f"perf-{process['pid']}.map", f"jit-{process['pid']}.dump"]
    return [path for folder in ("/tmp", "/dev/shm") for pattern in patterns for path in Path(folder).glob(pattern)]


def notice_codes(traced):
    return [notice["code"] for notice in json.loads(traced.profile.read_text()).get("notices", [])]


@pytest.mark.parametrize("env, notices", [
    ({}, []),
    ({"DOTNET_EnableDiagnostics": "0"}, ["gc_figures"]),
    ({"DOTNET_PerfMapEnabled": "0", "DOTNET_PerfMapJitDumpPath": "/nowhere"}, []),
])
def test_methods_have_names_and_no_file_is_left(sdk, short_folder, env, notices):
    traced = trace(short_folder, [sdk, program("Scenarios"), "leak"], env={**env, "TMPDIR": str(short_folder)})
    (process,) = traced.report()["processes"]
    assert names_the_leak(process)
    assert leftovers(process) == [] and list(short_folder.iterdir()) == [traced.profile]
    assert notice_codes(traced) == notices


@pytest.mark.parametrize("env, code, cure", [
    ({"TMPDIR": "/nowhere"}, "gc_figures", "Set TMPDIR"),
    ({"TRACELENS_NO_GC_EVENTS": "1"}, "gc_figures", "--no-gc-events"),
    ({"COMPlus_EnableDiagnostics_IPC": "0"}, "gc_figures", "COMPlus_EnableDiagnostics_IPC=0"),
    ({"DOTNET_PerfMapEnabled": "3", "DOTNET_PerfMapJitDumpPath": "/nowhere"}, "managed_names", "JitDumpPath"),
])
def test_what_cannot_be_had_gets_a_notice_with_the_cure(sdk, tmp_path, env, code, cure):
    traced = trace(tmp_path, [sdk, program("Scenarios"), "pid"], env=env)
    assert notice_codes(traced) == [code] and cure in traced.result.stderr


def test_calls_that_only_serve_tracing_are_left_out(version, tmp_path):
    traced = trace(tmp_path, scenarios(version, "tiers", "garbage"), "--calls", "file,network")
    (process,) = traced.report()["processes"]
    assert process["managed_sites"] and not {"send", "accept4"} & process["calls"].keys()
    assert 0 < process["calls"]["write"] < 20
    assert [entry for entry in process["open_descriptors"] if "/perf" in str(entry)] == []


def test_a_stopped_collector_does_not_hold_the_program(sdk, tmp_path):
    scenarios = ["start=printenv TRACELENS_SESSION", "tiers", "pid", "wait", "garbage", "garbage", "garbage"]
    env = {"LD_PRELOAD": str(LIBRARY), "TRACELENS_OUTPUT": str(tmp_path / "profile.json")}
    with running([sdk, program("Scenarios"), *scenarios], env) as (process, session):
        collector = int(session.partition(":")[0])
        process.stdout.readline()
        os.kill(collector, signal.SIGSTOP)
        try:
            process.stdin.close()
            assert process.wait(timeout=60) == 0
        finally:
            os.kill(collector, signal.SIGKILL)


def test_an_untraced_child_leaves_no_file(sdk, tmp_path):
    child = f"start=env TRACELENS_SESSION=off {sdk} {program('Scenarios')} pid"
    traced = trace(tmp_path, [sdk, program("Scenarios"), child])
    assert leftovers({"pid": int(traced.result.stdout)}) + leftovers(traced.report()["processes"][0]) == []


def test_a_child_that_asks_for_a_perf_map_gets_it_in_the_usual_place(sdk, tmp_path):
    child = f"start=env DOTNET_PerfMapEnabled=3 {sdk} {program('Scenarios')} leak"
    process = trace(tmp_path, [sdk, program("Scenarios"), child]).report()["processes"][-1]
    Path(f"/tmp/perf-{process['pid']}.map").unlink()
    assert names_the_leak(process)


def test_no_block_of_stubs_is_listed_in_our_perf_map(sdk, tmp_path):
    """.NET 10 can deadlock while it lists one. A map of the user's, with the same setting, shows what ours holds."""
    traced = trace(tmp_path, [sdk, program("Scenarios"), "start=printenv DOTNET_PerfMapStubGranularity"])
    listed = {}
    for setting in ("0", traced.result.stdout.strip()):
        (tmp_path / setting).mkdir()
        execute([sdk, program("Scenarios"), "leak"], env={
            **environment(), "DOTNET_PerfMapEnabled": "3", "DOTNET_PerfMapStubGranularity": setting,
            "DOTNET_PerfMapJitDumpPath": str(tmp_path / setting)})
        listed[setting] = next((tmp_path / setting).iterdir()).read_bytes().count(b"ReportStubBlock")
    assert listed.pop("0") > 0 and list(listed.values()) == [0]


def test_a_jitdump_supplies_names_that_are_not_ascii(sdk, tmp_path):
    env = {"DOTNET_PerfMapEnabled": "2", "DOTNET_PerfMapStubGranularity": "2", "DOTNET_PerfMapJitDumpPath": "."}
    (process,) = trace(tmp_path, [sdk, program("Scenarios"), "shapes"], env=env).report()["processes"]
    assert has_chain(leak(process, 70_005)[0], "Shop.Leaks.Größe")


@pytest.mark.parametrize("prefix", ["DOTNET", "COMPlus"])
def test_the_users_own_perf_map_is_used_and_kept(sdk, tmp_path, prefix):
    env = {f"{prefix}_PerfMapEnabled": "3", f"{prefix}_PerfMapJitDumpPath": "."}
    (process,) = trace(tmp_path, [sdk, program("Scenarios"), "leak"], env=env).report()["processes"]
    assert names_the_leak(process)
    assert b"Shop.Leaks::Thumbnails" in (tmp_path / f"perf-{process['pid']}.map").read_bytes()


def test_the_users_own_event_sessions_get_their_events(sdk, short_folder):
    env = {"TMPDIR": str(short_folder), "DOTNET_EnableEventPipe": "1", "DOTNET_EventPipeOutputPath": "own.nettrace",
           "DOTNET_EventPipeConfig": "Microsoft-Windows-DotNETRuntime:1:5"}
    command = [TRACELENS, "run", "-o", "profile.json", "--", sdk, program("Scenarios"), "pid", "wait", "garbage"]
    with running(command, env, cwd=short_folder) as (tracer, pid):
        with subscribe_to_gc(short_folder, int(pid)) as stream:
            tracer.stdin.close()
            streamed = stream.read()
    for events in (streamed, (short_folder / "own.nettrace").read_bytes()):
        assert events.count("Shop.Order\0".encode("utf-16le")) > 2000
    assert report(short_folder / "profile.json")["processes"][0]["managed_sites"][0]["type"] == "Shop.Order"


def test_names_survive_a_kill_from_outside(sdk, short_folder):
    command = [TRACELENS, "run", "-o", "profile.json", "--", sdk, program("Scenarios"), "leak", "pid", "wait"]
    with running(command, {"TMPDIR": str(short_folder)}, cwd=short_folder) as (tracer, pid):
        os.kill(int(pid), signal.SIGKILL)
    assert tracer.returncode == 128 + signal.SIGKILL
    (process,) = report(short_folder / "profile.json")["processes"]
    assert names_the_leak(process) and leftovers(process) == []


def test_names_survive_a_kill_just_after_an_assembly_is_loaded(sdk, short_folder):
    traced = run(short_folder, [sdk, program("Scenarios"), "kill"], env={**environment(), "TMPDIR": str(short_folder)})
    assert traced.result.returncode == 128 + signal.SIGKILL
    frames = [frame for site in traced.report()["processes"][0]["sites"] for frame in site["stack"]]
    assert "System.Diagnostics.Process.Kill" in {frame["function"] for frame in frames}
    assert [frame for frame in frames if frame["function"].startswith("0x")] == []


@pytest.mark.parametrize("options, first", [(["--sample", "4KiB", "--calls", "loader"], "tiers"),
                                            (["--delay", "100ms"], "sleep=700")])
def test_names_when_not_all_is_recorded(sdk, tmp_path, options, first):
    (process,) = trace(tmp_path, [sdk, program("Scenarios"), first, "leak"], *options).report()["processes"]
    assert any(has_chain(site, "Shop.Leaks.Thumbnails", "SystemNative_Malloc") for site in process["sites"])
    assert leftovers(process) == []


def test_an_assemblys_origin_is_what_the_build_recorded(sdk, tmp_path):
    shutil.copytree(program("Scenarios").parent, tmp_path / "app")
    dependencies = tmp_path / "app/Scenarios.deps.json"
    original = dependencies.read_text()
    origins = []
    for kind in ("project", "package", "runtimepack"):
        dependencies.write_text(original.replace('"project"', f'"{kind}"'))
        profile = json.loads(trace(tmp_path, [sdk, tmp_path / "app/Scenarios.dll", "leak"]).profile.read_text())
        frames = profile["frames"]
        origins.append(frames["origin"][frames["function"].index(profile["strings"].index("Shop.Leaks.Thumbnails"))])
    assert origins == [0, 1, 2]
