"""The .NET SDK, and the C# programs under tests/dotnet/programs."""
import contextlib
import functools
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from support.locks import exclusive
from support.product import BUILD, ROOT, execute

NEWEST = 10
SDK_PACKAGES = {8: "dotnet=8", 9: "dotnet=9", 10: "dotnet=10.0.100"}
SOURCES = ROOT / "tests/dotnet/programs"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tracelens"


class NoDotnet(Exception):
    pass


def make_once(folder, make):
    """Calls `make` unless it has filled `folder` before. Tests in other processes wait for it."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with exclusive(f"dotnet-{folder.name}"):
        if not (folder / "complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            make()
            (folder / "complete").touch()


def on_path(version):
    if not (found := shutil.which("dotnet")):
        return None
    launcher = Path(found).resolve()
    in_conda = launcher.parents[1] / "lib/dotnet/dotnet"
    launcher = in_conda if in_conda.exists() else launcher
    # The launcher always picks its newest SDK.
    newest = max((int(sdk.name.partition(".")[0]) for sdk in launcher.parent.glob("sdk/[0-9]*")), default=None)
    return launcher if newest == version else None


def install(package, folder):
    if not shutil.which("micromamba"):
        raise NoDotnet(f"needs the SDK of {package}: put it or micromamba on PATH")
    result = execute(["micromamba", "create", "-y", "-q", "-p", folder, "-c", "conda-forge", package], timeout=900)
    if result.returncode != 0:
        raise NoDotnet(f"micromamba could not install {package}: {result.stderr}")


@functools.cache
def dotnet(version=NEWEST):
    """The dotnet on PATH if it has this major version, or else one that micromamba installs in the user's cache."""
    if launcher := on_path(version):
        return launcher
    folder = CACHE / f"dotnet{version}"
    make_once(folder, lambda: install(SDK_PACKAGES[version], folder))
    return folder / "lib/dotnet/dotnet"


def powershell():
    """A large real program, from the user's cache."""
    folder = CACHE / "powershell"
    make_once(folder, lambda: install("powershell", folder))
    return folder / "powershell/pwsh"


def environment(version=NEWEST):
    """Keeps the SDK quiet and off the network."""
    return {"DOTNET_ROOT": str(dotnet(version).parent), "DOTNET_CLI_TELEMETRY_OPTOUT": "1", "DOTNET_NOLOGO": "1",
            "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1", "DOTNET_GENERATE_ASPNET_CERTIFICATE": "false",
            "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}


def build_command(project, folder, version=NEWEST):
    """Copies the sources into `folder`. Returns the command that builds one project into folder/out."""
    shutil.copytree(SOURCES, folder, dirs_exist_ok=True)
    return [dotnet(version), "build", folder / project, "-c", "Release", "-o", folder / "out",
            "--disable-build-servers"]


@functools.cache
def program(project, version=NEWEST):
    """The path of the project's assembly, which is built again when one of its sources changes."""
    digest = hashlib.sha256(f"{dotnet(version)} {project}".encode())
    for path in sorted([*SOURCES.glob("*.*"), *(SOURCES / project).glob("*.*")]):
        digest.update(path.read_bytes())
    folder = BUILD / "test-programs" / digest.hexdigest()[:16]

    def build():
        result = execute(build_command(project, folder, version), env=environment(version), timeout=600)
        assert result.returncode == 0, result.stdout + result.stderr

    make_once(folder, build)
    return folder / "out" / f"{project}.dll"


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
