"""`snapshot --holders` names the live objects of the GC heap, what holds them, and the native memory that they hold."""
import contextlib
import json
from pathlib import Path

import pytest

from support.dotnet import SOURCES, environment, running
from support.dotnet_reports import scenarios
from support.dotnet_service import all_steps, json_diff, leaky_service, step
from support.dotnet_stacks import allocations_by_node, check_stacks
from support.figures import eventually
from support.product import TRACELENS, report, tracelens

ITEM_BYTES = 24 + 1024
ITEMS = "Leaky.Item[]"


def marked_lines(file, mark):
    lines = (SOURCES / "Leaky" / file).read_text().splitlines()
    return [number for number, line in enumerate(lines, 1) if line.endswith(f"// {mark}")]


def items_under(holder):
    return sum(each["retained_bytes"] for each in all_steps([holder]) if each["name"] == "Leaky.Item") // ITEM_BYTES


def objects_of(process, name):
    return sum(each["objects"] for each in process["gc_types"] if each["type"] == name)


def check_total(service, process):
    total = sum(each["bytes"] for each in process["gc_types"])
    assert total == sum(root["retained_bytes"] for root in process["gc_holders"])
    assert total == pytest.approx(int(service.get("total")), rel=0.01)


def test_every_kind_of_root(version, tmp_path):
    counts = {"dictionary": 100, "generic": 200, "shared": 300, "attached": 400, "weak": 500, "handle": 600,
              "threads": 700, "unloading": 0, "images": 20, "arena": 123_456, "links": 50_000,
              "stack": 1000, "handler": 2_000_000}
    with leaky_service(tmp_path, version) as service:
        for name, count in counts.items():
            service.get(f"hold/{name}?count={count}")
        service.get("injected?count=800")
        service.get("total")
        snapshot = service.snapshot("--holders")
        (process,) = report(snapshot)["processes"]
        check_total(service, process)

    roots = process["gc_holders"]
    by_id = step(roots, "Leaky.Shapes.ById")
    assert (by_id["kind"], items_under(by_id)) == ("static", 100)
    assert by_id["type"] == "System.Collections.Concurrent.ConcurrentDictionary<System.Int32, Leaky.Item>"
    assert step(by_id["children"], "Leaky.Item", "Payload")["retained_bytes"] == 100 * 1024
    assert items_under(step(roots, "Leaky.Cache<Leaky.Order>.Entries")) == 200
    assert items_under(step(roots, "shared by Leaky.Shapes.left and Leaky.Shapes.right")) == 300
    assert items_under(step(roots, "Leaky.Shapes.Key")) == 400
    assert items_under(step(roots, "strong handles", ITEMS)) == 600
    assert items_under(step(roots, "Leaky.Shapes.KeepOnThread")) == 1400
    if version >= 9:
        assert items_under(step(roots, "Leaky.Shapes.scratch")) == 700
    (injected,) = [each for each in all_steps(roots) if each["name"] == "entries" and "Leaky" in each["type"]]
    assert items_under(injected) == 800
    assert objects_of(process, "Leaky.Item") == 100 + 200 + 300 + 400 + 600 + 2100 + 800 + 1
    assert step(roots, "Leaky.Shapes.fromPlugin", "System.Reflection.LoaderAllocator")
    links = step(roots, "Leaky.Shapes.chains", "Leaky.Link")
    assert (links["retained_blocks"], links["children"]) == (50_000, [])
    undo = step(roots, "Leaky.Shapes.undo")
    assert undo["retained_blocks"] >= 1000 and undo["children"] == []

    path = ["Leaky.Shapes.Images", "Leaky.Image", "Pixels"]
    pixels = step(roots, *path)
    assert (pixels["native_bytes"], pixels["native_blocks"], pixels["retained_bytes"]) == (1_000_000, 20, 0)
    assert [pixels["allocated_at"]["line"]] == marked_lines("Shapes.cs", "image")
    assert step(process["holders"], *path)["retained_bytes"] == 1_000_000
    assert step(process["holders"], "Leaky.Shapes.arena")["retained_bytes"] == 123_456
    assert sum(root["retained_bytes"] for root in process["holders"]) == process["totals"]["unfreed_bytes"]

    rss = process["rss"]
    assert rss["gc_heap_bytes"] > sum(each["bytes"] for each in process["gc_types"])
    assert rss["jit_code_bytes"] > 100_000 and rss["loader_heap_bytes"] > 1_000_000
    assert rss["gc_heap_bytes"] + rss["jit_code_bytes"] + rss["loader_heap_bytes"] < rss["anonymous_bytes"]
    assert process["mappings"][0]["stack"][0]["function"] == "[GC heap]"
    text = tracelens("report", snapshot, "--by", "managed").stdout
    assert "Leaky.Shapes.Images" in text and "Live objects" in text and "Managed allocations" in text
    assert "Leaky.Shapes.changed → _target (Leaky.Listener) → inbox" in text


def test_a_word_in_a_stack_takes_no_object_from_its_true_holder(version, tmp_path):
    command = [TRACELENS, "run", "-o", "profile.json", "--", *scenarios(version, "stale")]
    with running(command, environment(version), cwd=tmp_path) as (_, pid):
        assert tracelens("snapshot", pid, "--holders", "-o", tmp_path / "snapshot.json").returncode == 0
    roots = report(tmp_path / "snapshot.json")["processes"][0]["gc_holders"]
    assert step(roots, "strong handles", "Shop.Pixel[][]")["retained_blocks"] == 101
    assert step(roots, "Shop.Stale.Work", "Shop.Texel[][]")["retained_blocks"] == 101
    own = step(roots, "Shop.Stale.WaitWithOthersAddresses")["children"]
    assert {each["name"] for each in own if each["name"].startswith("Shop.")} == {"Shop.Host", "Shop.Sample[]"}


