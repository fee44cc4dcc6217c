"""Programs for other releases of glibc, and the verdict on tests/platforms/programs/known_leak.c."""
from support.figures import blocks, heap, heap_sites, process_with, sound
from support.platforms import PROGRAMS, built

KNOWN_LEAK = PROGRAMS / "known_leak.c"


def compiler_for_glibc(version, runs_here=True):
    """With `runs_here`, its programs use that glibc wherever they are started."""
    root = built(f"roots/glibc-{version}").resolve()
    compiler = ["cc", f"--sysroot={root}", f"-B{root}/usr/lib64", f"-L{root}/usr/lib64", f"-L{root}/lib64",
                f"-Wl,-rpath-link,{root}/lib64"]
    loader = f"-Wl,--dynamic-linker={root}/lib64/ld-linux-x86-64.so.2,--disable-new-dtags,-rpath={root}/lib64"
    return [*compiler, loader] if runs_here else compiler


def check_known_leak(figures, warnings=False):
    process = process_with(sound(figures, warnings), "lose")
    assert heap(process, "lose") == blocks(10, 100, kept=10)
    assert heap(process, "keep") == blocks(3, 50, kept=3)
    (site,) = heap_sites(process, "lose")
    assert site["leaked_bytes"] == 1000
    assert [frame["line"] for frame in site["stack"] if frame["function"] == "lose"] == [12]
    assert process["totals"]["leaked_bytes"] == 1000
    return process
