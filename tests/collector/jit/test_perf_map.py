"""A program that writes a perf map gets its names."""
import time
from pathlib import Path

from support.product import TRACELENS, execute, run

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


def test_a_profile_with_generated_code_is_not_written_again_after_the_exit(tmp_path):
    watch = ["strace", "-f", "--seccomp-bpf", "-e", "trace=/rename", "-o", "calls"]
    (tmp_path / "p.json").touch()
    start = time.monotonic()
    result = execute([*watch, TRACELENS, "run", "-o", "p.json", "--", "node", "-e", "Buffer.alloc(1e6)"], cwd=tmp_path)
    checkpoints = (time.monotonic() - start + 1) // 3
    assert result.returncode == 0, result.stderr
    assert 1 <= (tmp_path / "calls").read_text().count('p.json"') <= 1 + checkpoints
