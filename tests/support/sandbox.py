"""Seccomp filters for the programs of tests/hazards."""
import functools
import re
import subprocess

from support.compiler import CC
from support.zoo import program


@functools.cache
def call_numbers():
    macros = subprocess.run([*CC, "-E", "-dM", "-include", "sys/syscall.h", "-"], input="", capture_output=True,
                            text=True, check=True).stdout
    return dict(re.findall(r"#define __NR_(\w+) (\d+)", macros))


def numbers(*names):
    return ",".join(call_numbers()[name] for name in names)


def under_filter(answer, *names):
    """A command prefix that forbids these system calls. `answer` is kill, trap or errno."""
    return [program("under_filter.c"), answer, numbers(*names)]


def without_ptrace():
    """A command prefix under which the collector must stop threads by its signal."""
    return under_filter("errno", "ptrace")
