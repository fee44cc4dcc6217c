"""The tarballs of scripts/release.sh, as an ordinary user meets them in roots that hold nothing else of ours."""
import json
import shlex
import shutil
import tarfile

import pytest

from support.compiler import compile_program
from support.figures import blocks, heap, process_with, sound
from support.other_systems import KNOWN_LEAK, check_known_leak, compiler_for_glibc
from support.platforms import AARCH64_CC, MUSL_CC, PROGRAMS, built, output_of, with_aarch64
from support.product import report, strings_in_page
from support.zoo import NOBODY, needs_root, unshare

pytestmark = [pytest.mark.slow, needs_root]

COMMAND = "/opt/tracelens/bin/tracelens"
DEBIAN = ["bullseye", "trixie", "sid"]


def tarball(cpu):
    return built(next(built("release").glob(f"tracelens-*-linux-{cpu}.tar.gz"), f"release/a tarball for {cpu}"))


def unpack(cpu, folder):
    folder.mkdir(parents=True)
    output_of("tar", "-xf", tarball(cpu), "-C", folder, "--strip-components=1")
    return folder


class Root:
    def __init__(self, folder, system):
        self.folder = folder
        self.home = folder / "home"
        if system == "musl":
            (folder / "lib").mkdir(parents=True)
            shutil.copy("/lib/ld-musl-x86_64.so.1", folder / "lib")
        elif system == "glibc-2.17":
            shutil.copytree(built("roots/glibc-2.17/lib64"), folder / "lib64", symlinks=True)
        else:
            shutil.copytree(built(f"roots/{system}"), folder, symlinks=True)
        self.compiler = MUSL_CC if system == "musl" else compiler_for_glibc("2.17", runs_here=False)
        unpack("x86_64", folder / "opt/tracelens")
        for name in ("proc", "home"):
            (folder / name).mkdir(exist_ok=True)
        shutil.chown(self.home, NOBODY)

    def add(self, source, *flags, compiler=None):
        program = compile_program(source, *flags, compiler=compiler or self.compiler)
        shutil.copy(program, self.home)
        return f"./{program.name}"

    def run(self, *command):
        """With no /dev, no /tmp and an empty environment."""
        enter = ["env", "-i", shutil.which("unshare"), f"--root={self.folder}", "--wd=/home",
                 f"--setuid={NOBODY}", f"--setgid={NOBODY}"]
        return output_of(*unshare("--mount", "--net"), "sh", "-ec",
                         f"mount --rbind /proc proc; exec {shlex.join([*enter, *command])}", cwd=self.folder)

    def trace(self, *command):
        """Gives the program's output, and the release's own report."""
        stdout = self.run(COMMAND, "run", "-o", "p.json", "--", *command)
        return stdout, json.loads(self.run(COMMAND, "report", "p.json", "--json", "--top", "0"))


@pytest.mark.parametrize("system", [*DEBIAN, "glibc-2.17", "musl"])
def test_a_verdict_and_a_page(tmp_path, system):
    root = Root(tmp_path / "root", system)
    for flags in ([], ["-DTHREAD"]):
        _, figures = root.trace(root.add(KNOWN_LEAK, *flags))
        check_known_leak(figures)
    root.run(COMMAND, "view", "p.json", "-o", "page.html")
    assert {"lose", "keep"} <= set(strings_in_page(root.home / "page.html"))
    assert (root.home / "page.html").stat().st_uid == NOBODY

    _, figures = root.trace(root.add(PROGRAMS / "family.c"))
    assert heap(process_with(sound(figures), "after_exec"), "after_exec") == blocks(100, 40, kept=1)


@pytest.mark.parametrize("system", DEBIAN)
def test_the_systems_own_programs_with_the_library_alone(tmp_path, system):
    root = Root(tmp_path / "root", system)
    query = "with recursive t(n) as (select 1 union all select n + 1 from t where n < 1000) select count(hex(n)) from t"
    script = f"LD_PRELOAD=/opt/tracelens/lib/libtrace.so TRACELENS_OUTPUT=p.json /usr/bin/sqlite3 :memory: '{query}'"
    assert root.run("/bin/dash", "-c", script) == "1000\n"
    (process,) = sound(report(root.home / "p.json"))["processes"]
    assert heap(process, "__libc_start_main").count > 1000
    assert process["totals"]["leaked_bytes"] == 0


@pytest.mark.parametrize("system", ["musl", "bullseye"])
def test_a_static_program_hands_on_the_library_for_the_systems_libc(tmp_path, system):
    root = Root(tmp_path / "root", system)
    starter = root.add(PROGRAMS / "starter.c", "-static", compiler=["cc"])
    _, figures = root.trace(starter, root.add(KNOWN_LEAK))
    assert process_with(figures, "lose")["totals"]["leaked_bytes"] == 1000


@pytest.mark.parametrize("cpu", ["x86_64", "aarch64"])
def test_what_the_tarball_holds(cpu):
    with tarfile.open(tarball(cpu)) as archive:
        members = {member.name.partition("/")[2]: member for member in archive}
    assert {"bin/tracelens", "lib/libtrace.so", "lib/libtrace-musl.so", "share/man/man1/tracelens.1",
            "include/tracelens.h",
            "share/doc/tracelens/copyright", "share/doc/tracelens/licences/libdw-dev"} <= set(members)
    assert {(member.uid, member.mode & 0o066) for member in members.values()} == {(0, 0o044)}


def test_the_aarch64_tarball_under_the_emulator(tmp_path):
    command = unpack("aarch64", tmp_path / "tracelens") / "bin/tracelens"
    program = compile_program(KNOWN_LEAK, compiler=AARCH64_CC)
    output_of(*with_aarch64(), command, "run", "-o", "p.json", "--", program, cwd=tmp_path)
    output_of(*with_aarch64(), command, "view", "p.json", "-o", "page.html", cwd=tmp_path)
    assert heap(process_with(report(tmp_path / "p.json"), "lose"), "lose") == blocks(10, 100, kept=10)
    assert "lose" in strings_in_page(tmp_path / "page.html")
