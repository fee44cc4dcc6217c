"""--snapshot-every and --snapshot-at. A container is a folder of files that stands in for /sys/fs/cgroup."""
import contextlib
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from support.figures import final_report
from support.grower import eventually, grower, growing
from support.processes import children, started, state
from support.product import LIBRARY, report, tracelens
from support.zoo import unshare

MIB = 1 << 20


def numbers(folder):
    return sorted(int(path.name.split(".")[-2]) for path in folder.glob("app.snapshot.*.json"))


def snapshot(folder, number):
    path = folder / f"app.snapshot.{number}.json"
    eventually(path.exists)
    return report(path)


def largest_holder(figures):
    return figures["processes"][0]["holders"][0]


def test_periodic_snapshots_are_bounded_and_keep_the_first(tmp_path):
    def newest_with_child():
        # A copy, since the run is about to remove it.
        with contextlib.suppress(FileNotFoundError):
            shutil.copy(tmp_path / f"app.snapshot.{numbers(tmp_path)[-1]}.json", tmp_path / "newest.json")
            return len((figures := report(tmp_path / "newest.json"))["processes"]) == 2 and figures

    with growing(tmp_path, "--snapshot-every", "50ms", "--snapshot-keep", "3") as run:
        snapshot(tmp_path, 1)
        run.step("cache 5000")
        run.step("child")
        latest = numbers(tmp_path)[-1]
        eventually(lambda: numbers(tmp_path)[-1] > latest + 5)
        figures = eventually(newest_with_child)
        os.kill(children(run.pid)[0], signal.SIGKILL)
    first, before_last, last = numbers(tmp_path)
    assert (first, before_last) == (1, last - 1)
    assert figures["complete"]
    assert figures["processes"][0]["totals"]["unfreed_bytes"] >= 2 * MIB + 5000 * 1000
    assert "add_to_cache" in tracelens("diff", tmp_path / "app.snapshot.1.json", tmp_path / "newest.json").stdout


def test_a_threshold_fires_once_and_no_periodic_snapshot_displaces_it(tmp_path):
    with growing(tmp_path, "--snapshot-at", "40MiB", "--snapshot-every", "50ms", "--snapshot-keep", "1") as run:
        run.step("fill 50")
        eventually(lambda: len(numbers(tmp_path)) == 2 and numbers(tmp_path)[1] > numbers(tmp_path)[0] + 3)
        run.step("fill 10")
    number, _ = numbers(tmp_path)
    holder = largest_holder(snapshot(tmp_path, number))
    assert holder["name"] == "g_buffers" and 30 * MIB <= holder["retained_bytes"] <= 50 * MIB
    assert re.findall(r"app.snapshot.(\d+).json is a snapshot .* passed 40.0 MiB", run.summary) == [str(number)]


def test_a_restarted_service_keeps_the_snapshot_of_its_death(tmp_path):
    env = {"LD_PRELOAD": str(LIBRARY), "TRACELENS_OUTPUT": "app.json", "TRACELENS_SNAPSHOT_AT": "20MiB"}
    for number in 1, 2:
        with started([grower()], env=env, cwd=tmp_path) as service:
            service.stdin.write(b"fill 30\n")
            assert snapshot(tmp_path, number)["processes"][0]["pid"] == service.pid
        # A second run gives the first only a moment to finish with the name.
        final_report(tmp_path / "app.json")
    assert largest_holder(snapshot(tmp_path, 1))["name"] == "g_buffers"


def test_nothing_is_written_below_the_threshold(tmp_path):
    with growing(tmp_path, "--snapshot-at", "1GiB") as run:
        run.step("fill 10")
    assert numbers(tmp_path) == []


def test_a_sampled_run_gets_its_figures_and_no_holders(tmp_path):
    with growing(tmp_path, "--snapshot-at", "20MiB", "--sample", "64KiB") as run:
        run.step("fill 30")
        [process] = snapshot(tmp_path, 1)["processes"]
    assert process["totals"]["unfreed_bytes"] > 10 * MIB and "sampled" in process["holders_unknown"]


