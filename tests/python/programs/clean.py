"""Loses nothing, but ends with garbage, caches and threads that are still running."""
import collections
import dataclasses
import decimal
import enum
import functools
import gc
import json
import os
import queue
import re
import sys
import threading
import time


@dataclasses.dataclass
class Order:
    number: int
    lines: list


@functools.lru_cache(maxsize=None)
def price(number):
    return decimal.Decimal(number) / 7


def wait_for_ever(jobs, started):
    held = [Order(number, [str(number)]) for number in range(100)]
    started.set()
    jobs.get()
    return held


def wake_often(started):
    held = [str(number) for number in range(100)]
    started.set()
    while True:
        sorted(held, key=lambda text: time.sleep(0) or text)


def main():
    gc.disable()
    colour = enum.Enum("Colour", "red green")
    point = collections.namedtuple("Point", "x y")
    for number in range(300):
        order = Order(number, [colour.red, point(number, price(number)), bytearray(1000)])
        order.lines.append(order)
        re.match(f"a{number}", json.dumps({sys.intern(f"key{number}"): number}))
    for work in [functools.partial(wait_for_ever, queue.Queue()), wake_often]:
        started = threading.Event()
        threading.Thread(target=work, args=(started,), daemon=True).start()
        started.wait()


main()
if sys.argv[1:] == ["abruptly"]:
    os._exit(0)
