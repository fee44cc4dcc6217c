"""Keeps arrays and tables of different sizes."""
import numpy
import pandas


def build():
    noise = numpy.random.default_rng(1).random((2000, 1000))
    doubled = numpy.concatenate([noise, noise])
    frame = pandas.DataFrame({"key": numpy.arange(200_000) % 1000, "value": numpy.arange(200_000.0)})
    names = frame["key"].map("customer {}".format)
    merged = frame.merge(frame.groupby("key").sum(), on="key")
    return noise, doubled, frame, names, merged, numpy.ones(8_000_000)


build()
