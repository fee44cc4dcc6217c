"""The leaking ASP.NET Core service of tests/dotnet/programs/Leaky, traced."""
import contextlib
import json
import os
import signal
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from support.dotnet import NEWEST, dotnet, environment, program, running
from support.product import TRACELENS, report, tracelens


@dataclass
class Service:
    pid: int
    address: str
    folder: Path
    snapshots: int = 0
    status: int = 0

    def get(self, path):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return opener.open(f"{self.address}/{path}", timeout=90).read().decode()

    def snapshot(self, *options):
        self.snapshots += 1
        path = self.folder / f"snapshot{self.snapshots}.json"
        result = tracelens("snapshot", self.pid, *options, "-o", path, timeout=600)
        assert result.returncode == 0, result.stderr
        return path

    def kill(self):
        os.kill(self.pid, signal.SIGKILL)
        self.status = 128 + signal.SIGKILL

    def holders(self):
        """The process in the report of a new snapshot."""
        return report(self.snapshot("--holders"), "--top", "1")["processes"][0]


@contextlib.contextmanager
def leaky_service(folder, version=NEWEST, *options, env=None):
    command = [dotnet(version), program("Leaky", version)]
    traced = [TRACELENS, "run", "-o", "profile.json", *options, "--", *command]
    with running(traced, {**environment(version), **(env or {})}, cwd=folder) as (process, line):
        pid, address = line.split()
        service = Service(int(pid), address, Path(folder))
        yield service
    assert process.returncode == service.status


def get_many(address, count):
    """Load of a fixed size, so that a slow machine gives no less of it. Any answer but a success raises."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(lambda _: opener.open(address, timeout=90).read(), range(count)))


def json_diff(before, after):
    result = tracelens("diff", before, after, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def step(steps, *path):
    """Follows names down a tree of holders."""
    for name in path:
        (found,) = [each for each in steps if each["name"] == name]
        steps = found["children"]
    return found


def all_steps(steps):
    for each in steps:
        yield each
        yield from all_steps(each["children"])
