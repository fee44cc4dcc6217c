"""A forked child that cannot reach the collector is a gap in the profile."""
import pytest

from support.product import run
from support.zoo import program, unshare


@pytest.mark.parametrize("lacking", ["descriptors", "network"])
def test_the_profile_says_that_a_child_is_missing(tmp_path, lacking):
    prefix = unshare("--net")[:-1] if lacking == "network" else []
    traced = run(tmp_path, [*prefix, program("cut_off_child.c"), lacking])
    assert traced.result.returncode == 0, traced.result.stderr
    figures = traced.report()
    assert not figures["complete"]
    (warning,) = figures["warnings"]
    assert warning.startswith("1 forked process was not traced")
