"""What can be checked of the macOS builds without running them."""
import random
import re
import shutil

import pytest

from support.platforms import built, output_of
from support.product import BUILD, ROOT

pytestmark = pytest.mark.parametrize("target", ["macos-arm64", pytest.param("macos-x86_64", marks=pytest.mark.slow)])

HEAP = "malloc calloc realloc valloc free".split()
WITH_OPTIONS = {f"malloc_{kind}_malloc_with_options{ending}" for kind, ending in
                [("zone", ""), ("zone", "_np"), ("type_zone", ""), ("type_zone", "_np"), ("type_zone", "_internal")]}
INTERPOSED = {*HEAP, "aligned_alloc", "posix_memalign", "malloc_type_aligned_alloc", "malloc_type_posix_memalign",
              *(f"malloc_type_{name}" for name in HEAP),
              *(f"malloc_{kind}_{name}" for kind in ("zone", "type_zone") for name in [*HEAP, "memalign"]),
              *WITH_OPTIONS, *"fork vfork execve posix_spawn wait waitpid wait4 exit _exit _Exit".split(),
              "mmap", "munmap", "mprotect"}


def objdump(file, *options):
    return output_of("llvm-objdump", "--macho", *options, file)


def posix_calls():
    table = (ROOT / "interpose/protocol/plain_calls.h").read_text().partition("TRACELENS_POSIX_CALLS")[2]
    return set(re.findall(r"X\((\w+),", table.partition("\n\n")[0]))


def test_the_interpose_table_pairs_our_code_with_libsystems(target):
    library = built(f"{target}/lib/libtrace.dylib")
    sections = {name: range(int(start, 16), int(start, 16) + int(size, 16)) for name, size, start
                in re.findall(r"(__\w+) +([0-9a-f]+) ([0-9a-f]+)", objdump(library, "--section-headers"))}
    bound = re.findall(r"__DATA +__interpose +0x(\w+) pointer +0 \S+ +_(\w+)", objdump(library, "--bind"))
    originals = {int(address, 16): name for address, name in bound}
    hooks = [int(address, 16) for address in re.findall(r"__DATA +__interpose +0x(\w+)", objdump(library, "--rebase"))]
    assert sorted(hooks) == list(sections["__interpose"][::16])
    assert sorted(originals) == list(sections["__interpose"][8::16])
    assert sorted(originals.values()) == sorted(INTERPOSED | posix_calls())


def test_the_library_needs_only_libsystem_and_no_thread_local(target):
    library = built(f"{target}/lib/libtrace.dylib")
    assert re.findall(r"\t(/\S+)", objdump(library, "--dylibs-used")) == ["/usr/lib/libSystem.B.dylib"]
    listing = output_of("llvm-nm", "-m", "-u", library)
    imports = re.findall(r"(weak )?external (\S+)", listing)
    # The linker lets any name pass that libSystem lacks, and dyld would refuse the library.
    assert set(re.findall(r"external _(\S+)(?: \((?!from libSystem).*)?$", listing, re.M)) <= WITH_OPTIONS
    assert {name[1:] for weak, name in imports if weak} >= WITH_OPTIONS
    assert not [name for _, name in imports if re.match(r"__Z|__tlv|___cxa_guard", name)]
    # These came with macOS 14.
    assert {bool(weak) for weak, name in imports if name.startswith("_malloc_type_")} == {True}
    assert "_malloc\n" not in objdump(library, "--exports-trie")


def test_the_command_needs_only_the_system(target):
    command = built(f"{target}/bin/tracelens")
    assert re.search(rf"MH_MAGIC_64 +{target[6:].upper()} .* EXECUTE", objdump(command, "--private-header"))
    needed = re.findall(r"\t(/\S+)", objdump(command, "--dylibs-used"))
    assert sorted(needed) == ["/usr/lib/libSystem.B.dylib", "/usr/lib/libz.1.dylib"]
    assert {"_kevent", "_shm_open", "___ulock_wait"} <= set(output_of("llvm-nm", "-u", command).split())


def names(file, uuid, addresses):
    return output_of(BUILD / "tests/name_mach_o", file, uuid, input="\n".join(f"{at:x}" for at in addresses)).split()


def functions_of(file):
    """Its UUID, and the names at each address of its code, by LLVM."""
    symbols = {}
    for address, name in re.findall(r"(\w+) \(__TEXT,__text\) .* _(\S+)", output_of("llvm-nm", "-m", file)):
        symbols.setdefault(int(address, 16), set()).add(name)
    return re.search(r"uuid (\S+)", objdump(file, "--private-headers"))[1].replace("-", ""), symbols


@pytest.mark.parametrize("universal", [False, True])
def test_names_agree_with_llvm(tmp_path, target, universal):
    file = built(f"{target}/lib/libtrace.dylib")
    uuid, symbols = functions_of(file)
    if universal:
        file = tmp_path / "universal"
        lipo = shutil.which("llvm-lipo") or shutil.which("llvm-lipo-14")
        output_of(lipo, "-create", *BUILD.glob("macos-*/lib/libtrace.dylib"), "-output", file)
    starts = sorted(symbols)
    assert len(starts) > 200
    for addresses in (starts, [following - 1 for following in starts[1:]]):
        for start, name in zip(starts, names(file, uuid, addresses)):
            assert name in symbols[start]
    assert set(names(file, "00" * 16, starts)) == {"?"}


def test_a_damaged_file_does_no_harm(tmp_path, target):
    file = built(f"{target}/lib/libtrace.dylib")
    uuid, symbols = functions_of(file)
    chance = random.Random(1)
    for _ in range(100):
        damaged = bytearray(file.read_bytes())
        for _ in range(20):
            damaged[chance.randrange(2500)] = chance.choice([0, 255, chance.randrange(256)])
        (tmp_path / "damaged").write_bytes(damaged[:chance.choice([None, chance.randrange(len(damaged))])])
        assert len(names(tmp_path / "damaged", uuid, symbols)) == len(symbols)
