import re
from pathlib import Path

from support.product import ROOT, execute, functions, report

HERE = Path(__file__).parent


def test_the_documented_example_is_a_profile(tmp_path):
    page = (ROOT / "docs/profile-format.md").read_text()
    example, command = (re.search(f"```{kind}\n(.*?)```", page, re.DOTALL)[1] for kind in ("jsonc", "sh"))
    (tmp_path / "profile.json").write_text(re.sub("//.*", "", example))
    [site] = report(tmp_path / "profile.json")["processes"][0]["sites"]
    assert (site["leaked_bytes"], functions(site)) == (96, ["main"])
    assert execute(["sh", "-c", command], cwd=tmp_path).stdout == "main\n"


def test_a_profile_of_version_1_stays_readable():
    """The tracer wrote it, for `sh -c './shop 1000; true'`. It must never be regenerated."""
    shell, shop = report(HERE / "version1.json", "--by", "leaked")["processes"]
    assert (shop["command"], shop["parent_pid"], shop["calls"]) == (["./shop", "1000"], shell["pid"], {"getpid": 1})
    assert shop["totals"] == dict(allocations=10001, frees=9000, bytes=817704, peak_bytes=565732, unfreed_blocks=1001,
                                  unfreed_bytes=172704, temporary=0, leaked_blocks=1000, leaked_bytes=100000,
                                  unmatched_frees=0)
    assert shop["sites"][0]["stack"][0] == dict(function="shop::print_receipt()", module="shop", file="/opt/shop.cpp",
                                                line=28)
