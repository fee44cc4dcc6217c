"""Talks to a running .NET process as the user's own diagnostic tools do."""
import socket
import struct
from pathlib import Path


def command(folder, pid, command_set, number, payload):
    """Returns the connection as a file, positioned after the runtime's consent."""
    (path,) = Path(folder).glob(f"dotnet-diagnostic-{pid}-*-socket")
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(60)
        connection.connect(str(path))
        connection.sendall(b"DOTNET_IPC_V1\0" + struct.pack("<HBBH", 20 + len(payload), command_set, number, 0)
                           + payload)
        stream = connection.makefile("rb")
    size, _, answer = struct.unpack_from("<HBB", stream.read(20), 14)
    assert answer == 0
    stream.read(size - 20)
    return stream


def subscribe_to_gc(folder, pid, buffer_megabytes=64):
    provider = "Microsoft-Windows-DotNETRuntime\0"
    payload = struct.pack("<II?IQII", buffer_megabytes, 1, False, 1, 1, 5, len(provider))
    return command(folder, pid, 2, 3, payload + provider.encode("utf-16le") + bytes(4))


def methods_in_use(folder, pid):
    """The runtime's own list of (start, size, name). The process needs DOTNET_PerfMapJitDumpPath=folder."""
    command(folder, pid, 4, 5, struct.pack("<I", 2)).close()
    dump = (Path(folder) / f"jit-{pid}.dump").read_bytes()
    position = 40
    while position + 56 < len(dump):
        _, record_size, start, size = struct.unpack_from("<II24xQQ", dump, position)
        if position + record_size <= len(dump):
            yield start, size, dump[position + 56:dump.index(b"\0", position + 56)].decode()
        position += record_size
