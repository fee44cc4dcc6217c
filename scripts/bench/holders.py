#!/usr/bin/env python3
"""Times `snapshot --holders` against `--leaks`: the whole command, the program's pause and the collector's memory."""
import argparse
import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TEST_BUILD_DIR", ROOT / "build")).resolve()
TRACELENS = BUILD / "bin/tracelens"

# Half the blocks are the nodes of a hash table, in random order, and each holds one of the others. With one block lost,
# --leaks cannot end early. For each line of input it prints the longest gap between its ticks since the last line.
SOURCE = r"""
#include <poll.h>
#include <unistd.h>
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <memory>
#include <random>
#include <unordered_map>
struct Page { long text[6]; };
struct Server { std::unordered_map<long, std::unique_ptr<Page>> by_key; };
Server* g_server;
int main(int, char** words) {
  using Clock = std::chrono::steady_clock;
  if (calloc(1, 100) == nullptr) return 1;
  g_server = new Server;
  std::mt19937_64 random;
  for (long left = atol(words[1]) / 2; left > 0; --left) g_server->by_key[random()] = std::make_unique<Page>();
  double longest = 0;
  for (char line = 0; dprintf(1, "%f\n", longest) > 0; ) {
    longest = 0;
    pollfd input{0, POLLIN};
    for (int is_asked = 0; is_asked <= 0;) {
      const auto before = Clock::now();
      is_asked = poll(&input, 1, 1);
      longest = std::max(longest, std::chrono::duration<double>(Clock::now() - before).count());
    }
    if (read(0, &line, 1) != 1) break;
  }
  _exit(0);
}
"""


def collector_of(pid: int) -> Path:
    """It is the other process that has mapped this one's rings."""
    [rings, *_] = re.findall(r"tracelens-rings:\S+", Path(f"/proc/{pid}/maps").read_text())
    for other in subprocess.check_output(["pgrep", "-x", "tracelens"], text=True).split():
        if rings in subprocess.run(["cat", f"/proc/{other}/maps"], capture_output=True, text=True, check=False).stdout:
            return Path(f"/proc/{other}")
    raise LookupError("no collector")


def status_bytes(process: Path, name: str) -> int:
    return int(re.findall(rf"{name}:\s*(\d+)", (process / "status").read_text())[0]) * 1024


def cpu_seconds(process: Path) -> float:
    return sum(map(int, (process / "stat").read_text().rpartition(")")[2].split()[11:13])) / os.sysconf("SC_CLK_TCK")


def measure(program: str, blocks: int, folder: str) -> None:
    command = ["env", f"LD_PRELOAD={BUILD}/lib/libtrace.so", f"TRACELENS_OUTPUT={folder}/exit.json", program]
    with subprocess.Popen([*command, str(blocks)], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        def snapshot(*options: str) -> float:
            """Returns the program's pause."""
            assert process.stdin is not None and process.stdout is not None
            subprocess.run([str(TRACELENS), "snapshot", str(process.pid), *options, "-o", f"{folder}/snapshot.json"],
                           check=True, capture_output=True)
            process.stdin.write(b"\n")
            return float(process.stdout.readline())

        assert process.stdout is not None
        process.stdout.readline()
        collector = collector_of(process.pid)
        snapshot()
        for option in ("--leaks", "--holders"):
            (collector / "clear_refs").write_text("5")  # Resets the high-water mark.
            resident, cpu, began = status_bytes(collector, "VmRSS"), cpu_seconds(collector), time.monotonic()
            pause = snapshot(option)
            seconds, cpu = time.monotonic() - began, cpu_seconds(collector) - cpu
            each = (status_bytes(collector, "VmHWM") - resident) / blocks
            print(f"| {blocks:,} | `{option}` | {seconds:.2f} s | {cpu:.2f} s | {pause:.2f} s | {each:.0f} |")
        process.kill()
    report = json.loads(subprocess.check_output([TRACELENS, "report", f"{folder}/snapshot.json", "--json"]))
    member = report["processes"][0]["holders"][0]["children"][0]
    assert member["name"] == "by_key" and member["retained_blocks"] >= blocks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("blocks", type=int, nargs="*", default=[1_000_000, 10_000_000])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        program = f"{folder}/heap"
        subprocess.run(["c++", "-O2", "-g", "-fno-builtin", "-xc++", "-", "-o", program], input=SOURCE, text=True,
                       check=True)
        print("| Live blocks | Option | Time | Collector's CPU | Pause | Bytes a block |")
        print("|---:|---|---:|---:|---:|---:|")
        for blocks in arguments.blocks:
            measure(program, blocks, folder)


if __name__ == "__main__":
    main()
