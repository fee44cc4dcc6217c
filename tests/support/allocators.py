"""Builds the programs of tests/allocators with an allocator linked in, in each of the ways that users do."""
import hashlib
import os
import subprocess
from pathlib import Path

from support.compiler import CACHE, CC, compile_library, compile_program
from support.figures import NOTHING, entries, heap, heap_sites
from support.product import ROOT, execute, tracelens

PROGRAMS = ROOT / "tests/allocators/programs"
HIDDEN = "-Wl,--exclude-libs,ALL"
STANDARD = "malloc calloc realloc posix_memalign aligned_alloc memalign valloc free malloc_usable_size".split()
EXTENDED = """mallocx rallocx xallocx sallocx dallocx sdallocx nallocx mallctl mallctlbymib mallctlnametomib malloc_conf
              malloc_message""".split()


def cached(name, command_for, *inputs):
    """Runs `command_for(output)` unless that has been done, and returns the output."""
    digest = hashlib.sha256(repr(command_for("")).encode() + b"".join(Path(path).read_bytes() for path in inputs))
    output = CACHE / digest.hexdigest()[:16] / name
    if not output.exists():
        partial = output.parent / str(os.getpid()) / name
        partial.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run([str(word) for word in command_for(partial)], check=True)
        partial.replace(output)
    return output


def archive(name, prefix=""):
    """The system's static library without its debug information, and with a prefix on the public names."""
    path = execute([*CC, f"-print-file-name={name}"]).stdout.strip()
    renames = [f"--redefine-sym={symbol}={prefix}{symbol}" for symbol in STANDARD + EXTENDED if prefix]
    return cached(name, lambda output: ["objcopy", "--strip-debug", *renames, path, output])


def jemalloc(prefix=""):
    return archive("libjemalloc_pic.a", prefix)


def workload(source, *flags, plugin=False, **options):
    """The command that runs it."""
    if not plugin:
        return [compile_program(PROGRAMS / source, *flags, **options)]
    return [compile_program(PROGRAMS / "host.c", **options),
            compile_library(PROGRAMS / source, "-DPLUGIN", *flags, **options)]


def rust_workload(*flags, links=(), plugin=False):
    source = PROGRAMS / "workload.rs"
    kind = ["--crate-type", "cdylib"] if plugin else []
    links = [f"-Clink-arg={word}" for word in links]
    built = cached("libworkload.so" if plugin else "workload", lambda output: [
        "rustc", "-O", "--edition=2021", "-Cstrip=debuginfo", "-Cpanic=abort", *kind, *flags, *links, source,
        "-o", output], source)
    return [compile_program(PROGRAMS / "host.c"), built] if plugin else [built]


def check_left_alone(traced, reason, caller):
    (entry,) = entries(traced.profile)
    texts = [entry.get("untraced", ""), *[heap["text"] for heap in entry.get("hidden_heaps", [])]]
    assert any(reason in text for text in texts), texts
    assert heap(traced.report()["processes"][0], caller) == NOTHING
    assert tracelens("check", traced.profile).returncode == 2


def figures_by_caller(process, callers):
    fields = "count", "bytes", "unfreed_blocks", "unfreed_bytes", "leaked_blocks", "leaked_bytes"
    return {caller: {field: sum(site[field] for site in heap_sites(process, caller)) for field in fields}
            for caller in callers}
