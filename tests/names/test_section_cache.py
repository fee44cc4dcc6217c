"""Unpacked debug sections are kept between runs. libc's, from libc6-dbg, stand for all."""
import os
import stat

import pytest

from support.compiler import compile_program
from support.platforms import output_of
from support.product import ROOT, run

SOURCE = ROOT / "tests/names/programs/through_libc.c"


@pytest.fixture
def caches(tmp_path):
    (folder := tmp_path / "caches").mkdir()
    return folder


def entries(caches):
    return {path: path.stat().st_ino for path in (caches / "tracelens/sections").glob("*.section")}


def frames(caches, *options, program=None, **env):
    traced = run(caches.parent, [program or compile_program(SOURCE)], *options,
                 env={"XDG_CACHE_HOME": str(caches), **env})
    assert (traced.result.returncode, traced.report()["warnings"]) == (0, [])
    found = [(frame["function"], frame.get("file"), frame.get("line"))
             for site in traced.report()["processes"][0]["sites"] for frame in site["stack"]]
    assert any("strdup.c" in (file or "") for _, file, _ in found)
    return found


def test_names_are_the_same_with_and_without_it(caches):
    expected = frames(caches, "--no-cache")
    assert list(caches.iterdir()) == []
    assert frames(caches) == expected
    first = entries(caches)
    assert first and {stat.S_IMODE(path.stat().st_mode) for path in first} == {0o600}
    assert frames(caches) == expected
    assert entries(caches) == first


@pytest.mark.parametrize("spoil", [lambda data: data[:1000], lambda data: bytes(len(data)),
                                   lambda data: data.replace(b"strdup.c", b"string.c").replace(b"\x01", b"\x02", 1)])
def test_a_damaged_entry_is_made_again(caches, spoil):
    expected = frames(caches)
    whole = {path: path.read_bytes() for path in entries(caches)}
    for path, data in whole.items():
        path.write_bytes(spoil(data))
    assert frames(caches) == expected
    assert all(path.read_bytes() == data for path, data in whole.items())


def test_none_is_made_where_the_user_has_none(caches):
    caches.rmdir()
    frames(caches)
    assert not caches.exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_another_users_is_left_alone(caches):
    os.chown(caches, 65534, 65534)
    frames(caches)
    assert list(caches.iterdir()) == []


def test_the_oldest_entries_make_room(caches):
    (folder := caches / "tracelens/sections").mkdir(parents=True)
    for age, name in enumerate(["newer.section", "older.section", "not ours"]):
        with open(folder / name, "wb") as file:
            file.truncate(125 << 20)
        os.utime(folder / name, (0, 1000 - age))
    frames(caches)
    assert [name for name in ["newer.section", "older.section", "not ours"] if not (folder / name).exists()] == [
        "older.section"]


def test_a_file_with_no_build_id_is_not_kept(caches, tmp_path):
    frames(caches)
    of_libc = entries(caches)
    output_of("objcopy", "--compress-debug-sections", compile_program(SOURCE, "-Wl,--build-id=none"), tmp_path / "app")
    os.utime(tmp_path / "app", (0, 0))
    assert "helper" in [function for function, _, _ in frames(caches, program=tmp_path / "app")]
    assert entries(caches) == of_libc


def test_a_file_that_is_rewritten_in_place_gets_its_own_names(caches, tmp_path):
    """With the same inode and time of modification, as `cp -p` leaves them."""
    program = tmp_path / "app"
    frames(caches)
    of_libc = len(entries(caches))
    for name in "first", "other":
        output_of("objcopy", "--compress-debug-sections", compile_program(SOURCE, f"-DHELPER={name}"), tmp_path / "new")
        program.write_bytes((tmp_path / "new").read_bytes())
        program.chmod(0o700)
        os.utime(program, (0, 0))
        assert name in [function for function, _, _ in frames(caches, program=program)]
    assert len(entries(caches)) == of_libc + 2
