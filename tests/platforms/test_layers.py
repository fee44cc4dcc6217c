"""scripts/check_layers.py, the lint that keeps circles out of the folders."""
import sys

import pytest

from support.product import ROOT, execute


def check_include(root, file, header):
    (root / file).parent.mkdir(parents=True)
    (root / file).write_text(f'#include <vector>\n\n#include "{header}"\n')
    return execute([sys.executable, ROOT / "scripts/check_layers.py", root])


def test_an_include_of_a_lower_layer_passes(tmp_path):
    result = check_include(tmp_path, "collector/server/a.cpp", "collector/track/b.h")
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("file, header", [
    ("collector/track/a.h", "collector/server/b.h"), ("viewer/query/a.cpp", "collector/track/b.h"),
    ("interpose/hooks/a.cpp", "base/text.h"), ("base/a.cpp", "interpose/protocol/b.h"),
    ("collector/unlisted/a.cpp", "base/text.h")])
def test_any_other_include_fails_and_is_named(tmp_path, file, header):
    result = check_include(tmp_path, file, header)
    assert result.returncode == 1
    assert result.stderr.startswith(file) and header in result.stderr
