"""`attach` on a service that is already running."""
import json
import shlex
import urllib.request

import pytest

from support.attaching import attached
from support.dotnet import program, running
from support.dotnet_service import get_many
from support.figures import heap_sites
from support.processes import children
from support.zoo import unshare


@pytest.mark.parametrize("place", ["host", "container"])
def test_a_web_service_has_managed_names_and_gc_figures(sdk, tmp_path, place):
    get = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    assembly = program("Server")
    command = [sdk, assembly]
    if place == "container":
        # Its files and its socket are where the host has none.
        script = (f"mount --bind {shlex.quote(str(sdk.parent))} /mnt"
                  f" && mount --bind {shlex.quote(str(assembly.parent))} /srv"
                  " && mount -t tmpfs none /tmp && cd / && exec /mnt/dotnet /srv/Server.dll")
        command = [*unshare("--mount", "--pid", "--fork", "--kill-child", "--mount-proc"), "sh", "-c", script]
    with running(command, env={"DOTNET_GCgen0size": "400000"}, cwd=tmp_path) as (server, address):
        pid = children(server.pid)[0] if place == "container" else server.pid
        get(f"{address}/report").read()
        with attached(pid, tmp_path / "profile.json", "--holders") as attach:
            get_many(f"{address}/report", 400)
        assert json.load(get(f"{address}/orders/7"))["id"] == 7
    assert server.returncode == 0

    (process,) = attach.figures["processes"]
    assert [notice["code"] for notice in attach.figures["notices"]] == ["attached"]
    frames = [frame for site in heap_sites(process, "CompressionNative_DeflateInit2_") for frame in site["stack"]]
    assert any("Reports" in frame["function"] and frame["file"].endswith("Program.cs") for frame in frames)
    assert any(row["type"] == "System.String" for row in process["gc_types"])
    (entry,) = json.loads((tmp_path / "profile.json").read_text())["processes"]
    assert max(entry["timeline"]["gc_bytes"]) > 0 and entry["managed_sites"]["bytes"]
