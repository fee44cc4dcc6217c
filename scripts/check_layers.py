#!/usr/bin/env python3
"""Fails if an include goes against the layers of docs/architecture.md, which rules out circles between folders."""
import re
import sys
from pathlib import Path

# A folder may include only those that come later in its list.
COMMAND = ["cli", "cli/launch", "cli/inject", "cli/which"]
VIEWER = ["viewer/top",
          "viewer/page", "viewer/export", "viewer/check", "viewer/diff", "viewer/report", "viewer/query"]
COLLECTOR = ["collector/symbolize",
             "collector/server", "collector/output", "collector/patch", "collector/inspect/holders",
             "collector/inspect",
             "collector/decode", "collector/track", "collector/symbols", "collector/symbols/dotnet",
             "collector/symbols/python", "collector/symbols/jit", "collector/symbols/native", "collector/platform"]
LIBRARY = ["interpose/hooks", "interpose/runtimes/dotnet", "interpose/runtimes/python", "interpose/record",
           "interpose/link", "interpose/unwind", "interpose/platform"]
CHAINS = [
    [*COMMAND, *VIEWER, "collector/profile", "base"],
    [*COMMAND, *COLLECTOR, "collector/profile", "base", "interpose/protocol"],
    [*LIBRARY, "interpose/protocol", "include"],
    ["cli/inject", "interpose/platform"],  # For the interpreter of seccomp filters.
]


def may_include(folder: str, other: str) -> bool:
    if folder == "base":
        return other == "base"
    return any(folder in chain and other in chain[chain.index(folder):] for chain in CHAINS)


def violations(root: Path) -> list[str]:
    found = []
    for top in sorted({folder.partition("/")[0] for chain in CHAINS for folder in chain}):
        for path in sorted([*(root / top).rglob("*.h"), *(root / top).rglob("*.cpp")]):
            if "node_modules" in path.parts:
                continue
            folder = path.parent.relative_to(root).as_posix()
            for header in re.findall(r'^#include "(.+/.+)"', path.read_text(), re.MULTILINE):
                if not may_include(folder, header.rpartition("/")[0]):
                    found.append(f"{path.relative_to(root)}: {folder}/ may not include {header}")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1])) or 0)
