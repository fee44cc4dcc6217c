"""Names, lines and inlined frames, against llvm-symbolizer and the symbol tables."""
import json
import os
import random
import re
import shutil
import socket
from collections import namedtuple
from pathlib import Path

import pytest

from support.compiler import compile_program
from support.product import BUILD, execute

SAMPLE = Path(__file__).with_name("sample.cpp")
RUSTC = shutil.which("rustc", path=os.defpath) or "rustc"  # The system's, which needs no toolchain to be chosen.
Frame = namedtuple("Frame", "function file line origin")


def output(*command, **options):
    result = execute(command, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def resolve(module, addresses, *build_id, **options):
    """For each address its frames, innermost first."""
    text = output(BUILD / "tests/resolve_addresses", module, *build_id,
                  input="".join(f"{address:x}\n" for address in addresses), **options)
    return [[Frame(*line.split("\t")) for line in block.split("\n")] for block in text.split("\n\n")[:-1]]


def functions_of(module, *options):
    """The start and size of each function, by demangled name."""
    rows = re.findall(r"^(\w+) (\w+) [tTW] (.+)$", output("nm", "-SC", "--defined-only", *options, module), re.M)
    return {name: (int(start, 16), int(size, 16)) for start, size, name in rows}


def addresses_in(module, *options):
    return sorted({at for start, size in functions_of(module, *options).values() for at in range(start, start + size)})


def places(frames):
    return [(os.path.basename(file), int(line)) if int(line) else None for file, line in frames]


def differences(module, addresses):
    theirs = output("llvm-symbolizer", "--output-style=JSON", "-e", module, env={"DEBUGINFOD_URLS": ""},
                    input="".join(f"{address:#x}\n" for address in addresses)).splitlines()
    expected = [places((frame["FileName"], frame["Line"]) for frame in json.loads(line)["Symbol"]) for line in theirs]
    found = [places((frame.file, frame.line) for frame in frames) for frames in resolve(module, addresses)]
    assert len(found) == len(expected) == len(addresses) and max(map(len, expected)) >= 3
    return [(hex(address), ours, right) for address, ours, right in zip(addresses, found, expected) if ours != right]


@pytest.fixture(scope="module")
def sample():
    return compile_program(SAMPLE)


@pytest.fixture(scope="module")
def libc():
    return next(word for word in Path("/proc/self/maps").read_text().split() if "/libc.so" in word)


@pytest.mark.parametrize("compiler, flags", [
    ("g++", []),
    ("g++", ["-gdwarf-4", "-gz", "-no-pie"]),
    ("g++", ["-flto"]),
    ("clang++", ["-ffunction-sections", "-Wl,--gc-sections"]),
])
def test_lines_and_inlined_frames_agree_with_llvm(compiler, flags):
    module = compile_program(SAMPLE, *flags, compiler=[compiler])
    addresses = addresses_in(module)
    assert differences(module, addresses) == []

    frames = next(frames for frames in resolve(module, addresses) if "Pool" in frames[0].function)
    names = ["shop::(anonymous namespace)::Pool::take", "shop::Cart<std::", "shop::fill", "shop::fill(int)"]
    assert [frame.function[:len(name)] for frame, name in zip(frames, names)] == names
    assert ">::add" in frames[1].function and "::operator()" in frames[2].function


def test_the_standard_library_is_not_the_application(sample):
    origins = {(frame.file == str(SAMPLE), frame.origin)
               for frames in resolve(sample, addresses_in(sample)) for frame in frames
               if frame.file == str(SAMPLE) or "stl_" in frame.file}
    assert origins == {(True, "application"), (False, "runtime")}


@pytest.mark.parametrize("flags", [["-O"], ["-g"], ["-O", "-Csymbol-mangling-version=v0"]])
def test_rusts_standard_library_is_not_the_application(tmp_path, flags):
    output(RUSTC, *flags, "--crate-name=shop", SAMPLE.with_name("collections.rs"), "-o", tmp_path / "app")
    starts = [start for start, _ in functions_of(tmp_path / "app").values()]
    frames = [frames[-1] for frames in resolve(tmp_path / "app", starts)]

    def origins(pattern):
        return {frame.origin for frame in frames if re.match(pattern, frame.function)}

    assert origins("shop::") == {"application"}
    for pattern in ["<?std::", "<?alloc::", "<?core::", "<?hashbrown::", r"(__rustc\S*::)?__r(ust|dl)_alloc$"]:
        assert origins(pattern) == {"runtime"}, pattern


def test_a_cpp_namespace_named_like_a_crate_is_the_application(sample, tmp_path):
    output("objcopy", "--strip-debug", "--redefine-sym=exported=_ZN4core4growEv", sample, tmp_path / "app")
    assert resolve(tmp_path / "app", [functions_of(sample)["exported"][0]]) == [
        [Frame("core::grow()", "", "0", "application")]]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_no_line_comes_from_a_function_that_the_linker_discarded(tmp_path, compiler):
    statements = "sink = sink * 3 + 1;\n" * 1000
    (tmp_path / "app.c").write_text(
        f"volatile int sink;\nint main(void) {{\n{statements * 3}}}\nvoid unused(void) {{\n{statements}}}\n")
    output(compiler, "-g", "-ffunction-sections", "-Wl,--gc-sections", "app.c", "-o", "app", cwd=tmp_path)
    start, size = functions_of(tmp_path / "app")["main"]
    found = [int(frames[0].line) for frames in resolve(tmp_path / "app", range(start, start + size, 7))]
    lines = [line for line in found if line != 0]
    assert lines == sorted(lines) and lines[-1] <= 3003 and len(lines) > len(found) / 2


def test_parts_of_a_function_have_its_name(sample):
    start, _ = functions_of(sample)["shop::fill(int) [clone .cold]"]
    assert resolve(sample, [start])[0][-1].function == "shop::fill(int)"


def test_libc_agrees_with_llvm_through_its_debug_package(libc):
    assert differences(libc, random.Random(1).sample(addresses_in(libc, "-D"), 3000)) == []


def test_the_public_alias_is_preferred(libc):
    names = ["strdup", "free", "malloc", "fopen", "getpid", "pthread_create", "__libc_start_main"]
    starts = {name.partition("@@")[0]: start for name, (start, _) in functions_of(libc, "-D").items()}
    assert [frames[-1].function for frames in resolve(libc, [starts[name] for name in names])] == names


def test_an_address_in_no_symbol_is_not_given_to_its_neighbour(tmp_path):
    module = compile_program(SAMPLE, "-rdynamic")
    starts = [functions_of(module)[name][0] for name in ("exported", "hidden")]
    output("strip", module, "-o", tmp_path / "bare")
    assert [frames[0].function for frames in resolve(tmp_path / "bare", starts)] == ["exported", f"bare+{starts[1]:#x}"]


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_debug_link_is_followed_only_to_the_right_file(tmp_path, build_id):
    module = compile_program(SAMPLE, f"-Wl,--build-id={build_id}")
    addresses = addresses_in(module)[::7]
    output("objcopy", "--only-keep-debug", module, tmp_path / "app.debug")
    output("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", module, "app", cwd=tmp_path)
    assert resolve(tmp_path / "app", addresses) == resolve(module, addresses)

    shutil.copy(compile_program(SAMPLE, "-O0", f"-Wl,--build-id={build_id}"), tmp_path / "app.debug")
    assert {frame.file for frames in resolve(tmp_path / "app", addresses) for frame in frames} == {""}


def test_what_dwz_moved_to_a_shared_file_is_found(sample, tmp_path):
    for name in ("one", "two"):
        shutil.copy(sample, tmp_path / name)
    output("dwz", "-m", "shared.debug", "one", "two", cwd=tmp_path)
    addresses = addresses_in(sample)[::7]
    assert resolve(tmp_path / "one", addresses) == resolve(sample, addresses)


def test_split_dwarf(tmp_path):
    output("g++", "-O2", "-g", "-gsplit-dwarf", SAMPLE, "-o", "app", cwd=tmp_path)
    found = resolve(tmp_path / "app", addresses_in(tmp_path / "app"))
    frames = next(frames for frames in found if "Pool" in frames[0].function)
    assert [(frame.file, frame.line) for frame in frames] == [(str(SAMPLE), line) for line in ("11", "18", "24", "25")]


def test_a_section_too_large_to_copy(sample, tmp_path):
    output("objcopy", f"--dump-section=.debug_str={tmp_path}/strings", sample, tmp_path / "app")
    with open(tmp_path / "strings", "ab") as strings:
        strings.write(bytes(20 << 20))
    output("objcopy", "--update-section=.debug_str=strings", "app", cwd=tmp_path)
    addresses = addresses_in(sample)[::7]
    assert resolve(tmp_path / "app", addresses) == resolve(sample, addresses)


@pytest.mark.parametrize("symbol, name", [
    ("_ZN4shop4cart3add17h0123456789abcdefE", "shop::cart::add"),
    ("_RNvNtCs1234_4shop4cart3add", "shop::cart::add"),
    ("_ZN4shop3maxIiEET_S1_.isra.0", "shop::max<int>(int)"),
    pytest.param("_ZN" + "6nested" * 500 + "3addEv", "nested::" * 500 + "add()", id="long"),
    ("main.coldStart.func1", "main.coldStart.func1"),
])
def test_demangling(sample, tmp_path, symbol, name):
    output("objcopy", "--strip-debug", f"--redefine-sym=exported={symbol}", sample, tmp_path / "app")
    assert resolve(tmp_path / "app", [functions_of(sample)["exported"][0]])[0][0].function == name


def test_unusable_files_give_no_names(sample, tmp_path):
    start, _ = functions_of(sample)["main"]
    os.mkfifo(tmp_path / "pipe")
    for module in (tmp_path / "missing", tmp_path / "pipe", tmp_path, SAMPLE, Path("linux-vdso.so.1")):
        assert resolve(module, [start])[0][0].function == f"{module.name}+{start:#x}"
    assert resolve(sample, [start], "another build")[0][0].function == f"sample+{start:#x}"


def test_debuginfod_is_never_asked(sample, tmp_path):
    output("strip", sample, "-o", tmp_path / "bare")
    with socket.create_server(("127.0.0.1", 0)) as server:
        resolve(tmp_path / "bare", [0x1100], env={"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}"})
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_damaged_module_is_harmless(sample):
    lines = [int(count) for count in output(BUILD / "tests/damage_files", "elf", sample, 300).split()]
    assert lines[0] > 500 and min(lines) == 0
