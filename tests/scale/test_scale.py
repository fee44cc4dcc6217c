import json
import sys

import pytest

from support.compiler import compile_program
from support.product import ROOT, execute, functions, run, TRACELENS
from support.zoo import preloading


@pytest.fixture(scope="module")
def scale():
    return compile_program(ROOT / "scripts/bench/workloads/scale.cpp", "-O1")


def totals(traced):
    result = execute([TRACELENS, "report", traced.profile, "--json", "--top", "1"])
    # Resident memory differs from run to run.
    return [{**process["totals"], "peak_rss_bytes": None} for process in json.loads(result.stdout)["processes"]]


def test_past_its_budget_the_collector_folds_stacks_and_keeps_the_totals(tmp_path, scale):
    # One process that has ended and one that runs are folded together.
    command = ["sh", "-c", f"{scale} 1 30000 15 1000; {scale} 1 400000 18 50000"]
    whole = run(tmp_path, command)
    expected, whole_bytes = totals(whole)[1:], whole.profile.stat().st_size
    folded = run(tmp_path, command, "--max-memory", "16MiB")
    assert totals(folded)[1:] == expected
    assert folded.profile.stat().st_size < whole_bytes / 3

    report = folded.report()
    assert report["complete"]
    assert any("--max-memory" in warning for warning in report["warnings"])
    for process, held in zip(report["processes"][1:], (1000, 50000)):
        sites = [site for site in process["sites"] if "bytes" in site]
        for of_site, total in (("count", "allocations"), ("bytes", "bytes"), ("peak_bytes", "peak_bytes"),
                               ("unfreed_bytes", "unfreed_bytes"), ("temporary", "temporary")):
            assert sum(site[of_site] for site in sites) == process["totals"][total]
        assert any(functions(site)[0] == "[folded callees]" for site in sites)
        [hottest] = [site for site in sites if "hold_blocks" in functions(site)[0]]
        assert hottest["unfreed_blocks"] == held


def test_the_profile_follows_the_stacks_and_not_the_length_of_the_run(tmp_path, scale):
    short, long = (json.loads(run(tmp_path, [scale, 1, pairs, 10, 0]).profile.read_text())
                   for pairs in (200_000, 2_000_000))
    assert len(long["nodes"]["frame"]) == len(short["nodes"]["frame"])
    assert len(long["processes"][0]["heap_sites"]["count"]) == len(short["processes"][0]["heap_sites"]["count"])


def test_processes_that_are_drained_side_by_side_get_the_figures_that_they_get_alone(tmp_path, scale):
    def sites_of_each(script):
        traced = run(tmp_path, ["sh", "-c", script, scale])
        return [sorted(([frame.get("line") for frame in site["stack"]], site["count"], site["bytes"])
                       for site in process["sites"] if "branch" in functions(site)[0])
                for process in traced.report()["processes"] if process["command"][0] == str(scale)]

    # Each stack differs from the last in all its frames, so the collector falls behind.
    (alone,) = sites_of_each('"$0" 2 300000 11 0')
    assert len(alone) >= 2048
    assert sites_of_each('for copy in 1 2 3; do "$0" 2 300000 11 0 & done; wait') == [alone] * 3


def collectors_peak(folder, command):
    """In bytes, and the profile. The collector is an orphan, so a process that adopts it learns its peak."""
    adopter = ("import ctypes, os, subprocess, sys; ctypes.CDLL(None).prctl(36, 1);"
               "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL); print(os.wait4(-1, 0)[2].ru_maxrss * 1024)")
    result = execute([sys.executable, "-c", adopter, *preloading("p.json"), *command], cwd=folder)
    return int(result.stdout), json.loads((folder / "p.json").read_bytes())


def test_a_live_block_takes_at_most_32_bytes_even_during_the_scan(tmp_path, scale):
    idle, _ = collectors_peak(tmp_path, [scale, 1, 1, 1, 0])
    peak, profile = collectors_peak(tmp_path, [scale, 1, 1, 1, 8_000_000])
    assert profile["processes"][0]["leaks"] is not None
    assert 8 < (peak - idle) / 8_000_000 <= 32


def test_256_busy_threads_lose_nothing(tmp_path, scale):
    report = run(tmp_path, [scale, 256, 20_000, 2, 0]).report("--match", "branch")
    [process] = report["processes"]
    assert (report["complete"], report["lost_events"], process["totals"]["unmatched_frees"]) == (True, 0, 0)
    assert sum(site["count"] for site in process["sites"]) == 256 * 20_000
    assert sum(site["unfreed_blocks"] for site in process["sites"]) == 256 * 20
