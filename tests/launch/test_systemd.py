"""Services under a real systemd, which has a control group and a /run of its own."""
import itertools
import os
import shlex
import signal
import tempfile
from pathlib import Path

import pytest

from support.compiler import compile_program
from support.figures import entries, eventually, final_report
from support.processes import prefix_for, started
from support.product import execute
from support.zoo import needs_root, unshare

HERE = Path(__file__).parent
pytestmark = needs_root


def own_control_group():
    mounts = execute(["findmnt", "-n", "-t", "cgroup2", "-o", "TARGET"]).stdout.split()
    if not mounts or not os.access(mounts[0], os.W_OK):
        pytest.skip("this needs a cgroup2 file system that can be written")
    return mounts[0] + Path("/proc/self/cgroup").read_text().rpartition("0::")[2].strip()


class Manager:
    def __init__(self, folder, pid):
        self.folder, self.pid = folder, pid
        self.names = (f"test{number}" for number in itertools.count())

    def try_control(self, *arguments):
        return execute(["nsenter", "--mount", "--target", self.pid, "systemctl", "--user", *arguments],
                       env={"XDG_RUNTIME_DIR": str(self.folder), "DBUS_SESSION_BUS_ADDRESS": ""}, timeout=60)

    def control(self, *arguments):
        result = self.try_control(*arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()


@pytest.fixture(scope="module")
def manager():
    prefix = unshare("--mount")
    group = Path(tempfile.mkdtemp(prefix="tracelens-test-", dir=own_control_group()))
    try:
        # Not pytest's folder, whose path is too long for a socket.
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "units").mkdir()
            (folder / "units/default.target").write_text("[Unit]\nDefaultDependencies=no\n")
            with started([*prefix, HERE / "with_systemd.sh", folder, group]) as process:
                eventually((folder / "systemd/private").exists, "systemd to start")
                yield Manager(folder, process.pid)
    finally:
        (group / "cgroup.kill").write_text("1")
        eventually(lambda: "populated 0" in (group / "cgroup.events").read_text(), "the services to end")
        for inner, _, _ in os.walk(group, topdown=False):
            os.rmdir(inner)


class Service:
    """A service.c that has started."""

    def __init__(self, manager, folder, way, start, *settings, socket=False):
        self.manager, self.name = manager, next(manager.names)
        self.log, self.profile = folder / "log", folder / "p.json"
        command = [*prefix_for(way, self.profile), compile_program(HERE / "service.c", "-lsystemd"), start, self.log]
        self.write_unit("service", "[Service]", f"ExecStart={shlex.join(map(str, command))}",
                        "ExecReload=/bin/kill -HUP $MAINPID", "TimeoutSec=20", "RemainAfterExit=no", *settings)
        if socket:
            self.write_unit("socket", "[Socket]", f"ListenStream={manager.folder}/{self.name}")
        # systemd forgets a unit that has stopped, unless another refers to it.
        self.write_unit("target", f"Wants={self.name}.service", f"After={self.name}.service")
        manager.control("daemon-reload")
        if socket:
            manager.control("start", f"{self.name}.socket")
        manager.control("start", f"{self.name}.target")
        assert self.show("ActiveState") == "active"

    def write_unit(self, kind, *lines):
        text = "\n".join(["[Unit]", "DefaultDependencies=no", *lines, ""])
        (self.manager.folder / f"units/{self.name}.{kind}").write_text(text)

    def show(self, name):
        return self.manager.control("show", "--value", "-p", name, self.name)

    def reload_and_stop(self):
        self.manager.control("reload", self.name)
        eventually(lambda: "reload" in self.log.read_text(), "the reload")
        self.manager.control("stop", self.name)
        assert self.show("Result") == "success"
        return self.log.read_text().splitlines()


WAYS = pytest.mark.parametrize("way", ["untraced", "run"])


@WAYS
@pytest.mark.parametrize("kill_mode", ["control-group", "mixed", "process"])
def test_sockets_readiness_a_reload_and_a_stop(manager, tmp_path, way, kill_mode):
    service = Service(manager, tmp_path, way, "store", "Type=notify", "WatchdogSec=100", "FileDescriptorStoreMax=1",
                      f"KillMode={kill_mode}", socket=True)
    assert service.show("NFileDescriptorStore") == "1"
    assert service.reload_and_stop() == ["sockets 1, watchdog 1", "reload", "saved"]
    assert way == "untraced" or entries(service.profile)[0]["ending"] == "exited"


@WAYS
@pytest.mark.parametrize("access, status", [("main", "from the main process"), ("all", "from a child")])
def test_notify_access_decides_on_a_childs_message(manager, tmp_path, way, access, status):
    service = Service(manager, tmp_path, way, "child", "Type=notify", f"NotifyAccess={access}")
    assert service.show("StatusText") == status


def test_a_service_names_another_main_process(manager, tmp_path):
    service = Service(manager, tmp_path, "run", "hand-over", "Type=notify")
    assert service.reload_and_stop() == ["sockets 0, watchdog 0", "reload", "saved"]


@WAYS
def test_a_death_by_sigterm_is_a_clean_stop(manager, tmp_path, way):
    service = Service(manager, tmp_path, way, "default-stop", "Type=notify", "KillMode=mixed")
    assert service.reload_and_stop() == ["sockets 0, watchdog 0", "reload"]
    assert way == "untraced" or entries(service.profile)[0]["status"] == signal.SIGTERM


@pytest.mark.parametrize("way", ["untraced", "preload", "run"])
def test_the_main_process_of_a_forking_service_is_found(manager, tmp_path, way):
    service = Service(manager, tmp_path, way, "fork", "Type=forking")
    assert Path(f"/proc/{service.show('MainPID')}/comm").read_text() == "service\n"
    assert service.reload_and_stop() == ["sockets 0, watchdog 0", "reload", "saved"]
    assert way == "untraced" or final_report(service.profile)["complete"]
