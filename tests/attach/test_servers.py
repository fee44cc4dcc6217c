"""Real programs, attached to while they work."""
import subprocess
import sys

from support.attaching import attached, leaked, serving
from support.figures import eventually, heap, heap_sites
from support.processes import children, started
from support.product import execute

NGINX = """
user {user}; pid {folder}/pid; worker_processes 1; daemon off; error_log stderr error;
events {{}}
http {{
  access_log off; client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
  uwsgi_temp_path {folder}; scgi_temp_path {folder};
  server {{ listen unix:{folder}/socket; return 200 "hello\\n"; }}
}}
"""

PYTHON = """
import sys, threading, time
kept = []
threading.Thread(target=lambda: [time.sleep(0.01) for _ in iter(int, 1)], daemon=True).start()
print("ready", flush=True)
for line in sys.stdin:
    kept += [bytearray(10_000) for _ in range(100)]
    print("done", flush=True)
"""


def test_redis_under_load(tmp_path):
    socket = "redis.socket"
    server = ["redis-server", "--port", "0", "--unixsocket", socket, "--save", ""]
    load = ["redis-benchmark", "-s", socket, "-l", "-q", "-c", "2", "-t", "set,get,lpush,lpop",
            "-r", "1000", "-n", "500"]

    def ask(*words):
        return execute(["redis-cli", "-s", socket, *words], cwd=tmp_path).stdout.strip()

    with started(server, cwd=tmp_path, stdout=subprocess.DEVNULL) as redis:
        eventually(lambda: ask("ping") == "PONG", "redis")
        with started(load, cwd=tmp_path, stdout=subprocess.DEVNULL) as benchmark:
            with attached(redis.pid, tmp_path / "profile.json", "--leaks") as attach:
                assert ask("setrange", "large", "3000000", "x") == "3000001"
                assert "started" in ask("bgsave")
                eventually(lambda: "rdb_bgsave_in_progress:0" in ask("info", "persistence"), "the save")
            assert benchmark.poll() is None
        assert ask("strlen", "large") == "3000001"
    first, saver = attach.figures["processes"]
    assert heap(first, "setrangeCommand").unfreed_bytes > 3_000_000
    assert leaked(first) == {} == leaked(saver) and first["totals"]["unmatched_frees"] == 0
    assert heap_sites(saver, "rdbSave")


def test_a_worker_of_nginx(tmp_path_factory):
    folder = tmp_path_factory.mktemp("n")
    (folder / "config").write_text(NGINX.format(user="nobody nogroup", folder=folder))

    def get():
        return execute(["curl", "--silent", "--unix-socket", "socket", "http://localhost/"], cwd=folder).stdout

    with started(["/usr/sbin/nginx", "-e", "stderr", "-c", folder / "config"], stderr=subprocess.DEVNULL) as nginx:
        try:
            eventually(get, "nginx")
            (worker,) = children(nginx.pid)
            with attached(worker, folder / "profile.json", "--leaks") as attach:
                assert [get() for _ in range(5)] == ["hello\n"] * 5
            assert get() == "hello\n" and children(nginx.pid) == [worker]
        finally:
            nginx.terminate()
            assert nginx.wait(30) == 0
    (process,) = attach.figures["processes"]
    assert heap(process, "ngx_event_accept").count >= 5 and leaked(process) == {}
    assert process["command"] == ["nginx", "worker", "process"]


def test_python(tmp_path):
    with serving([sys.executable, "-c", PYTHON]) as python:
        python.tell("")
        with attached(python.pid, tmp_path / "profile.json", "--leaks") as attach:
            python.tell("")
            python.tell("")
        python.stdin.close()
        assert python.wait() == 0
    (process,) = attach.figures["processes"]
    assert 2_000_000 <= process["totals"]["unfreed_bytes"] < 2_100_000 and leaked(process) == {}
