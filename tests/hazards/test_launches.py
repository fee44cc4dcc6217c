"""Starting a program, and having started one, leaves the starter's surroundings as they were."""
import platform
import shutil

import pytest

from support.figures import blocks, final_report, heap, outcome, process_with, unchanged
from support.product import TRACELENS, execute, preload, run
from support.zoo import is_glibc, library, preloading, program, unshare

NO_LANDLOCK = 77


@pytest.mark.parametrize("way", ["locked", "locked-through-high-descriptor"])
def test_a_lock_on_the_programs_file_is_kept(tmp_path, way):
    traced = unchanged(tmp_path, [program("launcher.c"), way, shutil.copy(program("simple.c"), tmp_path)])
    assert heap(process_with(traced.report(), "load")) == blocks(10, 32, kept=2)


def test_a_program_for_another_libc_starts_through_a_descriptor_that_cannot_be_read(tmp_path):
    unchanged(tmp_path, [program("launcher.c"), "by-path-descriptor", program("simple.c", compiler=["musl-gcc"])])


def test_a_bad_pointer_for_the_environment_is_an_error(tmp_path):
    unchanged(tmp_path, [program("launcher.c"), "bad-environment", "/bin/true"])


def test_landlock_hides_the_library(tmp_path):
    command = [program("launcher.c"), "landlock", "/bin/true"]
    if execute(command).returncode == NO_LANDLOCK:
        pytest.skip("the kernel has no Landlock")
    unchanged(tmp_path, command)


@pytest.mark.skipif(not is_glibc or platform.machine() != "x86_64", reason="only there is an older posix_spawn")
@pytest.mark.parametrize("flags, status", [(["-DOLD_SPAWN"], 0), (["-DOLD_SPAWN", "-no-pie"], 0), ([], 99)])
def test_only_an_old_programs_spawn_falls_back_on_the_shell(tmp_path, flags, status):
    script = tmp_path / "script"
    script.write_text("echo ran\n")
    script.chmod(0o755)
    unchanged(tmp_path, [program("launcher.c", *flags), "plain", script], status=status)


def test_the_first_child_in_a_new_pid_namespace_is_the_programs(tmp_path):
    result = execute([*unshare("--pid"), *preloading("p.json"), "sh", "-c", "sh -c 'echo $$'; exit"], cwd=tmp_path)
    assert (result.returncode, result.stdout) == (0, "1\n")
    assert result.stderr.count("\n") == 1 and "--fork" in result.stderr


def test_a_vfork_child_in_a_new_pid_namespace_is_not_taken_for_the_machines_first_process(tmp_path):
    traced = run(tmp_path, [*unshare("--pid"), "sh", "-c", '"$0"; exit', program("simple.c")])
    assert traced.result.returncode == 0 and traced.report()["complete"]
    assert heap(process_with(traced.report(), "load")) == blocks(10, 32, kept=2)


def test_run_refuses_to_take_that_place(tmp_path):
    result = execute([*unshare("--pid"), TRACELENS, "run", "--", "true"], cwd=tmp_path, timeout=20)
    assert result.returncode == 125 and result.stderr.count("\n") == 1 and "--fork" in result.stderr


@pytest.mark.parametrize("mount", ["-t tmpfs none", "--bind plain"])
def test_a_file_system_is_unmounted_after_a_program_on_it_has_run(tmp_path, mount):
    (tmp_path / "mounted").mkdir()
    (tmp_path / "plain").mkdir()
    script = f'mount {mount} mounted && cp "$0" mounted/app && mounted/app && umount mounted'
    traced = preload(tmp_path, [*unshare("--mount"), "sh", "-c", script, program("simple.c")])
    assert outcome(traced.result) == (0, "simple\n", "")
    assert heap(process_with(final_report(traced.profile), "load")) == blocks(10, 32, kept=2)


def test_a_file_system_becomes_read_only_after_a_library_on_it_was_deleted(tmp_path):
    (tmp_path / "mounted").mkdir()
    script = ('mount -t tmpfs none mounted && cp "$0" mounted/a.so && LD_PRELOAD="$LD_PRELOAD:$PWD/mounted/a.so" '
              '/bin/true && rm mounted/a.so && mount -o remount,ro mounted')
    unchanged(tmp_path, [*unshare("--mount"), "sh", "-c", script, library("plugin.c")])
