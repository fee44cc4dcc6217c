"""Each form of debug information gives the names that plain DWARF gives. One that cannot be read gets a notice."""
import os
import re
import shutil
from pathlib import Path

import pytest

from support.compiler import compile_library, compile_program
from support.names import (CHAIN, CHAIN_BYTES, CHAIN_FRAMES, PROGRAMS, copy_of, split_off_debug_file, stacks_in,
                           traced_report, troubles)
from support.platforms import output_of
from support.product import BUILD, TRACELENS, report
from support.zoo import unshare

STORE = PROGRAMS / "store.cpp"


def resolve_all(module, plain):
    """What is said of every address in the functions of `plain`, which has the same code."""
    rows = re.findall(r"^(\w+) (\w+) [tT] (?:main|_ZN5store)", output_of("nm", "-S", plain), re.M)
    addresses = [at for start, size in rows for at in range(int(start, 16), int(start, 16) + int(size, 16))]
    return output_of(BUILD / "tests/resolve_addresses", module, input="".join(f"{at:x}\n" for at in addresses))


def check_same_names(module, plain):
    expected = resolve_all(plain, plain)
    assert "Shelf<store::Order>::make" in expected
    assert resolve_all(module, plain).split("\n\n") == expected.split("\n\n")


def chain_in(found):
    (stack,) = {tuple(stack[:3]) for stack in stacks_in(found, CHAIN_BYTES)}
    return list(stack)


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compression(tmp_path, method):
    plain = compile_program(STORE)
    output_of("objcopy", f"--compress-debug-sections={method}", plain, tmp_path / "app")
    check_same_names(tmp_path / "app", plain)


@pytest.mark.parametrize("compiler, flags, packer", [
    ("g++", "-gdwarf-4", "dwp"),
    ("g++", "-gdwarf-5", None),  # Neither packer of Debian 12 takes it.
    ("clang++", "-gdwarf-4 -fsplit-dwarf-inlining", "llvm-dwp"),
    ("clang++", "-gdwarf-5 -ffunction-sections", "llvm-dwp"),
    ("clang++", "-gdwarf-5 -gsplit-dwarf=single", "llvm-dwp"),
])
def test_split_dwarf(tmp_path, compiler, flags, packer):
    # Another unit comes first, so that no part of ours starts at 0.
    options = ["-O2", "-g", "-fno-builtin", *flags.split(), "-DLIBRARY", "-x", "c++", CHAIN, STORE]
    (built := tmp_path / "built").mkdir()
    output_of(compiler, *(word for word in options if "split" not in Path(word).name), "-o", "plain", cwd=built)
    output_of(compiler, "-gsplit-dwarf", "-c", *options, cwd=built)
    output_of(compiler, "built/chain.o", "built/store.o", "-o", "app", cwd=tmp_path)
    check_same_names(tmp_path / "app", built / "plain")

    units = [unit.rename(tmp_path / unit.name) for unit in sorted(built.glob("*.o" if "single" in flags else "*.dwo"))]
    check_same_names(tmp_path / "app", built / "plain")

    if packer:
        output_of(packer, *units, "-o", tmp_path / "app.dwp")
        for unit in units:
            unit.unlink()
        check_same_names(tmp_path / "app", built / "plain")


@pytest.mark.parametrize("options", [[], ["--dwarf-5"]])
def test_a_file_that_dwz_shares(tmp_path, options):
    plain = compile_program(STORE)
    apps = [shutil.copy(plain, tmp_path / name) for name in ("one", "two")]
    output_of("dwz", *options, "-m", "shared.debug", "-M", "shared.debug", *apps, cwd=tmp_path)
    check_same_names(apps[0], plain)

    (tmp_path / "shared.debug").unlink()
    (trouble,) = troubles(traced_report(tmp_path, [apps[0]]))
    assert "shared.debug" in trouble and "missing" in trouble


def add_mini_debug_info(app):
    output_of("objcopy", "--only-keep-debug", app, "mini", cwd=app.parent)
    output_of("sh", "-c", f"strip -g mini && xz mini && strip {app.name}", cwd=app.parent)
    output_of("objcopy", "--add-section", ".gnu_debugdata=mini.xz", app, cwd=app.parent)


def test_mini_debug_info(tmp_path):
    add_mini_debug_info(app := copy_of(tmp_path, CHAIN))
    found = traced_report(tmp_path, [app])
    assert (chain_in(found), troubles(found)) == (["middle:0", "outer:0", "main:0"], [])


@pytest.mark.parametrize("hash_style", ["gnu", "sysv"])
def test_a_library_without_section_headers(tmp_path, hash_style):
    library = compile_library(CHAIN, "-DLIBRARY", f"-Wl,--hash-style={hash_style}")
    output_of("llvm-objcopy", "--strip-sections", library, tmp_path / "bare.so")
    found = traced_report(tmp_path, [compile_program(PROGRAMS / "loader.c"), "path", "./bare.so"])
    assert chain_in(found)[0].startswith("bare.so+0x") and chain_in(found)[1] == "outer:0"


