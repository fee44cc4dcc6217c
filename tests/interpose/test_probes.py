"""The system calls with which a walk tests memory are not made for each event."""
import pytest

from support.figures import heap, only_process, stacks
from support.product import TRACELENS, Traced, execute
from support.zoo import program


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", [["-O0"], ["-O2"], ["-O2", "-fstack-clash-protection"]], ids="".join)
def test_large_frames_with_frame_pointers_on_a_fiber(tmp_path, compiler, flags):
    built = program("far_callers.c", "-fno-omit-frame-pointer", *flags, compiler=[compiler])
    watch = ["strace", "-f", "-e", "trace=rt_sigprocmask", "-o", "calls"]
    result = execute([*watch, TRACELENS, "run", "-o", "p.json", "--", built, "large"], cwd=tmp_path)
    process = only_process(Traced(result, tmp_path / "p.json"))
    assert stacks(process, "allocate", 4) == {("allocate", "with_page", "with_pages", "with_many_pages")}
    assert 0 < (tmp_path / "calls").read_text().count("EINVAL") < heap(process, "allocate").count / 10
