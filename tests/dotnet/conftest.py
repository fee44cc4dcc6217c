import tempfile
from pathlib import Path

import pytest

from support import dotnet


@pytest.fixture(scope="session", autouse=True)
def sdk():
    try:
        return dotnet.dotnet()
    except dotnet.NoDotnet as reason:
        pytest.skip(str(reason))


@pytest.fixture
def short_folder():
    """For TMPDIR: the path of a socket has room for about a hundred characters."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder)
