import tempfile
from pathlib import Path

import pytest

from support import dotnet


def launcher_or_skip(version):
    try:
        return dotnet.dotnet(version)
    except dotnet.NoDotnet as reason:
        pytest.skip(str(reason))


@pytest.fixture(scope="session", autouse=True)
def sdk():
    return launcher_or_skip(dotnet.NEWEST)


@pytest.fixture(params=[8, pytest.param(9, marks=pytest.mark.slow), 10], ids="net{}".format)
def version(request):
    """Each major version of .NET in turn."""
    launcher_or_skip(request.param)
    return request.param


@pytest.fixture
def short_folder():
    """For TMPDIR: the path of a socket has room for about a hundred characters."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder)