class Container:
    """Only the root group has a limit, as inside a real one."""

    def __init__(self, folder, version, limit):
        self.version = version
        root = folder / "cgroup"
        self.group = root if version == 2 else root / "memory"
        self.group.mkdir(parents=True)
        self.put("memory.max" if version == 2 else "memory.limit_in_bytes", limit)
        self.use(0)
        self.prefix = [*unshare("--mount"), "sh", "-c", 'mount --bind "$0" /sys/fs/cgroup && exec "$@"', root]

    def put(self, name, text):
        (self.group / "next").write_text(f"{text}\n")
        (self.group / "next").replace(self.group / name)

    def use(self, memory, cache=0):
        prefix = "" if self.version == 2 else "total_"
        self.put("memory.stat", f"anon {memory}\n{prefix}inactive_file {cache // 2}\n{prefix}active_file {cache // 2}")
        self.put("memory.current" if self.version == 2 else "memory.usage_in_bytes", memory + cache)


def versions_in_use():
    groups = Path("/proc/self/cgroup").read_text()
    return [version for version, mark in [(1, ":memory:"), (2, "0::")] if mark in groups]


@pytest.fixture(params=versions_in_use())
def container(request, tmp_path):
    return Container(tmp_path, request.param, 1000 * MIB)


@pytest.mark.parametrize("threshold", ["90%", "2GiB"])
def test_the_container_fires_for_its_largest_process_and_cached_files_do_not_count(tmp_path, container, threshold):
    container.use(500 * MIB, cache=490 * MIB)
    with growing(tmp_path, "--snapshot-at", threshold, prefix=container.prefix) as run:
        run.step("child")
        run.step("fill 20")
        assert tracelens("snapshot", run.pid, "-o", tmp_path / "asked.json").returncode == 0
        assert numbers(tmp_path) == []
        container.use(910 * MIB, cache=80 * MIB)
        figures = snapshot(tmp_path, 1)
        assert figures["processes"][0]["pid"] == children(run.pid)[0]
        run.step("fill 1")
    assert largest_holder(figures)["retained_bytes"] == 20 * MIB
    assert numbers(tmp_path) == [1] and "its container used 910 MiB of 1000 MiB" in run.summary


def memory_of(pid, field):
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024


@pytest.mark.parametrize("free_mib, finds_holders", [(50, True), (8, False)])
def test_a_snapshot_keeps_to_the_room_that_is_left(tmp_path, free_mib, finds_holders):
    container = Container(tmp_path, versions_in_use()[0], 100 * MIB)
    with growing(tmp_path, "--snapshot-at", "90%", prefix=container.prefix) as run:
        run.step("small 500000")
        assert tracelens("top", run.pid, "--once").returncode == 0
        program, collector = children(run.pid)[:2]
        Path(f"/proc/{collector}/clear_refs").write_text("5")
        before = memory_of(collector, "VmRSS")
        container.use((100 - free_mib) * MIB)
        [process] = snapshot(tmp_path, 1)["processes"]
        assert memory_of(collector, "VmHWM") - before < free_mib * MIB
        eventually(lambda: state(program) == "S")
        run.step("")
    assert process["totals"]["unfreed_blocks"] > 500000
    if finds_holders:
        assert process["holders"][0]["retained_blocks"] == 500001
        assert "would later have no room" in run.summary
    else:
        assert "the container had only 8.00 MiB free" in process["holders_unknown"]


@pytest.mark.parametrize("options, cause", [
    (["--snapshot-every", "often"], "not a time"), (["--snapshot-every", "0"], "too short"),
    (["--snapshot-at", "lots"], "not a size"), (["--snapshot-at", "0"], "out of range"),
    (["--snapshot-at", "100%"], "out of range"), (["--snapshot-at", "%"], "out of range"),
    (["--snapshot-keep", "0"], "from 1 up"), (["--snapshot-at", "1G", "-o", "/dev/null"], "not a file"),
])
def test_a_bad_trigger_gets_one_line(tmp_path, options, cause):
    result = tracelens("run", *options, "--", "touch", "ran", cwd=tmp_path)
    assert (result.returncode, result.stderr.count("\n")) == (125, 1)
    assert cause in result.stderr and not list(tmp_path.iterdir())
