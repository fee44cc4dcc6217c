import json
import os
import pty
import re
import subprocess

import pytest

from support.product import TRACELENS, functions, report
from viewer.profiles import LIBRARY, RUNTIME, Builder, append, frame, small_service, text


@pytest.fixture
def path(tmp_path):
    return tmp_path / "profile.json"


def section(output, title):
    return re.search(rf"^{title}.*\n(?: .*\n|\n)*", output, re.MULTILINE)[0]


def test_json_has_the_published_shape(path):
    result = report(small_service().save(path))
    assert (result["complete"], result["lost_events"], result["warnings"]) == (True, 0, [])
    [process] = result["processes"]
    assert process["totals"] == dict(allocations=1017, frees=1011, bytes=10200, peak_bytes=1080, unfreed_blocks=6,
                                     unfreed_bytes=300, unmatched_frees=0, temporary=999, leaked_blocks=2,
                                     leaked_bytes=80)
    assert process["calls"] == {"getpid": 3}
    assert process["sites"][0] == dict(
        function="malloc", count=10, bytes=1000, peak_bytes=1000, unfreed_blocks=1, unfreed_bytes=100, temporary=0,
        leaked_blocks=0, leaked_bytes=0, stack=[dict(function="load", module="app", file="/src/app.c", line=7),
                                                dict(function="main", module="app", file="", line=0)])
    assert process["sites"][-1]["function"] == "getpid"
    assert not {"bytes", "peak_bytes", "unfreed_bytes", "leaked_bytes"} & set(process["sites"][-1])


@pytest.mark.parametrize("by, first", [("peak", "load"), ("unfreed", "cache"), ("leaked", "cache"), ("count", "format"),
                                       ("bytes", "copy"), ("temporary", "format"), ("calls", "log")])
def test_by_only_sorts(path, by, first):
    sites = report(small_service().save(path), "--by", by)["processes"][0]["sites"]
    assert (len(sites), functions(sites[0])[0]) == (5, first)
    assert json.loads(text("report", path, "--json", "--by", by, "--top", 1))["processes"][0]["sites"] == sites[:1]
    output = text("report", path, "--by", by, "--top", 1)
    assert re.findall(r"\b(load|cache|format|copy|log)\b", output) == [first]


@pytest.mark.parametrize("pattern, kept", [("^(load|log)$", ["load", "log"]), ("calloc", ["cache"]), ("nowhere", []),
                                           (r"app\.c", ["load"]), ("p", ["copy", "log"])])
def test_match(path, pattern, kept):
    [process] = report(small_service().save(path), "--match", pattern)["processes"]
    assert [functions(site)[0] for site in process["sites"]] == kept
    assert process["totals"]["allocations"] == 1017


@pytest.mark.parametrize("thread", ["worker", "101"])
def test_thread_narrows_sites_and_totals(path, thread):
    [process] = report(small_service().save(path), "--thread", thread)["processes"]
    assert [functions(site)[0] for site in process["sites"]] == ["cache"]
    assert (process["totals"]["bytes"], process["totals"]["leaked_bytes"], process["calls"]) == (200, 80, {})


def test_sites_that_read_the_same_are_one(path):
    builder = Builder().process().allocate(["main", "f"], 1, 8).allocate(["main", "f"], 2, 8, thread=1)
    builder.allocate(["main", frame("f", line=2)], 4, 8).allocate(["main", "f"], 8, 8, function="calloc")
    assert [site["count"] for site in report(builder.save(path))["processes"][0]["sites"]] == [8, 4, 3]


def test_lead_is_no_wrapper_and_callers_are_folded(path):
    Builder().process().allocate(["main", *["walk"] * 900, "app+0x1", "app+0x2", "load", "xmalloc"], 1, 8, 1).save(path)
    assert [" ".join(line.split()) for line in section(text("report", path), "Held").splitlines()[2:7]] == [
        "8 B 100% load in app #1", "via xmalloc → malloc", "from app+0x2 and 1 more unnamed", "walk in app ×900",
        "main in app"]


def test_unknown_leaks_are_absent_and_explained(path):
    Builder().process(leaks=None, leaks_unknown="it was killed").allocate(["main"], 1, 8, unfreed=1).save(path)
    assert "leaked_" not in text("report", path, "--json")
    assert re.search("Leaked +unknown +it was killed", text("report", path))


def test_tree_is_drawn_and_pid_narrows_it(path):
    builder = Builder().process(1, ["make"]).process(2, ["make"], parent=0, ending="exec")
    builder.process(2, ["cc", "a b.c"], parent=1, status=1).allocate(["main"], 3, 1024, peak=2)
    builder.process(3, ["as"], parent=2).process(4, ["ld"], parent=0, ending="killed", status=9).save(path)
    rows = [" ".join(row.split()) for row in section(text("report", path), "Processes").strip().splitlines()[2:]]
    assert rows == ["1 make exit 0 0 B 0 0 B 0 B", "2 ├ cc 'a b.c' exit 1 2.00 KiB 3 0 B 0 B",
                    "3 │ └ as exit 0 0 B 0 0 B 0 B", "4 └ ld killed by signal 9 0 B 0 0 B 0 B"]
    assert [process["command"][0] for process in report(path, "--pid", 2)["processes"]] == ["make", "cc"]


