"""The installed product, as a user who is not root meets it."""
import os
import re
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest

from support import isolation
from support.figures import blocks, heap, process_with, sound
from support.platforms import output_of
from support.product import BUILD, ROOT, TRACELENS, report, strings_in_page
from support.zoo import needs_root, program, unshare

QUERY = "create table t as select hex(randomblob(50)) from generate_series(1, 1000); select count(*) from t"
AS_USER = isolation.AS_USER if os.geteuid() == 0 else []


@pytest.fixture
def place():
    """A folder that any user can write."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    output_of("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    return folder


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    """Installed in one place, and moved to another that has a space in its name."""
    folder = tmp_path_factory.mktemp("tree")
    output_of("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "my tools")


def first_steps(command):
    return f"""{command} run -o run.json -- sqlite3 :memory: '{QUERY}' && {command} view run.json -o page.html"""


def check_first_steps(place, stdout, profile="run.json"):
    assert stdout.startswith("1000\n")
    (process,) = sound(report(place / profile))["processes"]
    assert heap(process, "sqlite3_step").count > 1000
    assert "sqlite3_step" in strings_in_page(place / "page.html")
    assert (place / "page.html").stat().st_uid != 0


@needs_root
def test_the_deb(place, packages):
    """It is installed on overlays of /usr and /etc that only this test sees, and where the checkout is hidden."""
    (deb,) = packages.glob("*.deb")
    for folder in ("usr", "usr-work", "etc", "etc-work"):
        (place / folder).mkdir()
    shutil.copytree("/var/lib/dpkg", place / "dpkg", ignore=shutil.ignore_patterns("*.md5sums", "*.symbols"))
    script = f"""{first_steps("tracelens")} && LD_PRELOAD=libtrace.so sqlite3 :memory: '{QUERY}' && man -w tracelens"""
    stdout = output_of(*unshare("--mount"), "sh", "-ec", f"""
        for top in /usr /etc; do
            mount -t overlay overlay -o lowerdir=$top,upperdir={place}$top,workdir={place}$top-work $top
        done
        mount -t tmpfs none /var/cache
        dpkg --admindir={place}/dpkg --log=/dev/null --no-triggers --install {deb} >&2
        mount -t tmpfs none {BUILD}; mount -t tmpfs none {ROOT}
        exec {shlex.join([*AS_USER, "env", "-i", "PATH=/usr/bin", "sh", "-c", script])}""", cwd=place)
    check_first_steps(place, stdout)
    (profile,) = place.glob("tracelens.sqlite3.*.json")
    check_first_steps(place, stdout, profile)
    assert stdout.endswith("/usr/share/man/man1/tracelens.1\n")


def test_the_deb_depends_on_each_library_that_the_command_needs(packages):
    (deb,) = packages.glob("*.deb")
    depends = re.findall(r"(?:^|, )([^ ,\n]+)", output_of("dpkg-deb", "--field", deb, "Depends"))
    needed = re.findall(r"NEEDED +(\S+)", output_of("objdump", "-p", TRACELENS))
    machine = output_of("cc", "-dumpmachine").strip()
    assert set(depends) == {output_of("dpkg", "-S", f"*/{machine}/{name}").partition(":")[0] for name in needed}


def test_the_tarball(place, packages):
    output_of("tar", "-xf", *packages.glob("*.tar.gz"), "-C", place, "--strip-components=1")
    check_first_steps(place, output_of(*AS_USER, "sh", "-c", first_steps("bin/tracelens"), cwd=place))


@pytest.mark.slow
def test_a_clone_built_and_installed_outside_the_checkout(place):
    output_of("git", "clone", "-q", ROOT.as_uri(), place / "source")
    output_of("source/scripts/build.sh", cwd=place, timeout=3600)
    output_of("cmake", "--install", "source/build", "--prefix", place / "tools", cwd=place)
    shutil.rmtree(place / "source")
    check_first_steps(place, output_of(*AS_USER, "sh", "-c", first_steps("tools/bin/tracelens"), cwd=place))


@pytest.mark.parametrize("way", [["env", "-i"], ["env", "LD_LIBRARY_PATH=/opt"], []],
                         ids=["emptied", "replaced", "system"])
def test_a_path_with_a_space_outlives_the_environment(tmp_path, tree, way):
    command = [*way, program("simple.c")] if way \
        else [program("spawn.c"), "system", program("simple.c"), "empty"]
    output_of(tree / "bin/tracelens", "run", "-o", "p.json", "--", *command, cwd=tmp_path)
    assert heap(process_with(sound(report(tmp_path / "p.json")), "load"), "load") == blocks(10, 32, kept=2)


def test_the_command_through_a_link(tmp_path, tree):
    (tmp_path / "link").symlink_to(tree / "bin/tracelens")
    output_of(tmp_path / "link", "run", "-o", "p.json", "--", program("simple.c"), cwd=tmp_path)
    assert heap(sound(report(tmp_path / "p.json"))["processes"][0], "load") == blocks(10, 32, kept=2)
