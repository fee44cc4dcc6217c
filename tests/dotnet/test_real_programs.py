"""A web server under load and the SDK's own build run correctly traced, and their frames have names."""
import gzip
import json

import pytest

from support.dotnet import SOURCES, NoDotnet, build_command, environment, powershell, program, running
from support.dotnet_reports import trace
from support.dotnet_service import get_many, step
from support.dotnet_stacks import allocations_by_node, check_stacks
from support.product import TRACELENS, execute, report, tracelens


def test_a_web_server_under_load(sdk, tmp_path):
    command = [TRACELENS, "run", "-o", "profile.json", "--", sdk, program("Server")]
    with running(command, cwd=tmp_path) as (server, address):
        for order in get_many(f"{address}/orders/7", 300):
            assert json.loads(order) == {"id": 7, "customer": "customer 7", "items": [*range(7, 17)]}
        assert {gzip.decompress(answer) for answer in get_many(f"{address}/report", 300)} == {b"all is well"}
    assert server.returncode == 0

    profile = json.loads((tmp_path / "profile.json").read_text())
    assert profile["complete"] and profile["processes"][0]["totals"]["unmatched_frees"] == 0
    nodes = allocations_by_node(profile)
    check_stacks(nodes)
    compressions = sum(count for name, _, _, count in nodes if name == "CompressionNative_DeflateInit2_")
    frames = profile["frames"]
    lines = {line for file, line in zip(frames["file"], frames["line"])
             if profile["strings"][file].endswith("/Server/Program.cs")}
    source = (SOURCES / "Server/Program.cs").read_text().splitlines()
    assert any("WebApplication.CreateBuilder" in source[line - 1] for line in lines), "its PDB is embedded"
    assert compressions >= 300


FSHARP_SCRIPT = """
let cache = System.Collections.Generic.List<string>([ "small" ])
let ``leaks (a lot)`` size = System.Runtime.InteropServices.Marshal.AllocHGlobal(size: int) |> ignore
``leaks (a lot)`` 5_000_000
printfn "%d" System.Environment.ProcessId
stdin.ReadLine() |> ignore
"""


@pytest.mark.slow
def test_an_fsharp_script_has_its_names_among_the_compilers_million_objects(sdk, tmp_path):
    (tmp_path / "script.fsx").write_text(FSHARP_SCRIPT)
    interpreter = max(sdk.parent.glob("sdk/*/FSharp/fsi.dll"))
    command = [TRACELENS, "run", "-o", "profile.json", "--", sdk, interpreter, "--optimize-", "script.fsx"]
    with running(command, cwd=tmp_path) as (_, pid):
        assert tracelens("snapshot", pid, "--holders", "-o", tmp_path / "snapshot.json").returncode == 0
    roots = report(tmp_path / "snapshot.json", "--match", "no site")["processes"][0]["gc_holders"]
    assert 0 < step(roots, "FSI_0001.cache")["retained_bytes"] < 200
    assert "FSI_0001.leaks (a lot)" in tracelens("report", tmp_path / "snapshot.json", "--by", "unfreed").stdout


def test_dotnet_build(sdk, tmp_path):
    profile = json.loads(trace(tmp_path, build_command("Scenarios", tmp_path)).profile.read_text())
    assert execute([sdk, tmp_path / "out/Scenarios.dll", "leak", "pid"], env=environment()).stdout.strip().isdigit()
    assert profile["complete"] and any("csc" in " ".join(process["command"]) for process in profile["processes"])
    check_stacks(allocations_by_node(profile))


@pytest.mark.slow
def test_powershell(tmp_path):
    try:
        shell = powershell()
    except NoDotnet as reason:
        pytest.skip(str(reason))
    script = "(1..2000 | ForEach-Object { [pscustomobject]@{Id = $_} } | ConvertTo-Json | ConvertFrom-Json).Count"
    env = {"POWERSHELL_TELEMETRY_OPTOUT": "1",
           "POWERSHELL_UPDATECHECK": "Off", "HOME": str(tmp_path)}
    traced = trace(tmp_path, [shell, "-NoProfile", "-Command", script], env=env)
    assert traced.result.stdout == "2000\n"
    check_stacks(allocations_by_node(json.loads(traced.profile.read_text())))
