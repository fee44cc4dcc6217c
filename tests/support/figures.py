"""Reads figures out of `report --json`."""
import json
import time
from typing import NamedTuple

from support.product import functions, launch, preload, report


class Heap(NamedTuple):
    count: int
    bytes: int
    unfreed_blocks: int
    unfreed_bytes: int


NOTHING = Heap(0, 0, 0, 0)


def blocks(count, size, kept=0):
    """The figures of `count` blocks of one size, of which `kept` are never freed."""
    return Heap(count, count * size, kept, kept * size)


def heap_sites(process, caller=None):
    """The allocation sites, or those with `caller` anywhere in their stack."""
    return [site for site in process["sites"]
            if "unfreed_bytes" in site and (caller is None or caller in functions(site))]


def call_sites(process, function, caller):
    return [site for site in process["sites"] if site["function"] == function and caller in functions(site)]


def heap(process, caller=None):
    sites = heap_sites(process, caller)
    return Heap(*(sum(site[field] for site in sites) for field in Heap._fields))


def call_count(process, function, caller):
    return sum(site["count"] for site in call_sites(process, function, caller))


def stacks(process, caller, depth):
    """The distinct stacks that allocated under `caller`, each from that frame outwards and `depth` frames long."""
    return {tuple(names[names.index(caller):][:depth]) for names in map(functions, heap_sites(process, caller))}


def process_with(figures, caller):
    """The one process that allocated under `caller`."""
    found = [process for process in figures["processes"] if heap_sites(process, caller)]
    assert len(found) == 1, f"{len(found)} of {len(figures['processes'])} processes allocated under {caller}"
    return found[0]


def entries(profile):
    """The processes as the file has them, in the report's order."""
    return json.loads(profile.read_bytes())["processes"]


def sound(figures, warnings=False):
    """Asserts what holds of every whole profile, and returns it."""
    assert figures["complete"], figures["warnings"]
    assert figures["lost_events"] == 0
    assert warnings or figures["warnings"] == []
    for process in figures["processes"]:
        totals = process["totals"]
        assert totals["unmatched_frees"] == 0, process["command"]
        assert heap(process) == (totals["allocations"], *(totals[field] for field in Heap._fields[1:]))
        assert sum(site["peak_bytes"] for site in heap_sites(process)) == totals["peak_bytes"]
    return figures


def outcome(result):
    return result.returncode, result.stdout, result.stderr


def unchanged(folder, command, env=None, status=0, **options):
    """Runs a command untraced and then preloaded, and asserts the same output and status."""
    plain = launch(command, env=env, cwd=folder, **options)
    assert plain.returncode == status, f"fails untraced: {outcome(plain)}"
    traced = preload(folder, command, env=env, **options)
    assert outcome(traced.result) == outcome(plain)
    return traced


def only_process(traced):
    (process,) = sound(traced.report())["processes"]
    return process


def eventually(probe, what, seconds=20):
    """Returns the first true value of `probe()`."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.03)
    return value


def final_report(profile):
    """Waits for the profile of processes that outlive the first, or that ended without libc."""
    def is_final():
        return profile.exists() and all(notice["code"] != "checkpoint"
                                        for notice in json.loads(profile.read_bytes())["notices"])
    eventually(is_final, "every process in the profile to end")
    return report(profile)
