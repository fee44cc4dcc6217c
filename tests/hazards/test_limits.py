"""With too little of something, the program runs as ever: traced in full, or with one line that says why not."""
import os
import resource

import pytest

from support.figures import blocks, eventually, final_report, heap, only_process
from support.product import LIBRARY, TRACELENS, execute, preload, report
from support.zoo import preloading, program, unshare

EARLIER = "an earlier profile\n"


def check_whole_or_explained(traced):
    assert (traced.result.returncode, traced.result.stdout) == (0, "simple\n"), traced.result.stderr
    if traced.result.stderr:
        assert traced.result.stderr.startswith("tracelens: ") and traced.result.stderr.count("\n") == 1
    if "cannot join" in traced.result.stderr:
        # The collector did start, and nobody waits for it to write down whom it has turned away.
        eventually(lambda: traced.profile.read_text() != EARLIER, "the collector's profile")
        figures = final_report(traced.profile)
        assert not figures["complete"] and "too many open files" in figures["warnings"][0]
    elif traced.result.stderr:
        assert traced.profile.read_text() == EARLIER
    else:
        assert heap(only_process(traced)) == blocks(10, 32, kept=2)
    eventually(lambda: os.listdir(traced.profile.parent) == ["profile.json"], "no file but the profile")


@pytest.mark.parametrize("limit, value", [
    *[("NOFILE", count) for count in (4, 5, 6, 8, 10, 12, 20)],
    ("FSIZE", 0), ("FSIZE", 500), ("FSIZE", 1 << 20), ("AS", 16 << 20), ("AS", 200 << 20), ("DATA", 4 << 20),
    ("STACK", 128 << 10)])
def test_a_low_resource_limit(tmp_path, limit, value):
    (tmp_path / "profile.json").write_text(EARLIER)
    check_whole_or_explained(preload(
        tmp_path, [program("simple.c")],
        preexec_fn=lambda: resource.setrlimit(getattr(resource, f"RLIMIT_{limit}"), (value, value))))


@pytest.mark.parametrize("way", ["exec", "fork"])
def test_a_descendant_with_no_descriptor_to_spare_is_traced_or_missed_aloud(tmp_path, way):
    script = {"exec": 'ulimit -n 4; "$0"', "fork": 'ulimit -n 3; (echo simple); true'}[way]
    traced = preload(tmp_path, ["sh", "-c", script, program("simple.c")])
    assert (traced.result.returncode, traced.result.stdout) == (0, "simple\n")
    figures = traced.report()
    assert len(figures["processes"]) == 2 or figures["warnings"] or traced.result.stderr


@pytest.mark.parametrize("output", ["no/such/folder/p.json", ".", "/proc/p.json"])
def test_an_output_that_cannot_be_written(tmp_path, output):
    result = preload(tmp_path, [program("simple.c")], env={"TRACELENS_OUTPUT": output}).result
    assert (result.returncode, result.stdout) == (0, "simple\n")
    assert result.stderr.count("\n") == 1 and output in result.stderr
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("way", ["preload", "run"])
def test_a_full_disk_leaves_the_earlier_profile(tmp_path, way):
    script = """mount -t tmpfs -o size=64k none disk && echo earlier >disk/p.json || exit
                cat /dev/zero >disk/filler 2>/dev/null
                "$@"; echo "status $?"; cat disk/p.json; ls -A disk"""
    (tmp_path / "disk").mkdir()
    prefix = preloading("disk/p.json") if way == "preload" else [TRACELENS, "run", "-o", "disk/p.json", "--"]
    result = execute([*unshare("--mount"), "sh", "-c", script, "sh", *prefix, program("simple.c")], cwd=tmp_path)
    assert result.stdout.endswith(f"status {0 if way == 'preload' else 125}\nearlier\nfiller\np.json\n")
    assert result.stderr.count("\n") == 1 and "p.json" in result.stderr and "space" in result.stderr


def test_full_shared_memory_and_temporary_folders_do_not_matter(tmp_path):
    script = 'mount -t tmpfs -o size=4k none /dev/shm || exit; cat /dev/zero >/dev/shm/filler 2>/dev/null; exec "$@"'
    result = execute([*unshare("--mount"), "sh", "-c", script, "sh", *preloading("p.json"), program("handover.c")],
                     cwd=tmp_path, env={"TMPDIR": "/dev/shm"})
    assert (result.returncode, result.stderr) == (0, "")
    assert heap(report(tmp_path / "p.json")["processes"][0], "moved") == blocks(200_000, 400)


def test_a_library_with_no_collector_beside_it(tmp_path):
    alone = tmp_path / "lib/libtrace.so"
    alone.parent.mkdir()
    alone.write_bytes(LIBRARY.read_bytes())
    result = preload(tmp_path, [program("fork.c"), "fork"], env={"LD_PRELOAD": str(alone)}).result
    assert result.returncode == 0
    assert result.stderr.count("\n") == 1 and "collector" in result.stderr
    assert os.listdir(tmp_path) == ["lib"]
