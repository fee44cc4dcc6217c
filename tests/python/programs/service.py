"""Runs each line that it reads, while another thread keeps busy."""
import ctypes
import sys
import threading

import lossy

cache = [[] for _ in range(1000)]


def fill_cache():
    for each in cache:
        each.append({"text": bytes(99), "large": bytes(999)})


def lose():
    for _ in range(1000):
        lossy.lose_argument(set())


def make_garbage():
    for _ in range(100):
        cycle = [bytes(300)]
        cycle.append(cycle)


def name_allocator():
    ctypes.pythonapi._PyMem_GetCurrentAllocatorName.restype = ctypes.c_char_p
    print(ctypes.pythonapi._PyMem_GetCurrentAllocatorName())


def keep_busy():
    never = threading.Event()
    while not never.wait(0.001):
        sorted(map(str, range(100)))


threading.Thread(target=keep_busy, daemon=True).start()
print("ready", flush=True)
for line in sys.stdin:
    exec(line)
    print("done", flush=True)
