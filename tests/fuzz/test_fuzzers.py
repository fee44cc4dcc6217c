"""Runs each NAME_fuzzer.cpp briefly from the inputs in seeds/NAME, if there are any. FUZZ_RUNS makes it longer."""
import os
from pathlib import Path

import pytest

from support.product import BUILD, ROOT, execute

HERE = Path(__file__).parent
FOLDER = BUILD / "fuzz"
RUNS = int(os.environ.get("FUZZ_RUNS", 5000))


def succeed(command, **options):
    result = execute(command, timeout=None, **options)
    assert result.returncode == 0, (result.stdout + result.stderr)[-6000:]
    return result


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(path.stem for path in HERE.glob("*_fuzzer.cpp")))
def test_fuzzer_finds_nothing(name, tmp_path):
    # Without optimisation the build is much shorter, and for so few runs the build is most of the time.
    succeed(["cmake", "-S", ROOT, "-B", FOLDER, "-G", "Ninja", "-DCMAKE_BUILD_TYPE=None", "-DCMAKE_C_COMPILER=clang",
             "-DCMAKE_CXX_COMPILER=clang++", "-DTRACELENS_SANITIZE=fuzzer-no-link,address,undefined",
             "-DTRACELENS_UNITY=ON"])
    succeed(["cmake", "--build", FOLDER, "--target", name, "--parallel", os.cpu_count()])
    seeds = HERE / "seeds" / name.removesuffix("_fuzzer")
    result = succeed([FOLDER / "bin" / name, "-seed=1", f"-runs={RUNS}", "-timeout=30", f"-artifact_prefix={FOLDER}/",
                      tmp_path, *([seeds] if seeds.exists() else [])])
    assert f"Done {RUNS} runs" in result.stderr
