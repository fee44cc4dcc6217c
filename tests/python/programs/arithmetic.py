"""Lines whose numbers are all temporary for a long time, and are then kept: every one, or one in twenty."""
import oracle


def halve(number):
    return number * 0.5


def third(number):
    return number / 3


def build():
    total = 0.0
    for _ in range(100_000):
        total += halve(total) - third(total)
    kept = [None] * 200_000
    for at in range(100_000):
        total += 1.5
        kept[at] = halve(total)
    for at in range(1_000_000):
        total += 1.5
        kept[100_000 + at // 20] = third(total)
    return kept


oracle.keep(build)
