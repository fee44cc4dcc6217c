"""Python's objects: their bytes against tracemalloc's and memray's, and their leaks."""
import json
import platform
import re
from collections import Counter

import pytest

from support.allocators import workload
from support.compiler import compile_program
from support.figures import heap, heap_sites
from support.platforms import built, output_of, trace_with, with_aarch64
from support.product import BUILD, ROOT, execute, run, tracelens
from support.pythons import PROGRAMS, VERSIONS, by_line, processes, python, trace

ENDINGS = pytest.mark.parametrize("ending", ["normally", "abruptly"])


def kept_by_line(traced, script=PROGRAMS / "by_line.py"):
    (process,) = processes(traced, "^build$")
    return by_line(process, script, "unfreed_bytes")


def leaks_of(traced):
    (process,) = processes(traced, "^lose_|^make_garbage$")
    return process


def check_like_tracemalloc(traced, interpreter, script, lines):
    oracle = json.loads(execute([interpreter, script, "tracemalloc"]).stdout)
    expected = {int(line): size for line, size in oracle.items() if size > 100_000}
    assert len(expected) >= lines
    found = kept_by_line(traced, script)
    assert {line: size for line, size in found.items() if size > 100_000} == pytest.approx(expected, rel=0.02)
    assert "patched" not in str(traced.report("--top", "1")["warnings"])


@pytest.mark.parametrize("version", VERSIONS)
def test_bytes_by_line_agree_with_tracemalloc(tmp_path, version):
    script = PROGRAMS / "by_line.py"
    check_like_tracemalloc(trace(tmp_path, version, [script]), python(version), script, 9)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_reused_object_counts_for_the_line_that_reuses_it(tmp_path, version):
    script = PROGRAMS / "reuse.py"
    check_like_tracemalloc(trace(tmp_path, version, [script]), python(version), script, 6)


@pytest.mark.parametrize("version", ["debian", "3.9"])
def test_reuse_is_seen_in_a_shared_interpreter(tmp_path, version):
    script = PROGRAMS / "reuse.py"
    question = "import sysconfig; print(*sysconfig.get_config_vars('INCLUDEPY', 'LIBDIR', 'VERSION'))"
    headers, folder, number = output_of(python(version), "-c", question).split()
    host = compile_program(PROGRAMS / "launcher.c", "-isystem", headers, f"-L{folder}", f"-Wl,-rpath,{folder}",
                           f"-lpython{number}")
    check_like_tracemalloc(run(tmp_path, [host, script]), host, script, 6)


@pytest.mark.slow
def test_reuse_is_seen_on_aarch64(tmp_path):
    script, root, name = PROGRAMS / "reuse.py", BUILD / "roots/arm64-python", python("debian").resolve().name
    output_of(ROOT / "scripts/unpack_debian.sh", root, "this", "arm64", f"{name}-minimal", f"lib{name}-stdlib",
              timeout=900)
    libraries = f"LD_LIBRARY_PATH={root}/lib/aarch64-linux-gnu:{root}/usr/lib/aarch64-linux-gnu"
    traced = trace_with(built("aarch64/lib/libtrace.so"), tmp_path, [root / "usr/bin" / name, script],
                        {"TRACELENS_CLOCK": "os"}, prefix=[*with_aarch64(), "env", libraries])
    check_like_tracemalloc(traced, python("debian"), script, 6)


@pytest.mark.parametrize("version, script", [("debian", "reuse.py"), ("3.9", "reuse.py"),
                                             pytest.param("debian", "by_line.py", marks=pytest.mark.slow)])
def test_tracemalloc_works_under_the_tracer(tmp_path, version, script):
    command = [PROGRAMS / script, "tracemalloc"]
    assert trace(tmp_path, version, command).result.stdout == execute([python(version), *command]).stdout


def test_an_interpreter_that_cannot_be_patched_runs_on_with_a_warning(tmp_path):
    command = [*workload("forbid_code_changes.c"), python("debian"), "-c", "print(len([(n, n) for n in range(9)]))"]
    traced = run(tmp_path, command)
    assert (traced.result.returncode, traced.result.stdout) == (0, "9\n")
    (warning,) = traced.report()["warnings"]
    assert "could not be patched" in warning


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it edits x86 code")
def test_one_test_of_the_flag_that_is_not_understood_gives_a_warning(tmp_path):
    interpreter = python("debian").resolve()
    listing = output_of("objdump", "--disassemble=PyTuple_New", "--file-offsets", interpreter)
    address, offset = (int(each, 16) for each in re.search(r"(\w+) <\S+> \(File Offset: (\w+)\):", listing).groups())
    branch = re.search(r"tracemalloc_config.*\n(?:.*\n)*? *(\w+):\t0f 85 ", listing)[1]
    code = bytearray(interpreter.read_bytes())
    # jne becomes jg, which means the same for a flag of 0 or 1.
    code[int(branch, 16) - address + offset + 1] = 0x8f
    (copy := tmp_path / "python3").write_bytes(code)
    copy.chmod(0o700)
    traced = run(tmp_path, [copy, "-c", "print(tuple(range(3)))"], env={"PYTHONHOME": "/usr"})
    assert traced.result.stdout == "(0, 1, 2)\n"
    (warning,) = traced.report()["warnings"]
    assert "could not be patched" in warning


