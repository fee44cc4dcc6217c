"""A short run of scripts/stress.py."""
import sys

from support.product import BUILD, ROOT, execute


def test_kills_at_random_moments():
    result = execute([sys.executable, ROOT / "scripts/stress.py", BUILD, "-n", "8"])
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("8 kills, 0 faults") == 2
