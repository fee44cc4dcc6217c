"""Makes the native launchers of a .NET application as the SDK does, but without the packages that it would fetch."""
import shutil
import struct
import zlib

NAME_PLACEHOLDER = b"c3ab8ff13720e8ad9047dd39466b3c8974e592c2fa383d4a3960714caef0c4f2"
# It follows the word in which a single-file host keeps the offset of its manifest.
BUNDLE_SIGNATURE = bytes.fromhex("8b1202b96a612038727b930214d7a032")
KINDS = {".dll": 1, ".deps.json": 3, ".runtimeconfig.json": 4}


def bound_host(template, assembly_name):
    """The content of a launcher that runs this assembly."""
    return template.read_bytes().replace(NAME_PLACEHOLDER, assembly_name.encode().ljust(len(NAME_PLACEHOLDER), b"\0"))


def short_text(text):
    return bytes([len(text)]) + text.encode()


def write_single_file(path, dotnet_root, assembly, self_contained=True, compressed=False):
    """Writes the host, the files, and a manifest of version 6. The PDB goes beside them."""
    template = "singlefilehost" if self_contained else "apphost"
    host = bound_host(max(dotnet_root.glob(f"packs/*/*/runtimes/*/native/{template}")), assembly.name)
    files = [assembly, assembly.with_suffix(".runtimeconfig.json")]
    if self_contained:
        files = [assembly, *max(dotnet_root.glob("shared/Microsoft.NETCore.App/*")).glob("*.dll")]
    entries = b""
    settings = bytes(16)
    with open(path, "wb") as output:
        output.write(host)
        for file in files:
            content = file.read_bytes()
            packed = zlib.compress(content, 1)[2:-4] if compressed else b""
            offset = output.seek(-output.tell() % 64, 1)
            output.write(packed or content)
            (kind,) = [number for end, number in KINDS.items() if file.name.endswith(end)]
            entries += struct.pack("<qqqB", offset, len(content), len(packed), kind) + short_text(file.name)
            if kind == KINDS[".runtimeconfig.json"]:
                settings = struct.pack("<qq", offset, len(content))
        manifest_offset = output.tell()
        output.write(struct.pack("<III", 6, 0, len(files)) + short_text("test") + bytes(16) + settings + bytes(8))
        output.write(entries)
        output.seek(host.index(BUNDLE_SIGNATURE) - 8)
        output.write(struct.pack("<q", manifest_offset))
    path.chmod(0o755)
    shutil.copy(assembly.with_suffix(".pdb"), path.parent)
