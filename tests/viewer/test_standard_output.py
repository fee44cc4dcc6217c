"""`-` as the name of an output."""
import json

import pytest

from support.product import TRACELENS, run, tracelens


def test_snapshot_writes_to_standard_output(tmp_path):
    result = run(tmp_path, ["sh", "-c", f"env -u LD_PRELOAD {TRACELENS} snapshot $$ -o -; true"]).result
    assert not (tmp_path / "-").exists()
    assert json.loads(result.stdout)["snapshot"]


@pytest.mark.parametrize("options, env", [(["-o", "-"], {}), (["--events", "-"], {}), ([], {"TRACELENS_OUTPUT": "-"})])
def test_run_refuses_it_before_the_program_starts(tmp_path, options, env):
    result = tracelens("run", *options, "--", "echo", "started", cwd=tmp_path, env=env)
    assert (result.returncode, result.stdout, list(tmp_path.iterdir())) == (125, "", [])
    assert result.stderr.count("\n") == 1 and "/dev/stdout" in result.stderr