def test_no_patch_leaves_the_code_of_the_interpreter_alone(tmp_path):
    script = """if True:
        import ctypes, sys
        code = ctypes.string_at(ctypes.cast(ctypes.pythonapi._Py_NewReference, ctypes.c_void_p), 32)
        print(code in open(sys.executable, "rb").read())"""
    for options, is_as_in_file in [([], "False"), (["--no-patch"], "True")]:
        assert trace(tmp_path, "debian", ["-c", script], *options).result.stdout.strip() == is_as_in_file


@pytest.mark.parametrize("allocator", ["pymalloc", "malloc"])
def test_samples_estimate_the_same_bytes(tmp_path, allocator):
    script = PROGRAMS / "by_line.py"
    env = {"PYTHONMALLOC": allocator}
    exact = kept_by_line(trace(tmp_path, "debian", [script], env=env))
    estimates = kept_by_line(trace(tmp_path, "debian", [script], "--sample", "1KiB", env=env))
    for line, size in exact.most_common(5):
        assert estimates[line] == pytest.approx(size, rel=0.2)


def test_rare_samples_are_found_freed_and_resized(tmp_path):
    script = """if True:
        def churn():
            for _ in range(100_000): bytes(400)
        def grow():
            kept = [bytearray(100) for _ in range(100_000)]
            for each in kept: each += b"x" * 300
            assert all(each == bytes(100) + b"x" * 300 for each in kept)
            return kept
        churn()
        kept = grow()
        import os; os._exit(0)"""
    exact, sampled = (processes(trace(tmp_path, "debian", ["-c", script], *options), "^(churn|grow)$")[0]
                      for options in ([], ["--sample", "128KiB"]))
    assert heap(sampled, "churn").bytes == pytest.approx(heap(exact, "churn").bytes, rel=0.3)
    assert heap(sampled, "churn").unfreed_bytes < 300_000
    assert heap(sampled, "grow").unfreed_bytes == pytest.approx(heap(exact, "grow").unfreed_bytes, rel=0.3)


@pytest.mark.slow
def test_the_top_lines_of_numpy_and_pandas_agree_with_memray(tmp_path):
    script = PROGRAMS / "tables.py"
    capture = tmp_path / "memray.bin"
    result = execute([python("memray"), "-m", "memray", "run", "--trace-python-allocators", "-o", capture, script])
    assert result.returncode == 0, result.stderr
    reader = """if True:
        import json, memray, sys
        records = memray.FileReader(sys.argv[1]).get_high_watermark_allocation_records()
        print(json.dumps([(record.size, record.stack_trace()) for record in records]))"""
    expected = Counter()
    for size, stack in json.loads(execute([python("memray"), "-c", reader, capture]).stdout):
        if frame := next((frame for frame in stack if frame[1] == str(script)), None):
            expected[frame[2] if frame[0] == "build" else None] += size
    del expected[None]
    # memray sets a profile function, which makes Python allocate a table for each function that runs. So this does too.
    runner = "import runpy, sys; sys.setprofile(lambda *_: None); runpy.run_path(sys.argv[1])"
    traced = trace(tmp_path, "memray", ["-c", runner, script], "--check")
    (process,) = processes(traced, "^build$")
    found = by_line(process, script, "peak_bytes")
    assert [line for line, _ in found.most_common() if line in expected] == [line for line, _ in expected.most_common()]
    assert len(expected) == 6 and {line: found[line] for line in expected} == pytest.approx(dict(expected), rel=0.02)


@ENDINGS
@pytest.mark.parametrize("version", VERSIONS)
def test_a_clean_script_passes_check(tmp_path, version, ending):
    trace(tmp_path, version, [PROGRAMS / "clean.py", ending], "--check")


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_helpers_that_end_after_the_script_are_checked_too(tmp_path, method):
    traced = trace(tmp_path, "debian", [PROGRAMS / "with_helpers.py", method], "--check")
    assert traced.report("--top", "1")["complete"]


