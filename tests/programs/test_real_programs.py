"""Real programs give the same output and status when traced, and their figures balance."""
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from support.figures import blocks, eventually, final_report, heap, heap_sites, sound, unchanged
from support.compiler import compile_library
from support.product import ROOT, TRACELENS, execute, report, run

INPUTS = Path(__file__).parent / "inputs"


def programs_that_allocated(figures):
    return {Path(process["command"][0]).name for process in figures["processes"] if process["totals"]["allocations"]}


def test_a_shell_pipeline(tmp_path):
    script = """seq 50000 | sort -r | awk '{sum[$1 % 7] += $1} END {for (k in sum) print k, sum[k]}' | sort | gzip |
                gunzip | while read -r key sum; do echo "$key $(expr "$sum" / 2)"; done
                yes | head -n 2; echo "${PIPESTATUS[@]}"; diff <(echo a) <(echo b); exit 3"""
    figures = sound(unchanged(tmp_path, ["bash", "-c", script], status=3).report())
    assert programs_that_allocated(figures) >= {"bash", "seq", "sort", "awk", "expr", "diff"}
    assert [process["command"][0] for process in figures["processes"]].count("expr") == 7


def test_git(tmp_path):
    script = """rm -rf one two; git init -q -b main one; cd one; cp "$0"/*.c "$0"/*.cpp .
                git add .; git commit -qm first; sed -i s/include/import/ *.c; git commit -qam second
                git gc -q; git clone -q --no-local . ../two; git -C ../two log --stat; git grep -c import; git fsck"""
    variables = {f"GIT_{who}_{what}": value for who in ("AUTHOR", "COMMITTER")
                 for what, value in (("NAME", "test"), ("EMAIL", "test@example.org"), ("DATE", "2020-01-01T00:00Z"))}
    traced = unchanged(tmp_path, ["sh", "-ec", script, INPUTS], env={"GIT_CONFIG_GLOBAL": os.devnull, **variables})
    assert "second" in traced.result.stdout
    assert programs_that_allocated(sound(traced.report())) >= {"git", "git-upload-pack", "sed"}


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_python_with_multiprocessing_and_a_c_extension(tmp_path, method):
    include = execute(["/usr/bin/python3", "-c", "import sysconfig; print(sysconfig.get_path('include'))"]).stdout
    extension = compile_library(INPUTS / "extension.c", "-isystem", include.strip(), name="extension.so")
    traced = unchanged(tmp_path, ["/usr/bin/python3", "-B", INPUTS / "pool.py", method],
                       env={"PYTHONPATH": str(extension.parent)})
    parent, *others = sound(final_report(traced.profile))["processes"]
    assert heap_sites(parent, "keep_block") == []
    assert tuple(map(sum, zip(*(heap(process, "keep_block") for process in others)))) == blocks(40, 1000, kept=40)


@pytest.mark.parametrize("command", [["node", INPUTS / "workers.js"], ["java", INPUTS / "Workers.java"]],
                         ids=["node", "java"])
def test_a_virtual_machine(tmp_path, command):
    figures = sound(unchanged(tmp_path, command).report(), warnings=True)
    assert [notice["code"] for notice in figures["notices"]] == ["unnamed_code"]
    assert programs_that_allocated(figures) >= {command[0], "echo"}
    assert max(process["totals"]["allocations"] for process in figures["processes"]) > 20_000


def test_a_parallel_make(tmp_path):
    (tmp_path / "Makefile").write_text("app: a.o b.o c.o main.o ; $(CC) -o $@ $^\nCFLAGS = -O2\n")
    for name in "abc":
        (tmp_path / f"{name}.c").write_text(f"int {name}(void) {{ return '{name}'; }}\n")
    (tmp_path / "main.c").write_text("int a(void), b(void), c(void); int main(void) { return a() + b() - c(); }\n")
    traced = unchanged(tmp_path, ["sh", "-c", "make -sB -j4 CC=gcc && cksum app && ./app"], status=96)
    assert programs_that_allocated(sound(traced.report())) >= {"make", "gcc", "cc1", "as", "ld"}


def test_redis_under_load_with_a_background_save(tmp_path):
    # redis-tools has the server under another name, and unlike redis-server it installs no service.
    (tmp_path / "redis-server").symlink_to(shutil.which("redis-check-rdb"))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])

    def ask(*words):
        return execute(["redis-cli", "-h", "127.0.0.1", "-p", port, *words]).stdout

    with subprocess.Popen([TRACELENS, "run", "-o", "profile.json", "--", "./redis-server", "--bind", "127.0.0.1",
                           "--port", port, "--save", ""], cwd=tmp_path, stdout=subprocess.DEVNULL) as server:
        try:
            eventually(lambda: ask("ping") == "PONG\n", "redis to start")
            load = ["redis-benchmark", "-h", "127.0.0.1", "-p", port, "-q", "-n", "20000", "-P", "16", "-r", "5000"]
            assert execute([*load, "-t", "set,lpush"]).returncode == 0
            assert ask("bgsave") == "Background saving started\n"
            assert execute([*load, "-t", "lpush,sadd"]).returncode == 0
            eventually(lambda: "rdb_bgsave_in_progress:0" in ask("info", "persistence"), "the save to end")
            assert ask("llen", "mylist") == "40000\n"
            ask("shutdown", "nosave")
            assert server.wait(30) == 0
        finally:
            server.terminate()
    assert "RDB looks OK" in execute(["redis-check-rdb", tmp_path / "dump.rdb"]).stdout
    parent, *children = sound(report(tmp_path / "profile.json"))["processes"]
    assert heap(parent, "processCommand").count > 20_000
    assert any(heap_sites(child, "rdbSaveBackground") for child in children)


@pytest.mark.slow
def test_a_parallel_build_of_this_project(tmp_path):
    script = """rm -rf build; cmake -S "$0" -B build -G Ninja -DTRACELENS_TESTS=OFF >/dev/null
                ninja -C build -j2 >/dev/null; cksum build/lib/libtrace.so build/bin/tracelens"""
    plain = execute(["sh", "-ec", script, ROOT], cwd=tmp_path, timeout=3600)
    traced = run(tmp_path, ["sh", "-ec", script, ROOT], timeout=3600)
    assert (traced.result.returncode, traced.result.stdout) == (0, plain.stdout)
    figures = report(traced.profile, "--match", "^no such frame$")
    assert figures["complete"] and figures["lost_events"] == 0
    assert [process["command"] for process in figures["processes"] if process["totals"]["unmatched_frees"]] == []
    assert programs_that_allocated(figures) >= {"cmake", "ninja", "cc1plus", "ld"}
