"""A web server under load and the SDK's own build run correctly traced, and their frames have names."""
import gzip
import json
import re
import urllib.request
from collections import Counter

from support.dotnet import SOURCES, build_command, environment, program, running
from support.dotnet_reports import trace
from support.product import TRACELENS, execute

UNNAMED = re.compile(r"^0x|\.dll\+0x")
THREAD_START = re.compile(r"_start|_*clone|thread_start|(dotnet|csc|ld-linux[^+]*|libc.so.6)\+0x|_dl_start_user")


def allocations_by_node(profile):
    """For each node: its name, whether it is managed, whether it is outermost, and the allocations at or below it.

    This reads the file, as a report of every site is huge.
    """
    distances, frames = profile["nodes"]["parent_distance"], profile["frames"]
    below = [0] * len(distances)
    for process in profile["processes"]:
        for stack, count in zip(process["heap_sites"]["stack"], process["heap_sites"]["count"]):
            below[stack] += count
    counts = Counter()
    for node in range(len(below) - 1, 0, -1):
        below[node - distances[node]] += below[node]
        counts[profile["nodes"]["frame"][node], distances[node] == node] += below[node]
    return [(profile["strings"][frames["function"][frame]], frames["managed"][frame], outermost, count)
            for (frame, outermost), count in counts.items()]


def check_stacks(nodes):
    unnamed = sum(count for name, _, _, count in nodes if UNNAMED.search(name))
    named = sum(count for name, managed, _, count in nodes if managed and not UNNAMED.search(name))
    print(f"{named} managed frames with a name, {unnamed} without")
    assert named > 100_000 and named / (named + unnamed) >= 0.99

    roots = Counter()
    for name, _, outermost, count in nodes:
        roots[name] += count * outermost
    broken = {name: count for name, count in roots.items() if count and not THREAD_START.match(name)}
    print(f"{sum(broken.values())} of {roots.total()} stacks stop short: {broken}")
    assert sum(broken.values()) <= 0.001 * roots.total()


def test_a_web_server_under_load(sdk, tmp_path):
    get = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    command = [TRACELENS, "run", "-o", "profile.json", "--", sdk, program("Server")]
    with running(command, cwd=tmp_path) as (server, address):
        for path in ("orders/7", "report"):
            load = execute(["wrk", "-t1", "-c8", "-d1s", "--timeout", "30s", f"{address}/{path}"]).stdout
            assert "Non-2xx" not in load and "Socket errors" not in load
        assert json.load(get(f"{address}/orders/7")) == {"id": 7, "customer": "customer 7", "items": [*range(7, 17)]}
        assert gzip.decompress(get(f"{address}/report").read()) == b"all is well"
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
    assert compressions > int(re.search(r"(\d+) requests in", load)[1]) > 0


def test_dotnet_build(sdk, tmp_path):
    profile = json.loads(trace(tmp_path, build_command("Scenarios", tmp_path)).profile.read_text())
    assert execute([sdk, tmp_path / "out/Scenarios.dll", "leak", "pid"], env=environment()).stdout.strip().isdigit()
    assert profile["complete"] and any("csc" in " ".join(process["command"]) for process in profile["processes"])
    check_stacks(allocations_by_node(profile))
