"""Makes the native launchers of a .NET application as the SDK does, but without the packages that it would fetch."""
import struct

NAME_PLACEHOLDER = b"c3ab8ff13720e8ad9047dd39466b3c8974e592c2fa383d4a3960714caef0c4f2"
# It follows the word in which a single-file host keeps the offset of its manifest.
BUNDLE_SIGNATURE = bytes.fromhex("8b1202b96a612038727b930214d7a032")
ASSEMBLY = 1


def bound_host(template, assembly_name):
    """The content of a launcher that runs this assembly."""
    return template.read_bytes().replace(NAME_PLACEHOLDER, assembly_name.encode().ljust(len(NAME_PLACEHOLDER), b"\0"))


def short_text(text):
    return bytes([len(text)]) + text.encode()


def write_single_file(path, dotnet_root, assembly):
    """Writes a self-contained application: the host, the assemblies, and a manifest of version 6."""
    host = bound_host(max(dotnet_root.glob("packs/*/*/runtimes/*/native/singlefilehost")), assembly.name)
    files = [assembly, *max(dotnet_root.glob("shared/Microsoft.NETCore.App/*")).glob("*.dll")]
    manifest = struct.pack("<III", 6, 0, len(files)) + short_text("test") + bytes(40)
    with open(path, "wb") as output:
        output.write(host)
        for file in files:
            offset = output.seek(-output.tell() % 4096, 1)
            size = output.write(file.read_bytes())
            manifest += struct.pack("<qqqB", offset, size, 0, ASSEMBLY) + short_text(file.name)
        manifest_offset = output.tell()
        output.write(manifest)
        output.seek(host.index(BUNDLE_SIGNATURE) - 8)
        output.write(struct.pack("<q", manifest_offset))
    path.chmod(0o755)