def leaked_blocks(process, caller):
    return sum(site["leaked_blocks"] for site in heap_sites(process, caller))


@ENDINGS
@pytest.mark.parametrize("version", VERSIONS)
def test_lost_references_are_found_under_their_python_callers(tmp_path, version, ending):
    traced = trace(tmp_path, version, [PROGRAMS / "leaky.py", ending])
    process = leaks_of(traced)
    # A stale pointer may hide a few, and Python takes the first lists from its stock of spare ones.
    for caller, count in [("lose_small", 1000), ("lose_large", 1000), ("lose_own", 1000), ("lose_container", 2000)]:
        assert count * 0.97 <= leaked_blocks(process, caller) <= count + 5, caller
    assert heap(process, "make_garbage").count >= 2000
    assert leaked_blocks(process, "make_garbage") == 0
    assert tracelens("check", traced.profile).returncode == 1


def test_what_only_a_leak_of_python_itself_holds_does_not_fail_the_check(tmp_path):
    (packages := tmp_path / "site-packages").mkdir()
    (packages / "sloppy.py").write_text("import lossy\nkept = set()\nlossy.lose_argument(kept)\n")
    script = f"import sys; sys.path.append({str(packages)!r}); import sloppy; sloppy.kept.add(bytes(99_999))"
    traced = trace(tmp_path, "debian", ["-c", script])
    assert traced.report()["processes"][0]["totals"]["leaked_bytes"] > 99_999
    assert tracelens("check", traced.profile).returncode == 0


def test_old_pointers_in_a_lost_object_do_not_make_garbage_a_leak(tmp_path):
    script = """if True:
        import ctypes, gc, lossy, os, struct
        def make_garbage():
            cycle = [bytes(300)]
            cycle.append(cycle)
            return id(cycle)
        gc.disable()
        for address in [make_garbage() for _ in range(100)]:
            items = ctypes.c_size_t.from_address(address + 24).value
            lossy.lose_argument(struct.pack("QQ600x", items, address + 8))
            # The spare room of the list gets what looks like links, a count of references and a type.
            (ctypes.c_size_t * 8).from_address(items)[2:6] = [2**33, 2**33, 9, id(list)]
        os._exit(0)"""
    traced = trace(tmp_path, "debian", ["-c", script])
    assert traced.report()["processes"][0]["totals"]["leaked_blocks"] >= 90
    assert leaked_blocks(leaks_of(traced), "make_garbage") == 0


def test_a_small_number_does_not_hide_a_lost_reference(tmp_path):
    """Debian's Python has its heap below 4 GiB. With the numbers taken for pointers, none of these would be found."""
    script = """if True:
        import array, lossy, os
        numbers = array.array("Q")
        def lose():
            text = b"x" * (1000 + len(numbers))
            lossy.lose_argument(text)
            numbers.append(id(text) + 500)
        for _ in range(1000): lose()
        assert max(numbers) < 2**32
        os._exit(0)"""
    (process,) = processes(trace(tmp_path, "debian", ["-c", script]), "^lose$")
    assert 970 <= leaked_blocks(process, "lose") <= 1000


@pytest.mark.parametrize("allocator", ["malloc", "debug", "malloc_debug"])
def test_leaks_with_other_allocators(tmp_path, allocator):
    env = {"PYTHONMALLOC": allocator}
    trace(tmp_path, "debian", [PROGRAMS / "clean.py", "abruptly"], "--check", env=env)
    process = leaks_of(trace(tmp_path, "debian", [PROGRAMS / "leaky.py", "abruptly"], env=env))
    assert leaked_blocks(process, "lose_own") >= 970
    assert leaked_blocks(process, "make_garbage") == 0


@pytest.mark.parametrize("version", VERSIONS)
def test_a_forked_child_has_its_own_verdict(tmp_path, version):
    script = """if True:
        import lossy, os
        inherited = [[] for _ in range(1000)]
        def keep():
            for each in inherited: each.append({"text": bytes(99), "large": bytes(999)})
        def lose():
            for _ in range(1000): lossy.lose_argument(set())
        if os.fork() == 0:
            keep()
            lose()
            os._exit(0)
        os.wait()"""
    parent, child = processes(trace(tmp_path, version, ["-c", script]), "^keep$|^lose$")
    assert (heap(parent, "keep").count, leaked_blocks(child, "keep")) == (0, 0)
    assert heap(child, "keep").unfreed_blocks >= 3000
    assert leaked_blocks(child, "lose") >= 950
