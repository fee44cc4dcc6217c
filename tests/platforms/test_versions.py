"""A library and a collector of different versions refuse each other, however their messages differ."""
import re
import shutil
import socket
import subprocess
import threading
import uuid

import pytest

from support.platforms import output_of
from support.product import LIBRARY, TRACELENS, execute, preload, report
from support.zoo import program


@pytest.mark.parametrize("by_run", [False, True])
def test_a_library_of_another_version(tmp_path, by_run):
    for folder in ("bin", "lib"):
        (tmp_path / folder).mkdir()
    shutil.copy(TRACELENS, tmp_path / "bin")
    version = output_of(TRACELENS, "--version").split()[1] + "+"
    other = re.sub(r"\d", "9", version)
    (tmp_path / "lib/libtrace.so").write_bytes(LIBRARY.read_bytes().replace(version.encode(), other.encode()))
    prefix = [tmp_path / "bin/tracelens", "run", "--"] if by_run else ["env", f"LD_PRELOAD={tmp_path}/lib/libtrace.so"]
    result = execute([*prefix, program("simple.c"), "5"], cwd=tmp_path)
    assert (result.returncode, result.stdout) == (5, "simple\n")
    assert re.search(rf"version {re.escape(version)}\w+ and the library is {re.escape(other)}\w+\. Install both",
                     result.stderr.splitlines()[0])


@pytest.mark.parametrize("extra_bytes", [0, 5, 3000])
def test_the_collector_refuses_a_hello_of_any_size(tmp_path, extra_bytes):
    command = [TRACELENS, "run", "-o", "p.json", "--", "sh", "-c", "echo $TRACELENS_SESSION; read _"]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        _, _, name, token = run.stdout.readline().strip().split(b":")
        with socket.socket(socket.AF_UNIX) as library:
            library.settimeout(20)
            library.connect(b"\0tracelens-" + name)
            library.sendall(b"9.9.9".ljust(32, b"\0") + token + b"\xff" * extra_bytes)
            assert b"the library is 9.9.9" in library.recv(160, socket.MSG_WAITALL)
        run.communicate(b"\n")
    assert any("9.9.9" in warning for warning in report(tmp_path / "p.json")["warnings"])


@pytest.mark.parametrize("welcome_bytes", [160, 5000])
def test_the_library_reads_a_refusal_of_any_size(tmp_path, welcome_bytes):
    name = uuid.uuid4().hex[:16]
    with socket.socket(socket.AF_UNIX) as collector:
        collector.settimeout(20)
        collector.bind(f"\0tracelens-{name}")
        collector.listen()

        def refuse():
            with collector.accept()[0] as library:
                library.recv(32, socket.MSG_WAITALL)
                library.sendall(b"versions differ".ljust(welcome_bytes, b"\0"))
        answering = threading.Thread(target=refuse)
        answering.start()
        result = preload(tmp_path, [program("simple.c")], env={"TRACELENS_SESSION": f"1:0:{name}:{'0' * 32}"}).result
        answering.join()
    assert (result.returncode, result.stdout) == (0, "simple\n")
    assert re.fullmatch(r"tracelens: .*versions differ.* runs untraced\.\n", result.stderr)
