"""Plug-ins load, bind and unload as they do untraced, and keep their own names."""
import shutil

import pytest

from support.figures import blocks, call_count, heap, heap_sites, only_process, stacks, unchanged
from support.product import TRACELENS, LIBRARY, functions, preload, run
from support.zoo import library, program

ONE_VISIT = blocks(4, 70, kept=1)
RUNPATH = "-Wl,--enable-new-dtags,-rpath,$ORIGIN/{}"


def place(built, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return shutil.copy(built, path)


def plugin(name, frame_bytes=256):
    return library("plugin.c", f"-DNAME={name}", f"-DFRAME_BYTES={frame_bytes}", name=f"lib{name}.so")


def check_visits(process, caller, visits=1):
    assert heap(process, caller) == tuple(visits * figure for figure in ONE_VISIT)
    assert stacks(process, caller, 4) == {(caller, "run_plugin", "visit", "main")}
    assert call_count(process, "getpid", caller) == visits


@pytest.mark.parametrize("calls", ["identity", "all"])
@pytest.mark.parametrize("name", ["libplugin.so", "$ORIGIN/plugins/libplugin.so"])
def test_dlopen_through_the_programs_runpath_or_origin(tmp_path, name, calls):
    host = place(program("host.c", RUNPATH.format("plugins")), tmp_path / "app/host")
    place(plugin("in_plugin"), tmp_path / "app/plugins/libplugin.so")
    check_visits(only_process(unchanged(tmp_path, [host, name], env={"TRACELENS_CALLS": calls})), "in_plugin")


def test_dlopen_through_a_plugins_runpath(tmp_path):
    outer = place(library("loading_plugin.c", RUNPATH.format("inner")), tmp_path / "libouter.so")
    place(plugin("in_plugin"), tmp_path / "inner/libinner.so")
    assert heap(only_process(unchanged(tmp_path, [program("host.c"), outer])), "in_plugin") == ONE_VISIT


@pytest.mark.parametrize("name", ["liblzma.so.5", "libunwind.so.8", "libstdc++.so.6", "libgcc_s.so.1", "libz.so.1"])
def test_a_plugin_gets_its_own_copy_of_a_library(tmp_path, name):
    own_copy = library("own_copy.c", f"-Wl,-soname,{name}", name=name)
    place(own_copy, tmp_path / "private" / name)
    built = library("plugin.c", "-DNEEDS_OWN_COPY", own_copy, RUNPATH.format("private"))
    traced = unchanged(tmp_path, [program("host.c"), place(built, tmp_path / "libplugin.so")])
    assert traced.result.stdout == "the plug-in's own copy\n"
    check_visits(only_process(traced), "in_plugin")


@pytest.mark.parametrize("unwinder", ["fast", "libunwind"])
def test_another_library_at_the_same_address(tmp_path, unwinder):
    one, two = plugin("in_one", 256), plugin("in_two", 1024)
    traced = unchanged(tmp_path, [program("host.c"), "--same-address", one, two, one, two, one],
                       env={"TRACELENS_UNWINDER": unwinder})
    process = only_process(traced)
    check_visits(process, "in_one", visits=3)
    check_visits(process, "in_two", visits=2)
    assert {site["stack"][0]["module"] for site in heap_sites(process, "in_two")} == {"libin_two.so"}


def test_a_library_replaced_on_disk_between_two_loads(tmp_path):
    path = place(plugin("in_one", 256), tmp_path / "libplugin.so")
    update = place(plugin("in_two", 1024), tmp_path / "update")
    process = only_process(preload(tmp_path, [program("host.c"), path, "--rename", update, path, path]))
    check_visits(process, "in_one")
    check_visits(process, "in_two")


def test_loading_and_unloading_are_seen_when_no_block_is_sampled(tmp_path):
    one, two = plugin("in_one", 256), plugin("in_two", 1024)
    path, update = place(one, tmp_path / "libplugin.so"), place(two, tmp_path / "update")
    command = [program("host.c"), "--same-address", one, two, path, "--rename", update, path, path, one]
    process = only_process(preload(tmp_path, command, env={"TRACELENS_SAMPLE": "1GiB"}))
    assert [call_count(process, "getpid", caller) for caller in ("in_one", "in_two")] == [3, 2]


def test_a_library_with_no_build_id_overwritten_within_a_second(tmp_path):
    one, two = (library("plugin.c", f"-DNAME={name}", "-Wl,--build-id=none") for name in ("in_one", "in_two"))
    assert one.stat().st_size == two.stat().st_size
    # A snapshot returns once every address so far has its name.
    script = f'''for file; do
        cp "$file" lib.so; touch -d "@1.$((n += 1))" lib.so; "$0" ./lib.so; "{TRACELENS}" snapshot $$ -o snapshot.json
    done'''
    processes = run(tmp_path, ["sh", "-c", script, program("host.c"), one, two]).report()["processes"]
    first, second = (process for process in processes if heap_sites(process, "run_plugin"))
    check_visits(first, "in_one")
    check_visits(second, "in_two")


def test_a_program_replaced_on_disk_while_it_runs(tmp_path):
    host = place(program("host.c"), tmp_path / "host")
    update = place(program("entry_points.c"), tmp_path / "update")
    check_visits(only_process(preload(tmp_path, [host, "--rename", update, host, plugin("in_one")])), "in_one")


def test_a_library_loaded_by_a_relative_path_after_a_change_of_folder(tmp_path):
    place(plugin("in_one"), tmp_path / "a/libplugin.so")
    place(plugin("in_two", 1024), tmp_path / "b/libplugin.so")
    command = [program("host.c"), "--chdir", "a", "./libplugin.so", "--chdir", "../b", "./libplugin.so", "--chdir", "/"]
    process = only_process(unchanged(tmp_path, command))
    check_visits(process, "in_one")
    check_visits(process, "in_two")


def test_allocating_under_the_loaders_locks(tmp_path):
    process = only_process(unchanged(tmp_path, [program("loader_lock.c"), library("locked_plugin.c")], timeout=30))
    assert heap(process, "in_constructor") == blocks(100, 30)
    assert heap(process, "in_constructors_thread") == blocks(100, 31)
    assert heap(process, "in_destructor") == blocks(100, 32)
    assert heap(process, "in_phdr_callback") == blocks(101, 33)
    assert heap(process, "in_awaited_thread") == blocks(1, 34)
    assert heap(process, "touch_storage")[:2] == (100, 100 * 70_000)
    assert heap(process, "ask_own_stack").count >= 2
    assert all("main" in functions(site) for site in heap_sites(process, "in_constructor"))


@pytest.mark.parametrize("binding", [[], ["--lazy"]], ids=["now", "lazy"])
def test_deepbind(tmp_path, binding):
    traced = unchanged(tmp_path, [program("host.c"), "--deepbind", *binding, plugin("in_plugin")])
    check_visits(only_process(traced), "in_plugin")


def test_another_interposer_with_a_late_rtld_next(tmp_path):
    traced = preload(tmp_path, [program("simple.c")], env={"LD_PRELOAD": f"{LIBRARY}:{library('interposer.c')}"})
    assert (traced.result.returncode, traced.result.stdout) == (0, "simple\ninterposer saw 10\n")
    assert heap(only_process(traced), "load") == blocks(10, 32, kept=2)


def test_another_interposer_preloaded_before_us(tmp_path):
    traced = preload(tmp_path, [program("simple.c")], env={"LD_PRELOAD": f"{library('interposer.c')}:{LIBRARY}"})
    assert (traced.result.returncode, traced.result.stdout) == (0, "simple\ninterposer saw 10\n")
    (process,) = traced.report()["processes"]
    assert heap(process, "load") == blocks(10, 32, kept=2)