# How often to leak, and the field that may be named in place of the line.
LEAKS = {"xml": (10, None), "dynamic": (300, "Formulas"), "certificate": (100, "Trusted"), "regex": (30, "Filters"),
         "context": (30, "Plugins"), "client": (20, "Clients"), "pinned": (200, None), "list": (3000, "Orders"),
         "thread": (50, None)}


@pytest.mark.parametrize("version", [pytest.param(8, marks=pytest.mark.slow), pytest.param(9, marks=pytest.mark.slow),
                                     10], indirect=True)
def test_a_diff_puts_the_guilty_field_or_line_first(version, tmp_path):
    with leaky_service(tmp_path, version) as service:
        for name in LEAKS:
            service.get(f"leak/{name}?times=2")
        before = service.snapshot("--holders")
        for name, (times, field) in LEAKS.items():
            service.get(f"leak/{name}?times={times}")
            after = service.snapshot("--holders")
            changes = json_diff(before, after)
            first = changes["suspects"][0]
            if first["kind"] == "field":
                assert first["name"] == f"Leaky.Leaks.{field}", name
            else:
                assert first["file"].endswith("/Leaks.cs") and first["line"] in marked_lines("Leaks.cs", name), name
            if name == "client":
                held = all_steps([step(changes["gc_holders"], "Leaky.Leaks.Clients", "System.Net.Http.HttpClient")])
                assert sum(each["delta"]["native_bytes"] for each in held if "libcrypto" in each["type"]) > 20 * 20_000
            if name == "list":
                types = {each["type"]: each["delta"]["objects"] for each in changes["gc_types"]}
                assert types["Leaky.Order"] == times
                text = tracelens("diff", before, after).stdout
                assert "Leaky.Leaks.Orders" in text.partition("Suspects")[2].splitlines()[1]
            before = after
    check_stacks(allocations_by_node(json.loads((tmp_path / "profile.json").read_text())))


def descriptor_of_perf_map(pid):
    for path in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):  # The service is closing a connection.
            if "/perf-" in str(path.readlink()):
                return path
    raise AssertionError("the runtime has no perf map")


def test_only_holders_force_a_collection(short_folder):
    with leaky_service(short_folder, env={"TMPDIR": str(short_folder)}) as service:
        collections = int(service.get("collections"))
        (process,) = report(service.snapshot("--leaks"), "--top", "1")["processes"]
        assert process["gc_types"] is None and int(service.get("collections")) == collections
        perf_map = descriptor_of_perf_map(service.pid)
        eventually(lambda: 512 * perf_map.stat().st_blocks < 100_000 < perf_map.stat().st_size,
                   "what was read to take no space")
        service.get("hold/finalizers?count=100")
        waiting = step(service.holders()["gc_holders"], "waiting for their finalizers", "Leaky.Stuck")
        assert waiting["retained_blocks"] >= 3 * 98 and int(service.get("collections")) == collections + 1
        service.kill()  # Its exit would wait for the finalizer.


@pytest.mark.parametrize("options, env", [
    (["--sample", "64KiB"], {"DOTNET_EnableDiagnostics": "0", "DOTNET_gcServer": "0"}),
    pytest.param([], {"DOTNET_GCName": "libclrgc.so"}, marks=pytest.mark.slow),
    pytest.param([], {"DOTNET_EnableWriteXorExecute": "0", "DOTNET_gcConcurrent": "0"}, marks=pytest.mark.slow),
    pytest.param(["--no-gc-events"], {"DOTNET_GCHeapHardLimit": "10000000"}, marks=pytest.mark.slow)], ids=str)
def test_other_settings(tmp_path, options, env):
    with leaky_service(tmp_path, 10, *options, env=env) as service:
        service.get("hold/dictionary?count=5000")
        service.get("total")
        (process,) = report(service.snapshot("--holders"))["processes"]
        # In that GC, the runtime's total takes in free space of the youngest generation.
        if "DOTNET_GCName" not in env:
            check_total(service, process)
    assert items_under(step(process["gc_holders"], "Leaky.Shapes.ById")) == 5000


@pytest.mark.slow
def test_a_heap_beyond_the_budget_is_unknown_and_not_a_part(tmp_path):
    with leaky_service(tmp_path, 10, "--max-memory", "64MiB") as service:
        service.get("hold/links?count=1000000")
        process = service.holders()
    assert process["gc_types"] is None and process["gc_holders"] is None
    assert "--max-memory" in process["gc_holders_unknown"]


@pytest.mark.slow
def test_ten_million_objects(tmp_path):
    with leaky_service(tmp_path, 10, "--max-memory", "1GiB") as service:
        service.get("hold/links?count=10000000")
        (process,) = report(service.snapshot("--holders"))["processes"]
        check_total(service, process)
    assert step(process["gc_holders"], "Leaky.Shapes.chains", "Leaky.Link")["retained_blocks"] == 10_000_000


@pytest.mark.slow
def test_threads_that_allocate_all_the_time_hide_no_object(version, tmp_path):
    with leaky_service(tmp_path, version) as service:
        service.get("hold/churn?count=3")
        for rounds in range(1, 9):
            service.get("hold/dictionary?count=500")
            assert items_under(step(service.holders()["gc_holders"], "Leaky.Shapes.ById")) == 500 * rounds
