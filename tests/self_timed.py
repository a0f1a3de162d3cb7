"""A program that picks among eight kinds of work, and prints the seconds that it spent in each.

Usage: self_timed.py STEPS [WAITING_THREADS [on-thread]]. A step takes about 2 ms.
"""

import json
import os
import random
import sys
import threading
import time
import zlib

os.environ["OPENBLAS_NUM_THREADS"] = "1"
import numpy as np

NOISE = random.Random(1).randbytes(70_000)
NUMBERS = [random.Random(2).random() * n % 1 for n in range(14_000)]
BIG = 7**45_000
ARRAY = np.arange(10_000.0)


def loop():
    total = 0
    for number in range(45_000):
        total += number


def _add(a, b):
    return a + b


def small_calls():
    total = 0
    for number in range(25_000):
        total = _add(total, number)


def c_without_gil():
    zlib.compress(NOISE)


def c_with_gil():
    sorted(NUMBERS)


def big_integers():
    return BIG * BIG


def numpy_operators():
    for _ in range(150):
        ARRAY * ARRAY + ARRAY


def sleep():
    time.sleep(0.002)


def tiny_writes():
    with open(os.devnull, "wb", buffering=0) as file:
        for _ in range(3_000):
            file.write(b"x")


KINDS = (
    loop,
    small_calls,
    c_without_gil,
    c_with_gil,
    big_integers,
    numpy_operators,
    sleep,
    tiny_writes,
)


def work(steps):
    spent = {kind.__name__: 0.0 for kind in KINDS}
    for kind in random.Random(3).choices(KINDS, k=steps):
        began = time.perf_counter()
        kind()
        spent[kind.__name__] += time.perf_counter() - began
    print(json.dumps(spent), flush=True)


def main(steps, waiting=0, where=""):
    done = threading.Event()
    for _ in range(int(waiting)):
        threading.Thread(target=done.wait).start()
    if where:
        worker = threading.Thread(target=work, args=(int(steps),))
        worker.start()
        worker.join()
    else:
        work(int(steps))
    done.set()


if __name__ == "__main__":
    main(*sys.argv[1:])
