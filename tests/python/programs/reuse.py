"""Keeps objects that take the place of a temporary."""
import oracle


def once():
    yield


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
    generators = []
    for _ in range(2000):
        temporary = list(once())
        generators.append(once())
    return kept, generators, temporary


oracle.keep(build)
