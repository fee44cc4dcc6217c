"""Compiles the tests' small programs on demand, and keeps them in the build folder.

TEST_CC and TEST_CXX name other compilers, with flags if need be, as for another libc or CPU.
"""
import hashlib
import os
import shlex
import subprocess
from pathlib import Path

from support.product import BUILD

CC = shlex.split(os.environ.get("TEST_CC", "cc"))
CXX = shlex.split(os.environ.get("TEST_CXX", "c++"))
CACHE = BUILD / "test-programs"

# Without the last two the compiler removes allocations, and the frames of the functions that end in one.
DEFAULT_FLAGS = ["-O2", "-g", "-pthread", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror",
                 "-fno-builtin", "-fno-optimize-sibling-calls"]


def compile_program(source, *flags, name=None, compiler=None, defaults=DEFAULT_FLAGS):
    """Returns the path of the program, which is named after its source.

    `flags` come last, so they override `defaults` and can name libraries. It is built again when the source,
    a header beside it or the command changes.
    """
    source = Path(source).resolve()
    is_cpp = source.suffix == ".cpp"
    compiler = compiler or (CXX if is_cpp else CC)
    command = [*compiler, "-std=gnu++20" if is_cpp else "-std=gnu17", *defaults, str(source), *map(str, flags)]
    digest = hashlib.sha256(repr(command).encode())
    for path in [source, *sorted(source.parent.glob("*.h"))]:
        digest.update(path.read_bytes())
    output = CACHE / digest.hexdigest()[:16] / (name or source.stem)
    if not output.exists():
        output.parent.mkdir(parents=True, exist_ok=True)
        partial = output.with_name(f"partial.{os.getpid()}")
        result = subprocess.run([*command, "-o", partial], capture_output=True, text=True)
        assert result.returncode == 0, f"{shlex.join(command)}\n{result.stderr}"
        partial.replace(output)
    return output


def compile_library(source, *flags, name=None, **options):
    """Likewise for a shared library: plugin.c gives libplugin.so."""
    return compile_program(source, "-shared", "-fPIC", *flags, name=name or f"lib{Path(source).stem}.so", **options)
