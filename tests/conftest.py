import os

import pytest

# A loaded machine can stall any scan past the default limit. The tests of the limit set their own.
os.environ["TRACELENS_EXIT_WAIT"] = "60s"


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: takes too long for CI, and runs only with --slow")
    config.addinivalue_line("markers", "portable: holds for every libc and CPU")


# Workers take files in order. These take longest, and would otherwise run alone at the end.
FIRST_FOLDERS = ["dotnet", "web", "platforms", "programs", "symbols"]


def pytest_collection_modifyitems(config, items):
    items.sort(key=lambda item: item.path.parent.name not in FIRST_FOLDERS)
    if not config.getoption("--slow"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


def refuse_skip(report):
    """CI has all that the tests need, so there a skip would hide a broken set-up."""
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    refuse_skip((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    refuse_skip((yield).get_result())
