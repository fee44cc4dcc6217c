"""Leaves multiprocessing's resource tracker, and perhaps its fork server, to end after the program."""
import multiprocessing
import sys

if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
        print(sum(pool.map(abs, range(10))))
