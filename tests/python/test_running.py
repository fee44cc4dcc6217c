"""A Python service that is running: `attach`, and snapshots."""
import pytest

from support.attaching import attached, serving
from support.figures import heap, heap_sites
from support.product import TRACELENS, report, tracelens
from support.pythons import PROGRAMS, VERSIONS, extension_folder, python

WORK = "fill_cache(); lose(); make_garbage()"


def service(version, *prefix):
    return serving([*prefix, python(version), PROGRAMS / "service.py"],
                   env={"PYTHONPATH": str(extension_folder(version))})


def check_verdict(process):
    assert heap(process, "fill_cache").unfreed_bytes > 1000 * (99 + 999)
    leaked = {caller: sum(site["leaked_blocks"] for site in heap_sites(process, caller))
              for caller in ["fill_cache", "make_garbage", "keep_busy", "lose"]}
    assert leaked.pop("lose") >= 950
    assert set(leaked.values()) == {0}, leaked
    assert process["totals"]["unmatched_frees"] == 0


@pytest.mark.parametrize("version", VERSIONS)
def test_attach_again_and_again(tmp_path, version):
    with service(version) as program:
        allocator = program.tell("name_allocator()")
        for options in [["--leaks"], ["--sample", "1KiB"], ["--leaks"]]:
            with attached(program.pid, tmp_path / "profile.json", *options) as attach:
                program.tell(WORK)
            assert program.tell("name_allocator()") == allocator
            (process,) = attach.figures["processes"]
            if options == ["--leaks"]:
                check_verdict(process)
            else:
                assert heap(process, "fill_cache").unfreed_bytes == pytest.approx(1_400_000, rel=0.3)


@pytest.mark.parametrize("option", ["--leaks", "--holders"])
def test_a_snapshot(tmp_path, option):
    with service("debian", TRACELENS, "run", "-o", tmp_path / "profile.json", "--") as program:
        pid = program.tell(f"{WORK}; import os; print(os.getpid())").strip()
        result = tracelens("snapshot", pid, option, "-o", tmp_path / "snapshot.json")
        assert result.returncode == 0, result.stderr
    figures = report(tmp_path / "snapshot.json", "--match", "^(fill_cache|lose|make_garbage|keep_busy)$")
    check_verdict(figures["processes"][0])
