"""The .NET SDK, and the C# programs under tests/dotnet/programs."""
import contextlib
import functools
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from support.product import BUILD, ROOT, execute

SDK_PACKAGE = "dotnet=10.0.100"
SOURCES = ROOT / "tests/dotnet/programs"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tracelens/dotnet"


class NoDotnet(Exception):
    pass


@functools.cache
def dotnet():
    """The dotnet on PATH, or else one that micromamba installs in the user's cache."""
    if found := shutil.which("dotnet"):
        launcher = Path(found).resolve()
        in_conda = launcher.parents[1] / "lib/dotnet/dotnet"
        return in_conda if in_conda.exists() else launcher
    installed = CACHE / "lib/dotnet/dotnet"
    if not installed.exists():
        if not shutil.which("micromamba"):
            raise NoDotnet("needs the .NET SDK: put dotnet or micromamba on PATH")
        result = execute(["micromamba", "create", "-y", "-q", "-p", CACHE, "-c", "conda-forge", SDK_PACKAGE],
                         timeout=900)
        if result.returncode != 0:
            raise NoDotnet(f"micromamba could not install {SDK_PACKAGE}: {result.stderr}")
    return installed


def environment():
    """Keeps the SDK quiet and off the network."""
    return {"DOTNET_ROOT": str(dotnet().parent), "DOTNET_CLI_TELEMETRY_OPTOUT": "1", "DOTNET_NOLOGO": "1",
            "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1", "DOTNET_GENERATE_ASPNET_CERTIFICATE": "false",
            "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}


def build_command(project, folder):
    """Copies the sources into `folder`. Returns the command that builds one project into folder/out."""
    shutil.copytree(SOURCES, folder, dirs_exist_ok=True)
    return [dotnet(), "build", folder / project, "-c", "Release", "-o", folder / "out", "--disable-build-servers"]


@functools.cache
def program(project):
    """The path of the project's assembly, which is built again when a source changes."""
    digest = hashlib.sha256(f"{dotnet()} {project}".encode())
    for path in sorted(SOURCES.rglob("*.*")):
        digest.update(path.read_bytes())
    folder = BUILD / "test-programs" / digest.hexdigest()[:16]
    assembly = folder / "out" / f"{project}.dll"
    if not assembly.exists():
        result = execute(build_command(project, folder), env=environment(), timeout=600)
        assert result.returncode == 0, result.stdout + result.stderr
    return assembly


@contextlib.contextmanager
def running(command, env=None, **options):
    """Yields a program that runs until its standard input ends, and the first line that it prints."""
    with subprocess.Popen([str(word) for word in command], env={**os.environ, **environment(), **(env or {})},
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process, process.stdout.readline().strip()
            process.stdin.close()
            process.wait(timeout=60)
        finally:
            process.kill()
