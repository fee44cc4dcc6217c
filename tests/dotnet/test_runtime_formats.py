"""The readers of ReadyToRun images and of the event stream, against the runtime itself and against damage."""
import re
import urllib.request

import pytest

from support.dotnet import program, running
from support.dotnet_diagnostics import methods_in_use, subscribe_to_gc
from support.product import BUILD, execute

ENTRY = re.compile(r".* \[(?P<assembly>[\w.]+)\] (?P<type>[^\[]+).*?::(?P<method>[^(]+)\(")


def expected_name(entry):
    """A pattern for the name, which is exact unless the compiler generated the method or its type."""
    owner = re.sub(r"`\d+", "", entry["type"]).replace("+", ".")
    if "<" not in owner and not entry["method"].startswith("<"):
        return re.escape(f"{owner}.{entry['method']}")
    return re.escape(owner.partition("<")[0]) + ".+"


def test_precompiled_methods_have_the_names_that_the_runtime_gives_them(sdk, short_folder):
    env = {"TMPDIR": str(short_folder), "DOTNET_PerfMapJitDumpPath": str(short_folder)}
    with running([sdk, program("Server")], env) as (server, address):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{address}/orders/1").read()
        methods = [method for method in methods_in_use(short_folder, server.pid) if method[2].endswith("[PreJIT]")]
        probes = [(at, ENTRY.match(name)) for start, size, name in methods for at in (start, start + size - 1)]
        result = execute([BUILD / "tests/resolve_managed", server.pid],
                         input="".join(f"{at:x}\n" for at, _ in probes))
    answers = [line.split("\t") for line in result.stdout.splitlines()]
    assert len(answers) == len(probes) > 5000
    wrong = [(entry[0], answer) for (_, entry), answer in zip(probes, answers)
             if answer[0] != entry["assembly"] or not re.fullmatch(expected_name(entry), answer[1])]
    assert wrong == []


def yields_under_damage(kind, path):
    result = execute([BUILD / "tests/damage_files", kind, path, 300])
    assert result.returncode == 0, result.stderr
    return [int(line) for line in result.stdout.split()]


def test_a_damaged_assembly_is_harmless(sdk):
    yields = yields_under_damage("assembly", max(sdk.parent.glob("shared/*/*/System.IO.Compression.dll")))
    assert yields[0] > 500 and min(yields) == 0


def test_damaged_lines_are_harmless(sdk):
    precompiled = max(sdk.parent.glob("sdk/*/Microsoft.TestPlatform.Utilities.dll"))
    for kind, path in (("pdb", program("Scenarios").with_suffix(".pdb")), ("lines", precompiled)):
        yields = yields_under_damage(kind, path)
        assert yields[0] > 50 and min(yields) == 0


def test_the_event_stream_may_be_cut_anywhere_or_damaged(sdk, short_folder):
    with running([sdk, program("Scenarios"), "wait", "garbage"], {"TMPDIR": str(short_folder)}) as (process, _):
        with subscribe_to_gc(short_folder, process.pid) as stream:
            process.stdin.close()
            events = stream.read()
    (short_folder / "events").write_bytes(events)
    yields = yields_under_damage("events", short_folder / "events")
    assert yields[0] >= events.count("Shop.Order\0".encode("utf-16le")) > 2000
    assert set(yields[::40]) == {yields[0]}, "these rounds only cut it differently"


@pytest.mark.parametrize("buffer_megabytes, gaps", [(1, "1"), (64, "0")])
def test_events_that_the_runtime_dropped_are_noticed(sdk, short_folder, buffer_megabytes, gaps):
    command = [sdk, program("Scenarios"), "wait", "crowd=8", "crowd=8", "wait"]
    with running(command, {"TMPDIR": str(short_folder)}) as (process, _):
        with subscribe_to_gc(short_folder, process.pid, buffer_megabytes) as stream:
            print(file=process.stdin, flush=True)
            process.stdout.readline()  # Nothing is read until all the garbage is made.
            process.stdin.close()
            (short_folder / "events").write_bytes(stream.read())
    assert execute([BUILD / "tests/damage_files", "gaps", short_folder / "events", 0]).stdout.strip() == gaps
