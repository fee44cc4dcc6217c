#!/usr/bin/env python3
"""Times every subcommand that reads a profile, on an input and on ten times that input. Exits 1 if one grows faster.

Each shape grows one dimension of a real snapshot or profile. A command's growth is the ratio of its CPU times over
that of its work, which is ten, or the ratio of its input or its output if that is more: a format that spells out
each stack must grow with their number and their depth.
"""
import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TEST_BUILD_DIR", ROOT / "build")).resolve()
TRACELENS = str(BUILD / "bin/tracelens")
SOURCE = Path(__file__).resolve().parent / "workloads/dimensions.c"

# The smaller count of each shape of dimensions.c.
SHAPES = {"stacks": 5000, "lines": 2000, "depth": 400, "threads": 200, "processes": 200}
# Caches alone make a larger input somewhat dearer for each byte.
MOST_GROWTH = 1.5
FIGURES = ("peak", "unfreed", "leaked", "direct", "count", "bytes", "temporary", "calls", "holders", "managed")
COMMANDS = [
    "report NEW",
    *(f"report NEW --by {figure}" for figure in FIGURES),
    "report NEW --group stack",
    "report NEW --top 0",
    "report NEW --json",
    "report NEW --match keep --wrapper ^keep$ --source",
    "diff OLD NEW",
    "diff OLD NEW --group stack",
    "diff OLD NEW --json",
    "diff OLD NEW -o OUT",
    "check NEW --max-leaked 0 --max-peak 1",
    "check NEW --suppress RULES --json --junit OUT",
    *(f"export NEW --format {name} -o OUT" for name in ("pprof", "folded", "speedscope", "perfetto", "rows")),
    "view NEW -o OUT",
    "symbolize STRIPPED --debug-dir APP -o OUT",
]


class Cost(NamedTuple):
    seconds: float
    input_bytes: int
    output_bytes: int


def lines_header(count: int) -> str:
    """`count` lines that allocate, a hundred in a function, with a global for each function."""
    functions = range(count // 100)
    text = [f"void* g_{number};\nstatic void fill_{number}(void) {{\n" + f"  KEEP(g_{number});\n" * 100 + "}"
            for number in functions]
    calls = [f"  if (count > {number * 100}) fill_{number}();" for number in functions]
    return "\n".join([*text, "static void fill_lines(long count) {", *calls, "}\n"])


def record(folder: Path, program: str, shape: str, count: int, name: str) -> None:
    """A tree of processes has only its profile. The other shapes get a snapshot with holders."""
    command = [TRACELENS, "run", "--calls", "identity", "-o", name if shape == "processes" else "exit.json", "--",
               f"./{program}", shape, str(count)]
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL, text=True) as process:
        assert process.stdout is not None
        pid = process.stdout.readline().strip()
        if shape != "processes":
            subprocess.run([TRACELENS, "snapshot", pid, "--holders", "-o", name], cwd=folder, check=True,
                           capture_output=True)
    if process.returncode != 0:
        raise SystemExit(f"{command} failed")


def prepare(folder: Path, shape: str, count: int) -> None:
    """The files are named as in COMMANDS."""
    folder.mkdir()
    (folder / "lines.h").write_text(lines_header(count if shape == "lines" else 0))
    (folder / "RULES").write_text("leak:no_such_function\n")
    subprocess.run(["cc", "-g", "-pthread", "-Wl,--build-id", "-I.", SOURCE, "-o", "APP"], cwd=folder, check=True)
    subprocess.run(["strip", "APP", "-o", "bare"], cwd=folder, check=True)
    record(folder, "APP", shape, count // 2, "OLD")
    record(folder, "APP", shape, count, "NEW")
    record(folder, "bare", shape, count, "STRIPPED")


def measure(folder: Path, command: str, runs: int) -> Cost:
    words = command.split()
    times = []
    for _ in range(runs):
        (folder / "OUT").write_bytes(b"")
        with open(folder / "text", "wb") as text:
            process = subprocess.Popen([TRACELENS, *words], cwd=folder, stdout=text, stderr=text)
            _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in ((0, 1) if words[0] == "check" else (0,)):
            raise SystemExit(f"{command} failed: {(folder / 'text').read_text()}")
        times.append(usage.ru_utime + usage.ru_stime)
    inputs = [word for word in words if word in ("OLD", "NEW", "STRIPPED")]
    return Cost(min(times), *(sum((folder / name).stat().st_size for name in names)
                              for names in (inputs, ["text", "OUT"])))


def compare(folder: Path, shape: str, count: int, runs: int) -> float:
    """Returns the greatest growth."""
    small_folder, large_folder = folder / f"{shape}-small", folder / f"{shape}-large"
    prepare(small_folder, shape, count)
    prepare(large_folder, shape, 10 * count)
    sizes = [f"{(each / 'NEW').stat().st_size >> 10:,} KiB" for each in (small_folder, large_folder)]
    print(f"\n{shape}: {count:,} ({sizes[0]}) and {10 * count:,} ({sizes[1]})")
    print(f"{'':52}{'small ms':>9}{'large ms':>9}{'time':>7}{'work':>7}{'growth':>7}")
    greatest = 0.0
    for command in COMMANDS:
        small, large = (measure(each, command, runs) for each in (small_folder, large_folder))
        time = large.seconds / small.seconds
        work = max(10, large.input_bytes / small.input_bytes, large.output_bytes / small.output_bytes)
        print(f"{command:52}{small.seconds * 1000:9.0f}{large.seconds * 1000:9.0f}{time:7.1f}{work:7.1f}"
              f"{time / work:7.2f}{'  too fast' if time / work > MOST_GROWTH else ''}", flush=True)
        greatest = max(greatest, time / work)
    return greatest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default=",".join(SHAPES), help="the shapes")
    parser.add_argument("--scale", type=int, default=1, help="multiplies both inputs")
    parser.add_argument("-n", type=int, default=3, help="runs, of which the quickest counts")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        greatest = max(compare(Path(folder), shape, SHAPES[shape] * arguments.scale, arguments.n)
                       for shape in arguments.only.split(","))
    print(f"\nThe greatest growth is {greatest:.2f}.")
    sys.exit(1 if greatest > MOST_GROWTH else 0)


if __name__ == "__main__":
    main()
