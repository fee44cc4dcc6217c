"""Keeps objects that take the place of a temporary. With an argument, prints what tracemalloc finds on each line."""
import json
import os
import sys
import tracemalloc


def build():
    kept = [None] * 100_000
    for at in range(0, len(kept), 5):
        temporary = at * 0.5
        temporary = None
        kept[at] = at * 1.5
        temporary = (at, None, None)
        temporary = None
        kept[at + 1] = (None, kept, None)
        temporary = []
        temporary = None
        kept[at + 2] = []
        temporary = {}
        temporary = None
        kept[at + 3] = {}
        temporary = at + 1000
        temporary = None
        kept[at + 4] = at + 2000
    return kept, temporary


if sys.argv[1:]:
    tracemalloc.start()
kept = build()
if sys.argv[1:]:
    found = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, __file__)]).statistics("lineno")
    print(json.dumps({each.traceback[0].lineno: each.size for each in found}), flush=True)
os._exit(0)
