"""The programs of tests/names/programs, and the tools that take their debug information apart."""
import shutil

from support.compiler import compile_program
from support.platforms import output_of
from support.product import ROOT, run

PROGRAMS = ROOT / "tests/names/programs"
CHAIN = PROGRAMS / "chain.c"
CHAIN_BYTES = 4321
CHAIN_FRAMES = ["inner:6", "middle:8", "outer:10"]


def copy_of(folder, source, *flags, name="app", **options):
    """A program that the test may change."""
    return folder / shutil.copy(compile_program(source, *flags, **options), folder / name)


def split_off_debug_file(program, link=True):
    """Strips a program, and returns its debug file."""
    debug = program.with_name(program.name + ".debug")
    output_of("objcopy", "--only-keep-debug", program, debug)
    output_of("objcopy", "--strip-all", *([f"--add-gnu-debuglink={debug}"] if link else []), program)
    return debug


def stacks_in(report, size):
    """Those of the sites whose blocks have this size, innermost first, as "function:line"."""
    return [[f"{frame['function']}:{frame['line']}" for frame in site["stack"]] for process in report["processes"]
            for site in process["sites"] if site.get("bytes") == size * site["count"]]


def traced_report(folder, command, *options):
    traced = run(folder, command, *options)
    assert traced.result.returncode == 0, traced.result.stderr
    return traced.report()


def troubles(report):
    return [notice["text"] for notice in report["notices"] if notice["code"] == "debug_info"]
