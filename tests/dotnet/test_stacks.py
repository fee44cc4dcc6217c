"""One stack from C# down to libc."""
import http.server
import json
import re
import shutil
import threading

import pytest

from support.compiler import compile_library
from support.dotnet import SOURCES, environment, program
from support.dotnet_hosts import bound_host
from support.dotnet_reports import has_chain, leak, own_methods, sites_under, trace
from support.product import execute, functions, tracelens


@pytest.fixture(scope="module")
def traced(sdk, tmp_path_factory):
    scenarios = ["pid", "leak", "await", "gzip", "shapes", "frames", "tiers", "strdup", "direct", "indirect",
                 "garbage"]
    return trace(tmp_path_factory.mktemp("scenarios"), [sdk, program("Scenarios"), *scenarios])


@pytest.fixture(scope="module")
def process(traced):
    (only,) = traced.report()["processes"]
    return only


def test_a_thousand_reads_of_the_pid_are_one_getpid(process):
    (site,) = sites_under(process, "System.Environment.get_ProcessId", "getpid")
    assert site["count"] == 1
    assert has_chain(site, "__libc_start_main", "coreclr_execute_assembly", "Shop.Program.Main",
                     "System.Environment.get_ProcessId", "SystemNative_GetPid")
    assert (site["stack"][0]["function"], site["stack"][0]["inferred"]) == ("SystemNative_GetPid", True)
    assert site["stack"][0]["module"].endswith("libSystem.Native.so")


def test_a_leak_through_alloc_hglobal(process):
    (site,) = leak(process, 12_345)
    assert site["unfreed_bytes"] == 100 * 12_345
    assert own_methods(site) == ["Shop.Leaks.Thumbnails", "Shop.Program.Main"]
    assert has_chain(site, "System.Runtime.InteropServices.NativeMemory.Alloc", "SystemNative_Malloc")


def test_a_leak_after_an_await(process):
    (site,) = leak(process, 54_321)
    assert (site["unfreed_blocks"], own_methods(site)) == (7, ["Shop.Leaks.AfterAwait"])
    assert has_chain(site, "start_thread", "System.Threading.ThreadPoolWorkQueue.Dispatch", "Shop.Leaks.AfterAwait")


def test_undisposed_gzip_streams(process):
    sites = [site for site in process["sites"] if "bytes" in site and site["stack"]
             and site["stack"][0]["module"].endswith("libSystem.IO.Compression.Native.so")]
    disposed = [site for site in sites if own_methods(site)[0] == "Shop.Leaks.CompressAndDispose"]
    kept = [site for site in sites if own_methods(site)[0] == "Shop.Leaks.Compress"]
    one_stream = sum(site["bytes"] for site in disposed)
    assert one_stream > 200_000 and sum(site["unfreed_bytes"] for site in disposed) == 0
    assert sum(site["unfreed_bytes"] for site in kept) == 20 * one_stream


@pytest.mark.parametrize("size, method", [
    (70_001, "Shop.Cache.Entry.Fill"),
    (70_002, "Shop.Leaks.Pages"),
    (70_003, "Shop.Leaks.FromEveryKindOfMethod.{lambda#0}"),
    (70_004, "Shop.Leaks.FromEveryKindOfMethod.Local"),
    (70_007, "Shop.Leaks.AfterGarbledName"),
])
def test_methods_are_named_as_in_the_source(process, size, method):
    (site,) = leak(process, size)
    assert own_methods(site)[0] == method


@pytest.mark.parametrize("size, methods", [(70_008, ["Framed", "Frameless"]), (70_009, ["LongLoop"])])
def test_no_frame_is_skipped(process, size, methods):
    (site,) = leak(process, size)
    assert own_methods(site) == [f"Shop.Leaks.{name}" for name in [*methods, "FromEveryKindOfFrame"]] + [
        "Shop.Program.Main"]


def test_a_catch_block_is_part_of_its_method(process):
    (site,) = leak(process, 70_010)
    assert own_methods(site)[0] == "Shop.Leaks.InHandler"
    assert has_chain(site, "__libc_start_main", "Shop.Leaks.FromEveryKindOfFrame", "Shop.Leaks.InHandler")


def test_the_tiers_of_a_method_are_one_frame(process):
    sites = leak(process, 1_001)
    assert sum(site["unfreed_blocks"] for site in sites) == 1200
    assert {tuple(own_methods(site)) for site in sites} == {
        ("Shop.Leaks.Hot", "Shop.Leaks.AcrossTiers", "Shop.Program.Main")}


def test_no_shim_is_invented_for_the_applications_own_imports(process):
    (copied,) = leak(process, 7_777)
    assert has_chain(copied, "Shop.Leaks.ThroughOwnImport", "strdup")
    (direct,) = leak(process, 70_006)
    assert direct["stack"][0]["module"] == "Scenarios"


def test_no_shim_is_invented_where_an_import_cannot_be_followed(sdk, tmp_path):
    library = compile_library(SOURCES / "hops.c", "-foptimize-sibling-calls")
    traced = trace(tmp_path, [sdk, program("Scenarios"), "hops"], env={"LD_LIBRARY_PATH": str(library.parent)})
    (site,) = leak(traced.report()["processes"][0], 70_011)
    assert (site["function"], functions(site)[0]) == ("calloc", "Shop.Hops.Leak")


