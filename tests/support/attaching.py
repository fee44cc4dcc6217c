"""Attaches to programs that the test has started."""
import contextlib
import signal
import subprocess
from pathlib import Path

from support.compiler import compile_library, compile_program
from support.figures import heap_sites
from support.processes import Output, started
from support.product import ROOT, TRACELENS, report

PROGRAMS = ROOT / "tests/attach/programs"


def plugin(**options):
    return compile_library(PROGRAMS / "plugin.c", **options)


@contextlib.contextmanager
def serving(command, **options):
    """Yields a started program once it has said "ready". `tell(line)` waits for its "done", and returns the rest."""
    with started(command, **options) as process:
        def tell(line):
            process.stdin.write(f"{line}\n".encode())
            return process.output.expect(r"(?s)^(.*?)done\n")[1]

        process.output.expect("ready\n")
        process.tell = tell
        yield process


def service(*flags, prefix=(), compiler=None, **options):
    return serving([*prefix, compile_program(PROGRAMS / "service.c", *flags, compiler=compiler)], **options)


@contextlib.contextmanager
def attaching(pid, profile, *options, command=(TRACELENS,)):
    """Yields `attach` once it is recording."""
    with started([*command, "attach", pid, "-o", profile, *options], stderr=subprocess.PIPE) as attach:
        attach.messages = Output(attach.stderr.fileno())
        attach.messages.expect(rf"attached to process {pid}\b.*\n")
        yield attach


@contextlib.contextmanager
def attached(pid, profile, *options, interrupts=True, **more):
    """Likewise. Afterwards it has ended well, and has the `figures` of its profile."""
    with attaching(pid, profile, *options, **more) as attach:
        yield attach
        if interrupts:
            attach.send_signal(signal.SIGINT)
        attach.messages.expect("wrote .*\n", seconds=120)
        assert attach.wait(30) == 0
    attach.figures = report(profile)


def leaked(process):
    """The leaked bytes, by the innermost function of the program's that is not a helper."""
    by_caller = {}
    for site in heap_sites(process):
        if site["leaked_bytes"]:
            caller = next(frame["function"] for frame in site["stack"] if "strdup" not in frame["function"]
                          and frame["function"] != "lose")
            by_caller[caller] = by_caller.get(caller, 0) + site["leaked_bytes"]
    return by_caller


def footprint(pid):
    """What a detached process must have as it had before."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    # musl's dlopen leaves its own signal, 34, ignored.
    status["SigIgn"] = int(status["SigIgn"], 16) & ~(1 << 33)
    return {"descriptors": sorted(path.name for path in Path(f"/proc/{pid}/fd").iterdir()),
            "rings": "memfd:tracelens" in Path(f"/proc/{pid}/maps").read_text(),
            **{name: status[name] for name in ("SigBlk", "SigIgn", "SigCgt", "Threads", "TracerPid")}}
