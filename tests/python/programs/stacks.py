"""Allocates blocks whose sizes, in thousands, tell where they are from."""
import asyncio
import multiprocessing
import sys
import threading

import lossy


class Shop:
    class Cart:
        @staticmethod
        def fill():
            def inner():
                return bytearray(101_000)
            return inner()


def called_back():
    lossy.keep_block(102_000)


def größe():
    yield 1
    yield bytearray(103_000)


async def serve():
    await asyncio.sleep(0)
    return bytearray(104_000)


def in_thread():
    lossy.keep_block(105_000)


def in_child():
    return len(bytearray(106_000))


def main():
    Shop.Cart.fill()
    lossy.call_back(lambda: lossy.call_back(called_back))
    list(größe())
    asyncio.run(serve())
    thread = threading.Thread(target=in_thread)
    thread.start()
    thread.join()
    for method in sys.argv[1:]:
        child = multiprocessing.get_context(method).Process(target=in_child)
        child.start()
        child.join()
    # Each code object is freed before the next is made, at the same address.
    for number in range(20):
        exec(compile("\n" * number + f"bytearray({200_000 + 1000 * number})", f"made{number:02}.py", "exec"))


if __name__ == "__main__":
    main()
