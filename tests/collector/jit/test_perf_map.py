"""A program that writes a perf map gets its names."""
from pathlib import Path

from support.product import run

SCRIPT = Path(__file__).with_name("buffers.js")


def test_node(tmp_path):
    traced = run(tmp_path, ["node", "--perf-basic-prof", "--interpreted-frames-native-stack", SCRIPT])
    assert traced.result.returncode == 0, traced.result.stderr
    Path(f"/tmp/perf-{int(traced.result.stdout)}.map").unlink()  # It is the user's, so it is still there.
    sites = [site for site in traced.report()["processes"][-1]["sites"]
             if site.get("bytes") == 123457 * site["count"]]
    assert sum(site["count"] for site in sites) == 50
    for site in sites:
        own = [frame["function"] for frame in site["stack"] if frame["file"] == str(SCRIPT)]
        assert own == ["keepBuffer", "fillCache", "(anonymous)"]
