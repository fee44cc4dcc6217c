"""Single-file applications, composite images and native hosts have names and lines as any other application has."""
import json
import mmap
import os
import shutil
import struct
from pathlib import Path

import pytest

from support.compiler import compile_program
from support.dotnet import SOURCES, dotnet, environment, program
from support.dotnet_hosts import write_single_file
from support.dotnet_reports import has_chain, leak, trace
from support.dotnet_stacks import allocations_by_node, check_stacks
from support.product import BUILD, execute


def check_names_and_lines(traced):
    profile = json.loads(traced.profile.read_text())
    assert profile.get("notices", []) == []
    (process,) = traced.report()["processes"]
    (site,) = leak(process, 12_345)
    assert has_chain(site, "Shop.Program.Main", "Shop.Leaks.Thumbnails",
                     "System.Runtime.InteropServices.NativeMemory.Alloc")
    (frame,) = [frame for frame in site["stack"] if frame["function"] == "Shop.Leaks.Thumbnails"]
    assert "AllocHGlobal" in (SOURCES / "Scenarios/Leaks.cs").read_text().splitlines()[frame["line"] - 1]
    assert process["managed_sites"] and process["rss"]["gc_heap_bytes"] > 0
    return profile, process


@pytest.mark.parametrize("options", [{}, {"self_contained": False},
                                     pytest.param({"compressed": True}, marks=pytest.mark.slow)], ids=str)
def test_a_single_file_application(version, tmp_path, options):
    host = tmp_path / "Scenarios"
    write_single_file(host, dotnet(version).parent, program("Scenarios", version), **options)
    traced = trace(tmp_path, [host, "leak", "gzip", "drop=compact", "threads=200"],
                   env=environment(version))
    host.unlink()
    profile, process = check_names_and_lines(traced)
    check_stacks(allocations_by_node(profile), fewest_frames=10_000)
    dropped = [site for site in process["sites"] if site.get("leaked_bytes", 0) > 128
               and (has_chain(site, "Shop.Dropped.MakeOldObjects") or has_chain(site, "Shop.Dropped.Drop"))]
    assert sum(site["leaked_blocks"] for site in dropped) == 500


def test_a_native_host_that_starts_the_runtime_late(version, tmp_path):
    host = compile_program(Path(__file__).parent / "native/host.c", "-ldl")
    framework = max(dotnet(version).parent.glob("shared/Microsoft.NETCore.App/*"))
    traced = trace(tmp_path, [host, framework, program("Scenarios", version), "leak", "garbage"])
    _, process = check_names_and_lines(traced)
    assert has_chain(leak(process, 12_345)[0], "main", "coreclr_execute_assembly", "Shop.Program.Main")


class Image:
    """Just enough of a PE file to add to it."""

    def __init__(self, path):
        self.content = bytearray(path.read_bytes())
        (signature,) = struct.unpack_from("<I", self.content, 0x3C)
        count, optional_size, magic = struct.unpack_from("<6xH12xH2xH", self.content, signature)
        self.directories = signature + 24 + (112 if magic == 0x20B else 96)
        self.sections = [signature + 24 + optional_size + 40 * number + 8 for number in range(count)]

    def read(self, rva, size):
        for section in self.sections:
            _, start, stored, offset = struct.unpack_from("<4I", self.content, section)
            if start <= rva < start + stored:
                return bytes(self.content[offset + rva - start:][:size])
        raise ValueError(rva)

    def in_clr_header(self, place):
        return self.read(*struct.unpack_from("<II", self.read(*struct.unpack_from(
            "<II", self.content, self.directories + 14 * 8)), place))

    def append(self, data):
        """Returns where it is, and its size."""
        _, start, _, offset = struct.unpack_from("<4I", self.content, self.sections[-1])
        rva = start + len(self.content) - offset
        self.content += data
        struct.pack_into("<3I", self.content, self.sections[-1], len(self.content) - offset, start,
                         len(self.content) - offset)
        return struct.pack("<II", rva, len(data))


def as_composite(assembly, manifest):
    """Moves the methods of a precompiled assembly to the first component of an image that has no CLR header."""
    image = Image(assembly)
    header = image.in_clr_header(64)
    sections = {struct.unpack_from("<I", header, at)[0]: header[at + 4:at + 12] for at in range(16, len(header), 12)}
    component = image.append(struct.pack("<3I", 0, 1, 103) + sections.pop(103))
    sections |= {112: image.append(manifest), 115: image.append(bytes(8) + component)}
    listed = b"".join(struct.pack("<I", kind) + sections[kind] for kind in sorted(sections))
    addresses = image.append(image.append(header[:8] + struct.pack("<II", 2, len(sections)) + listed)[:4])
    image.content[image.directories:image.directories + 8] = image.append(bytes(28) + addresses[:4] + bytes(8))
    image.content[image.directories + 14 * 8:image.directories + 15 * 8] = bytes(8)
    return image.content


def names_in_mapping(path, offsets):
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ | mmap.PROT_EXEC):
        (line,) = [line for line in Path("/proc/self/maps").read_text().splitlines()
                   if line.endswith(str(path)) and " r-x" in line]
        start = int(line.partition("-")[0], 16)
        addresses = "".join(f"{start + offset:x}\n" for offset in offsets)
        return execute([BUILD / "tests/resolve_managed", os.getpid()], input=addresses).stdout.splitlines()


def test_a_composite_image_has_the_names_of_its_components(sdk, tmp_path):
    """The SDK has no compiler for one, so this one is put together by the runtime's description of the format."""
    original = max(sdk.parent.glob("shared/*/*/System.IO.Compression.dll"))
    # The first reference in this metadata is to System.Runtime, which is thereby the first component's name.
    (tmp_path / "app.r2r.dll").write_bytes(as_composite(original, Image(program("Scenarios")).in_clr_header(8)))
    shutil.copy(original, tmp_path / "System.Runtime.dll")
    offsets = range(0, original.stat().st_size, 97)
    expected = names_in_mapping(original, offsets)
    with open(tmp_path / "System.Runtime.dll", "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ):
        found = names_in_mapping(tmp_path / "app.r2r.dll", offsets)
    named = [(wanted, name) for wanted, name in zip(expected, found) if "+0x" not in name]
    assert all(wanted == name for wanted, name in named)
    # The instances of generic methods still lack the numbers of their modules.
    assert len(named) > 0.9 * sum("+0x" not in name for name in expected) > 500