def test_thousands_of_processes_fit_on_a_page_and_their_peaks_are_not_added(path):
    builder = Builder().process(1, ["sh"])
    for pid in range(2, 2002):
        builder.process(pid, ["true"], parent=0).allocate(["main"], 1, 1024, peak=1)
    output = text("report", builder.save(path))
    assert len(output.splitlines()) < 50
    assert re.search(r"1.00 KiB +100% +main(.*\n)+.*and 1,999 other processes", section(output, "Held at the peak"))


@pytest.mark.parametrize("fields, note", [(dict(sample_bytes=4096), "these are estimates"),
                                          (dict(complete=False), "incomplete"), (dict(lost_events=2), "2 events"),
                                          (dict(warnings=["the ring was damaged"]), "the ring was damaged")])
def test_doubts_come_before_the_figures(path, fields, note):
    assert note in text("report", small_service(**fields).save(path)).partition("Peak heap")[0]
    assert note not in text("report", small_service().save(path))


def test_untraced_program_gets_the_reason_and_no_figures(path):
    output = text("report", Builder().process(untraced="it is linked statically").save(path))
    assert "app was not traced: it is linked statically" in output and "0 B" not in output


@pytest.mark.parametrize("live, retained, diagnosed", [(1, 90, True), (90, 1, False), (1, 20, False)])
def test_retention_is_diagnosed(path, live, retained, diagnosed):
    parts = dict(total_bytes=100, live_heap_bytes=live, retained_bytes=retained, anonymous_bytes=98 - live - retained,
                 file_bytes=1, tracer_bytes=1)
    Builder().process(rss={name: size << 20 for name, size in parts.items()}).save(path)
    assert ("retention or fragmentation, not a leak" in text("report", path)) == diagnosed
    assert report(path)["processes"][0]["rss"]["retention"] == diagnosed


def emptied_heap(seconds_after=0, allocations_after=0, scattered=0):
    """A heap of 90 MiB that is freed one second into the run."""
    rss = dict(total_bytes=100 << 20, live_heap_bytes=1 << 20, retained_bytes=90 << 20, anonymous_bytes=9 << 20,
               file_bytes=0, tracer_bytes=0, scattered_bytes=scattered << 20)
    timeline = dict(time_ns=[0, 10**9], heap_bytes=[90 << 20, 0], rss_bytes=[0, 0], gc_bytes=[0, 0],
                    allocations=[100, allocations_after])
    builder = Builder().process(rss=rss, timeline=timeline, end_ns=(1 + seconds_after) * 10**9)
    return builder.allocate(["main"], 100 + allocations_after, 1)


@pytest.mark.parametrize("evidence", [{}, dict(seconds_after=2), dict(allocations_after=50), dict(scattered=80)])
def test_memory_that_is_freed_on_the_way_out_is_not_retention(path, evidence):
    output = text("report", emptied_heap(**evidence).save(path))
    assert ("fragmentation" in output, "freed only as the program ended" in output) == (bool(evidence), not evidence)


def test_retention_does_not_deny_a_leak(path):
    output = text("report", emptied_heap(seconds_after=2).leak(["main"], 1 << 20).save(path))
    assert "fragmentation. Besides that, 1.00 MiB leaked." in output and "not a leak" not in output


def test_a_cache_with_leaks_between_its_blocks_is_not_fragmentation(path):
    assert "fragmentation" not in text("report", emptied_heap(scattered=80).leak(["main"], 8, count=1000).save(path))


def test_totals_show_peak_rss(path):
    assert re.search("Peak RSS +2.00 KiB", text("report", Builder().process(peak_rss_bytes=2048).save(path)))
    assert report(path)["processes"][0]["totals"]["peak_rss_bytes"] == 2048
    assert re.search("Peak RSS +≥ 100 MiB", text("report", emptied_heap().save(path)))
    assert re.search("Peak RSS +unknown", text("report", Builder().process().save(path)))