@pytest.mark.parametrize("how", ["memfd", "deleted"])
@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_libraries_that_have_no_path(tmp_path, how, build_id):
    """Both are loaded as /proc/self/fd/N, with the same N."""
    flags = ["-DLIBRARY", f"-Wl,--build-id={build_id}"]
    libraries = [shutil.copy(compile_library(CHAIN, *flags, f"-Dmiddle={name}"), tmp_path / f"{name}.so")
                 for name in ("first", "other")]
    found = traced_report(tmp_path, [compile_program(PROGRAMS / "loader.c"), how, *libraries])
    assert sorted(stack[:3] for stack in stacks_in(found, CHAIN_BYTES)) == [
        ["inner:6", "first:8", "outer:10"], ["inner:6", "other:8", "outer:10"]]


@pytest.mark.parametrize("hash_style", ["gnu", "sysv"])
def test_a_library_that_is_deleted_before_tracing_starts(tmp_path, hash_style):
    """In a user namespace even root may not open a mapped file, and is left with what the process has in memory."""
    output_of("cc", "-O1", "-g", "-shared", "-fPIC", f"-Wl,--hash-style={hash_style}", "-DLIBRARY", CHAIN,
              PROGRAMS / "vanishing.c", "-o", "libgone.so", cwd=tmp_path)
    shutil.copy(tmp_path / "libgone.so", tmp_path / "kept")
    (tmp_path / "main.c").write_text("void outer(void);\nint main(void) { outer(); }\n")
    output_of("cc", "main.c", "-L.", "-lgone", f"-Wl,-rpath,{tmp_path}", "-o", "app", cwd=tmp_path)
    output_of(*unshare("--map-root-user"), TRACELENS, "run", "-o", "profile.json", "--", "./app", cwd=tmp_path)
    stack = chain_in(report(tmp_path / "profile.json"))
    assert stack[0].startswith("libgone.so+0x") and stack[1] == "outer:0"

    output_of(TRACELENS, "symbolize", "profile.json", "--debug-dir", "kept", "-o", "named.json", cwd=tmp_path)
    assert chain_in(report(tmp_path / "named.json")) == CHAIN_FRAMES


@pytest.mark.parametrize("place", ["link", "build_id"])
def test_a_debug_file_in_the_processs_own_mounts(tmp_path, place):
    for name in ("real", "view", "store"):
        (tmp_path / name).mkdir()
    app = copy_of(tmp_path / "real", CHAIN)
    debug = split_off_debug_file(app, link=place == "link")
    if place == "build_id":
        build_id = re.search(r"Build ID: (\w+)", output_of("readelf", "-n", app))[1]
        link = tmp_path / f"store/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
        link.parent.mkdir(parents=True)
        link.symlink_to(tmp_path / "view" / debug.name)
    script = "mount --bind real view && mount --bind store /usr/lib/debug && exec view/app"
    assert chain_in(traced_report(tmp_path, [*unshare("--mount"), "sh", "-c", script])) == CHAIN_FRAMES


def overwrite_section(app, name, offset, content):
    start = int(re.search(rf"{re.escape(name)} +\w+ +\w+ (\w+)", output_of("readelf", "-SW", app))[1], 16)
    with open(app, "r+b") as file:
        file.seek(start + offset)
        file.write(content)


def damage_compression(app):
    output_of("objcopy", "--compress-debug-sections=zlib", app)
    overwrite_section(app, ".debug_info", 40, bytes(20))


def use_unknown_compression(app):
    output_of("objcopy", "--compress-debug-sections=zlib", app)
    overwrite_section(app, ".debug_info", 0, b"\x07")


def damage_mini_debug_info(app):
    add_mini_debug_info(app)
    overwrite_section(app, ".gnu_debugdata", 60, bytes(20))


@pytest.mark.parametrize("damage, said", [
    (damage_compression, "a compressed section is damaged"),
    (use_unknown_compression, "unknown method, number 7"),
    (damage_mini_debug_info, "MiniDebugInfo is damaged"),
    (lambda app: overwrite_section(app, ".debug_info", 4, b"\x09"), "unknown version"),
    (lambda app: overwrite_section(app, ".debug_line", 4, b"\x09"), "DWARF is damaged"),
    (lambda app: os.truncate(split_off_debug_file(app), 3000), "app.debug cannot be read, as it is cut off"),
    (lambda app: shutil.copy(compile_program(STORE), split_off_debug_file(app)), "of another build"),
])
def test_debug_information_that_cannot_be_read(tmp_path, damage, said):
    damage(app := copy_of(tmp_path, CHAIN))
    (trouble,) = troubles(traced_report(tmp_path, [app]))
    assert trouble.startswith("app lacks names or lines") and said in trouble


def test_a_missing_split_unit(tmp_path):
    output_of("cc", "-O1", "-g", "-gsplit-dwarf", CHAIN, "-o", "app", cwd=tmp_path)
    (unit,) = tmp_path.glob("*.dwo")
    unit.unlink()
    (trouble,) = troubles(traced_report(tmp_path, [tmp_path / "app"]))
    assert unit.name in trouble
