"""Keeps objects of many kinds."""
import oracle


class Record:
    def __init__(self, number):
        self.name = "record %d" % number
        self.weight = number * 1.5


def numbers():
    for number in range(30_000):
        yield number + 2**40


def build():
    records = [Record(number) for number in range(20_000)]
    words = {str(number): None for number in range(30_000)}
    pairs = [(number, None, None, None, None) for number in range(30_000)]
    large = [bytes(2000 + number) for number in range(500)]
    text = ""
    for number in range(30_000):
        text += "some words"
    generators = [numbers() for _ in range(5000)]
    return records, words, pairs, large, text, generators, list(numbers())


oracle.keep(build)
