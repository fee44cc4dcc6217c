"""Runs the built product as a user does.

TEST_BUILD_DIR names another build folder, and TEST_LIBRARY another libtrace.so. TEST_LAUNCHER is a command that runs
the programs of another CPU, and takes their variables as `-E NAME=VALUE`, as qemu-user does.
"""
import base64
import json
import os
import re
import shlex
import subprocess
import zlib
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TEST_BUILD_DIR", ROOT / "build")).resolve()
TRACELENS = BUILD / "bin/tracelens"
LIBRARY = Path(os.environ.get("TEST_LIBRARY", BUILD / "lib/libtrace.so")).resolve()
LAUNCHER = shlex.split(os.environ.get("TEST_LAUNCHER", ""))


def execute(command, env=None, timeout=120, **options):
    """Runs a command to its end. `env` adds to the environment."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    return subprocess.run([str(word) for word in command], env={**os.environ, **(env or {})}, timeout=timeout,
                          capture_output=True, text=True, errors="replace", **options)


def launch(command, env=None, **options):
    """Like `execute`, for a program that was built for the library's CPU."""
    if not LAUNCHER:
        return execute(command, env=env, **options)
    variables = [word for name, value in (env or {}).items() for word in ("-E", f"{name}={value}")]
    return execute([*LAUNCHER, *variables, *command], **options)


def tracelens(*arguments, **options):
    return execute([TRACELENS, *arguments], **options)


def report(profile, *arguments):
    """`report --json`, with every site."""
    result = tracelens("report", profile, "--json", "--top", "0", *arguments)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@dataclass
class Traced:
    result: subprocess.CompletedProcess
    profile: Path

    def report(self, *arguments):
        return report(self.profile, *arguments)


def run(folder, command, *run_options, **options):
    """Traces a command with `tracelens run`."""
    profile = Path(folder) / "profile.json"
    return Traced(tracelens("run", "-o", profile, *run_options, "--", *command, cwd=folder, **options), profile)


def preload(folder, command, env=None, **options):
    """Traces a command with LD_PRELOAD alone, which leaves its stderr as it is."""
    profile = Path(folder) / "profile.json"
    env = {"LD_PRELOAD": str(LIBRARY), "TRACELENS_OUTPUT": str(profile), **(env or {})}
    return Traced(launch(command, env=env, cwd=folder, **options), profile)


def functions(site):
    """The names in a site's stack, innermost first."""
    return [frame["function"] for frame in site["stack"]]


def strings_in_page(page):
    """Those of the profile that a page holds."""
    (packed,) = re.findall(r'<script type="application/zlib">([\w+/=]+)</script>', Path(page).read_text())
    return json.loads(zlib.decompress(base64.b64decode(packed)))["strings"]
