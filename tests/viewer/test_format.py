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
