"""Loses references in three ways, among garbage that is no leak."""
import gc
import os
import sys

import lossy


def lose_small():
    lossy.lose_bytes(100)


def lose_large():
    lossy.lose_bytes(5000)


def lose_container():
    lossy.lose_list(None)


def lose_own():
    lossy.lose_argument(set())


def make_garbage():
    cycle = [bytes(300)]
    cycle.append(cycle)


gc.disable()
for _ in range(1000):
    lose_small()
    lose_large()
    lose_container()
    lose_own()
    make_garbage()
if sys.argv[1:] == ["abruptly"]:
    os._exit(0)