def test_calls_descriptors_mappings_and_bad_frees(path):
    builder = Builder().process()
    builder.call(["main", "probe"], "open", 3, {"ENOENT": 2}, total_ns=5000, longest_ns=4000)
    builder.call(["main", "probe"], "open", 1, {"ENOENT": 1}, total_ns=1000, longest_ns=1000)
    builder.call(["main"], "read", 1, bytes=2048, total_ns=1).call(["main"], "dlopen", 1)
    builder.row("open_descriptors", "open", ["main", "probe"], descriptor=5, target=builder.string("/etc/app.conf"))
    builder.row("mapping_sites", "mmap", ["main", "arena"], count=1, anonymous_bytes=1 << 20, reserved_bytes=1 << 30)
    builder.row("bad_frees", "free", ["main", "twice"], count=1, first_address=0xbeef)
    output = text("report", builder.save(path))
    assert re.search("open +4 +6.00 us +4.00 us +3 ENOENT\n +dlopen +1 +unknown\n +read .* 2.00 KiB", output)
    assert re.search("probe(.*\n)+.*fd 5 /etc/app.conf", section(output, "Descriptors left open"))
    assert re.search("1.00 MiB +arena(.*\n)+.*1.00 GiB only reserved", section(output, "Still mapped"))
    assert re.search("twice(.*\n)+.*0xbeef", section(output, "Bad frees"))
    [process] = report(path)["processes"]
    assert (process["sites"][0]["errors"], process["sites"][1]["bytes_moved"]) == ({"ENOENT": 3}, 2048)
    assert (process["sites"][2]["failures"], process["sites"][2]["total_ns"]) == (None, None)
    assert process["open_descriptors"][0]["target"] == "/etc/app.conf"
    assert process["mappings"][0]["anonymous_bytes"] == 1 << 20
    assert process["bad_frees"][0]["first_address"] == "0xbeef"


def test_dotnet_memory_has_owners_and_calls_have_chains(path):
    start = [frame("__libc_start_main", "/lib/libc.so.6", origin=RUNTIME), "main",
             frame("coreclr_execute_assembly", "/x/libcoreclr.so", origin=RUNTIME)]
    main = [*start, frame("Shop.Program.Main", "Shop", managed=1)]

    def framework(name):
        return frame(name, "System.Private.CoreLib", origin=RUNTIME, managed=1)

    def shim(name):
        return frame(name, "/x/libSystem.Native.so", origin=LIBRARY, inferred=1)

    builder = Builder().process()
    builder.allocate([*main, framework("Marshal.AllocHGlobal"), shim("SystemNative_Malloc")], 1, 1, peak=1)
    builder.allocate([*main, framework("Deflater.Init"), frame("init", "/x/libz.so", "z.c", origin=LIBRARY)], 1, 20, 1)
    builder.allocate([*main, frame("compile", "/x/libclrjit.so", origin=RUNTIME)], 1, 300, peak=1)
    builder.allocate([*start, framework("Startup"), shim("SystemNative_OpenDir")], 1, 4000, peak=1)
    builder.allocate([*start, frame("0x7f00", "", origin=LIBRARY), framework("Marshal.AllocHGlobal")], 5, 1, peak=5)
    builder.call([*main, framework("System.Environment.get_ProcessId"), shim("SystemNative_GetPid")], "getpid", 1)
    builder.call([*start, framework("EventSource.Start"), shim("SystemNative_GetPid")], "getpid", 10)
    append(builder.last.setdefault("managed_sites", {}), type=builder.string("System.Byte[]"),
           stack=builder.stack(main), samples=2, bytes=200000)
    [process] = report(builder.save(path))["processes"]
    owners = {owner: figures["peak_bytes"] for owner, figures in process["owners"].items()}
    assert owners == dict(application=1, native_libraries=20, runtime=4300, unknown=5)
    assert (process["managed_sites"][0]["type"], process["totals"]["bytes"]) == ("System.Byte[]", 4326)
    output = text("report", path)
    assert re.search("20 B .* Shop.Program.Main .*\n +via +Deflater.Init → init → malloc", output)
    assert re.search(r"Shop.Program.Main .*\n.*get_ProcessId .*\n.*SystemNative_GetPid \(inferred\) .*\n"
                     r" +→ +getpid in libc.so.6", text("report", path, "--by", "calls", "--top", 1))
    assert re.search("10 calls +EventSource.Start", output)
    assert "System.Byte[]" in section(output, "Managed allocations")


def test_hostile_names_stay_text(path):
    name = "a\x1b]0;title\x07\nb\u009b"
    Builder(host=name, warnings=[name]).process(command=[name]).allocate([frame(name, name, name)], 1, 1, 1).save(path)
    output = text("report", path)
    assert r"a\x1b]0;title\x07\nb\u009b" in output and not re.search("[\x00-\x09\x0b-\x1f\x80-\x9f]", output)
    assert functions(report(path)["processes"][0]["sites"][0]) == [name]


@pytest.mark.parametrize("env, coloured", [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_colours_only_a_willing_terminal(path, env, coloured):
    assert "\x1b" not in text("report", Builder().process().save(path))
    screen, terminal = pty.openpty()
    subprocess.run([TRACELENS, "report", path], stdout=terminal, env={"TERM": "xterm", **env}, check=True)
    assert (b"\x1b[" in os.read(screen, 4096)) == coloured
    os.close(screen)
    os.close(terminal)
