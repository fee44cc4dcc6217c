"""Calls the extension 40 times in three workers, which are started in the way that the argument names."""
import multiprocessing
import sys
import zlib

import extension


def work(number):
    assert extension.keep_block(1000)
    return zlib.crc32(zlib.compress(bytes(number * 1000)))


if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[1]).Pool(3) as pool:
        print(sum(pool.map(work, range(40), chunksize=1)))