def test_memory_is_split_by_owner(process):
    def owners(test):
        return {site["owner"] for site in process["sites"] if "bytes" in site and site["stack"] and test(site)}

    assert leak(process, 12_345)[0]["owner"] == "application"
    assert owners(lambda site: "Compression.Native" in site["stack"][0]["module"]) == {"native_libraries"}
    assert owners(lambda site: any(frame["module"] == "libclrjit.so" for frame in site["stack"])) == {"runtime"}


def test_a_call_that_the_framework_makes_for_the_application_is_the_applications(process):
    (site,) = leak(process, 70_012)
    assert (own_methods(site), site["owner"]) == ([], "application")


def test_a_constructors_memory_is_its_librarys_though_the_runtime_loads_it(sdk, tmp_path):
    traced = trace(tmp_path, [sdk, program("Scenarios"), f"load={compile_library(SOURCES / 'constructor.c')}"])
    (site,) = leak(traced.report()["processes"][0], 70_013)
    assert any(frame["module"] == "libcoreclr.so" for frame in site["stack"]) and site["owner"] == "native_libraries"


def test_the_report_leads_with_the_applications_method(traced):
    text = tracelens("report", traced.profile, "--match", "Thumbnails", "--top", "1").stdout
    assert re.search(r"%  Shop.Leaks.Thumbnails .*\n +via .*NativeMemory.Alloc", text)


@pytest.mark.parametrize("method, kind, size", [
    ("Shop.Garbage.ChurnOrders", "Shop.Order", 4_000_000 * 64),
    ("Shop.Garbage.KeepBuffers", "System.Byte[]", 50 * 1_000_000),
])
def test_managed_allocations_are_estimated_by_type_and_stack(process, method, kind, size):
    sites = [site for site in process["managed_sites"] if method in functions(site) and site["type"] == kind]
    assert sum(site["bytes"] for site in sites) == pytest.approx(size, rel=0.02)
    assert all(has_chain(site, "Shop.Program.Main", "Shop.Garbage.Make", method) for site in sites)


def test_the_timeline_has_the_size_of_the_gc_heap(traced):
    by_the_runtime = int(traced.result.stdout.split()[-1])
    sizes = json.loads(traced.profile.read_text())["processes"][0]["timeline"]["gc_bytes"]
    assert by_the_runtime * 0.99 <= max(sizes) <= by_the_runtime + 4_000_000 * 64


@pytest.mark.parametrize("threads", [2, 8, 400])
def test_the_gc_figures_hold_with_many_threads(sdk, tmp_path, threads):
    between_collections = 4 << 20
    traced = trace(tmp_path, [sdk, program("Scenarios"), f"crowd={threads}"],
                   env={"DOTNET_GCgen0size": f"{between_collections:x}"})
    report = traced.report()
    (process,) = report["processes"]
    assert sum(site["bytes"] for site in process["managed_sites"]) == pytest.approx(8_000_000 * 64, rel=0.05)
    sizes = json.loads(traced.profile.read_text())["processes"][0]["timeline"]["gc_bytes"]
    assert 0.9 * between_collections < max(sizes) < 2 * between_collections
    assert report["warnings"] == []


def test_a_managed_stack_that_the_runtime_cut_says_so(sdk, tmp_path):
    (process,) = trace(tmp_path, [sdk, program("Scenarios"), "deep"]).report()["processes"]
    (site,) = [site for site in process["managed_sites"] if site["bytes"] >= 7_000_000]
    assert functions(site)[-2:] == ["Shop.Garbage.Descend", "[stack cut]"]


def test_files_and_sockets_show_their_chains(sdk, tmp_path):
    (tmp_path / "page").write_text("hello")

    def handler(*arguments):
        return http.server.SimpleHTTPRequestHandler(*arguments, directory=tmp_path)

    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        command = [sdk, program("Scenarios"), "create=made", f"get=http://127.0.0.1:{server.server_port}/page"]
        traced = trace(tmp_path, command, "--calls", "file,network")
    assert traced.result.stdout == "hello\n"
    (process,) = traced.report()["processes"]
    (opened,) = sites_under(process, "Microsoft.Win32.SafeHandles.SafeFileHandle.Open", "open")
    assert has_chain(opened, "Shop.Program.Main", "Shop.Program.CreateFile", "System.IO.File.Create",
                     "SystemNative_Open")
    (connected,) = sites_under(process, "SystemNative_Connect", "connect")
    assert has_chain(connected, "System.Net.Http.HttpConnectionPool.ConnectToTcpHostAsync",
                     "System.Net.Sockets.Socket.ConnectAsync", "SystemNative_Connect")


def test_an_apphost_and_its_child(sdk, tmp_path):
    hosts = list(sdk.parent.glob("sdk/*/AppHostTemplate/apphost"))
    shutil.copytree(program("Scenarios").parent, tmp_path / "app")
    host = tmp_path / "app/Scenarios"
    host.write_bytes(bound_host(hosts[0], "Scenarios.dll"))
    host.chmod(0o755)
    assert execute([host, "pid"], env=environment()).returncode == 0

    processes = trace(tmp_path, [host, "leak", f"start={sdk} {program('Scenarios')} await"]).report()["processes"]
    assert own_methods(leak(processes[0], 12_345)[0])[0] == "Shop.Leaks.Thumbnails"
    assert own_methods(leak(processes[-1], 54_321)[0]) == ["Shop.Leaks.AfterAwait"]
