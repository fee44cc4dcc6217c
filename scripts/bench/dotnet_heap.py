#!/usr/bin/env python3
"""Times `snapshot --holders` of a .NET service with many live objects, and compares their total with the runtime's."""
import argparse
import re
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from support.dotnet_service import leaky_service  # type: ignore[import]  # noqa: E402
from support.product import report  # type: ignore[import]  # noqa: E402


def collector_of(pid: int) -> Path:
    (collector,) = re.findall(rb"TRACELENS_SESSION=(\d+):", Path(f"/proc/{pid}/environ").read_bytes())
    return Path("/proc", collector.decode())


def mebibytes(process: Path, field: str) -> float:
    (kibibytes,) = re.findall(rf"{field}:\s*(\d+)", (process / "status").read_text())
    return int(kibibytes) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=[1000, 1_000_000, 10_000_000])
    print(f"{'objects':>10} {'of GetTotalMemory':>18} {'snapshot':>9} {'collector':>12}")
    with tempfile.TemporaryDirectory() as folder, leaky_service(folder) as service:
        collector = collector_of(service.pid)
        service.snapshot("--holders")  # Reads the symbols.
        for count in parser.parse_args().counts:
            service.get(f"hold/links?count={count}")
            service.get("total")  # Its first call makes objects of its own.
            total = int(service.get("total"))
            before = mebibytes(collector, "VmRSS")
            (collector / "clear_refs").write_text("5")  # Resets its peak.
            start = time.monotonic()
            snapshot = service.snapshot("--holders")
            seconds = time.monotonic() - start
            types = report(snapshot)["processes"][0]["gc_types"]
            print(f"{sum(each['objects'] for each in types):10} {sum(each['bytes'] for each in types) / total:18.2%} "
                  f"{seconds:7.2f} s {mebibytes(collector, 'VmHWM') - before:+8.0f} MiB", flush=True)


if __name__ == "__main__":
    main()
