"""Managed frames have their true names, and the files and lines of their PDBs."""
import json
import shutil
from collections import defaultdict

import pytest

from support.dotnet import dotnet, program, running
from support.dotnet_reports import leak, own_methods, scenarios, trace
from support.product import TRACELENS, report, tracelens


def callers_of_leak(traced):
    """By the line that the compiler put into the size, the frame that called Lines.Leak."""
    (process,) = traced.report()["processes"]
    callers = {}
    for site in process["sites"]:
        if site.get("owner") == "application" and own_methods(site)[:1] == ["Shop.Lines.Leak"]:
            line = site["unfreed_bytes"] // site["unfreed_blocks"] - 80_000
            callers[line] = [frame for frame in site["stack"] if frame["module"] == "Scenarios"][1]
    return callers


def test_each_call_has_its_line(version, tmp_path):
    callers = callers_of_leak(trace(tmp_path, scenarios(version, "lines")))
    assert len(callers) == 15 and [frame["line"] for frame in callers.values()] == list(callers)
    assert callers.pop(900)["file"].endswith("/Scenarios/Hops.cs")
    assert all(frame["file"].endswith("/Scenarios/Lines.cs") for frame in callers.values())
    assert [callers[line]["function"] for line in sorted(callers)[-2:]] == ["Shop.Lines.Größe", "Shop.Lines.注文"]


def test_the_pdb_of_another_build_is_not_used(sdk, tmp_path):
    shutil.copytree(program("Scenarios").parent, tmp_path / "app")
    # Another id in the assembly, since the PDB is also looked for where the compiler wrote it.
    assembly = tmp_path / "app/Scenarios.dll"
    content = bytearray(assembly.read_bytes())
    content[content.index(b"RSDS") + 4] ^= 1
    assembly.write_bytes(content)
    callers = callers_of_leak(trace(tmp_path, [sdk, assembly, "lines"]))
    assert callers and not any(frame.get("line") for frame in callers.values())


def test_precompiled_code_has_the_lines_of_the_same_code_compiled_at_run_time(version, tmp_path):
    """The SDK's test runner is precompiled, and has embedded PDBs."""
    def lines_by_call(env):
        # No method is compiled anew, as some would be in a slow run.
        env = {**env, "DOTNET_TC_CallCounting": "0"}
        runner = max(dotnet(version).parent.glob("sdk/*/vstest.console.dll"))
        profile = json.loads(trace(tmp_path, [dotnet(version), runner, "--Help"], env=env).profile.read_text())
        frames, nodes = profile["frames"], profile["nodes"]
        lines = defaultdict(set)
        for callee, frame in enumerate(nodes["frame"]):
            caller = nodes["frame"][callee - nodes["parent_distance"][callee]]
            if all(frames["managed"][each] and frames["line"][each] for each in (caller, frame)):
                names = tuple(profile["strings"][frames["function"][each]] for each in (caller, frame))
                lines[names].add((profile["strings"][frames["file"][caller]], frames["line"][caller]))
        return lines

    precompiled = lines_by_call({})
    compiled = lines_by_call({"DOTNET_ReadyToRun_ExcludeList": "vstest.console"})
    calls = [call for call in precompiled.keys() & compiled.keys() if ".CommandLine." in call[0]]
    assert len(calls) >= 10
    assert [call for call in calls if not precompiled[call] <= compiled[call]] == []


def test_a_dynamic_method_does_not_get_the_name_of_the_one_before_it(version, tmp_path):
    command = [TRACELENS, "run", "-o", "profile.json", "--", *scenarios(version, "pid", "dynamic")]
    with running(command, cwd=tmp_path) as (tracer, pid):
        tracer.stdout.readline()
        assert tracelens("snapshot", pid, "-o", tmp_path / "before.json").returncode == 0
    assert "Innocent" in json.loads((tmp_path / "before.json").read_text())["strings"]
    (site,) = leak(report(tmp_path / "profile.json")["processes"][0], 70_014)
    assert own_methods(site)[1] == "Guilty or an earlier method at its address"


@pytest.mark.slow
def test_a_plugins_method_does_not_get_the_name_of_one_that_was_unloaded(version, tmp_path):
    command = [TRACELENS, "run", "-o", "profile.json", "--",
               *scenarios(version, "pid", "contexts", "plugin=FirstPlugin", "plugin=OtherPlugin")]
    with running(command, cwd=tmp_path) as (tracer, pid):
        tracer.stdout.readline()
        assert tracelens("snapshot", pid, "-o", tmp_path / "before.json").returncode == 0
    assert "Shop.Dynamic.FirstPlugin" in json.loads((tmp_path / "before.json").read_text())["strings"]
    # The two leaks are one site if their whole stacks have had the same addresses.
    (site,) = [site for site in report(tmp_path / "profile.json")["processes"][0]["sites"]
               if site.get("unfreed_bytes") in (70_016, 70_015 + 70_016)]
    assert own_methods(site)[1].removesuffix(" or an earlier method at its address") == "Shop.Dynamic.OtherPlugin"


def test_a_nested_type_is_named_with_its_outer_type(version, tmp_path):
    (process,) = trace(tmp_path, scenarios(version, "nested")).report()["processes"]
    assert {site["type"] for site in process["managed_sites"]} >= {
        "Shop.Garbage+Entry", "Shop.Cache`1+Entry[System.String]",
        "System.Collections.Generic.Dictionary`2+Entry[System.Int32,Shop.Order][]"}
