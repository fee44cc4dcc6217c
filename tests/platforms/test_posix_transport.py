"""The transport that macOS uses, linked into a Linux build."""
import stat
from pathlib import Path

from support.figures import eventually
from support.platforms import run_hazards, trace_with
from support.product import BUILD, execute

LIBRARY = BUILD / "posix/lib/libtrace.so"


def test_hazards(tmp_path):
    selection = "another_thread or forked_child or other_threads or spawned or errno or an_end or on_disk"
    run_hazards(tmp_path, {"TEST_LIBRARY": LIBRARY}, selection, at_least=20)


def test_the_socket_is_a_file_that_goes_with_the_collector(tmp_path):
    script = 'IFS=:; set -- $TRACELENS_SESSION; stat -c "%n %f" "/tmp/tracelens-$3"'
    result = execute([BUILD / "posix/bin/tracelens", "run", "--", "sh", "-c", script], cwd=tmp_path)
    path, mode = result.stdout.split()
    assert stat.S_ISSOCK(int(mode, 16))
    eventually(lambda: not Path(path).exists(), "the socket to be removed")


def test_the_collector_is_no_child_and_holds_no_descriptor(tmp_path):
    trace_with(LIBRARY, tmp_path, ["sh", "-c", "wait; ls /proc/$$/fd; ps --ppid $$ -o comm="])
