"""The table of interposed functions, as the compiler sees it."""
import functools
import subprocess

from support.compiler import CXX
from support.product import ROOT

SELECTABLE = ("identity", "process", "file", "network", "loader")


@functools.cache
def rows(macro="TRACELENS_FUNCTIONS"):
    """Each function's group, by name."""
    source = f'#include "interpose/protocol/functions.h"\n#define ROW(name, group, ...) name group\n@@ {macro}(ROW)\n'
    text = subprocess.run([*CXX, "-std=c++20", "-E", "-P", "-xc++", f"-I{ROOT}", "-"],
                          input=source, capture_output=True, text=True, check=True).stdout
    words = text.split("@@")[1].split()
    return dict(zip(words[::2], words[1::2]))
