"""A program that does all that could trip a sampler, for so many seconds: restless.py SECONDS."""

import asyncio
import itertools
import os
import sys
import threading
import time
import warnings
from _thread import start_new_thread

END = time.monotonic() + float(sys.argv[1])
NUMBERS = itertools.count()


def recurse(depth):
    return sum(range(200)) if depth == 0 else recurse(depth - 1) + 1


def chain(depth):
    yield from chain(depth - 1) if depth else range(50)


async def nest(depth):
    await (nest(depth - 1) if depth else asyncio.sleep(0))


async def tasks():
    await asyncio.gather(*(nest(20) for _ in range(20)))


def make_code():
    number = next(NUMBERS)
    source = f"def made{number}():\n" + "\n" * (number % 50) + " return sum(range(3000))"
    names = {}
    exec(compile(source, f"<made {number}>", "exec"), names)
    names.pop(f"made{number}")()


def short_threads():
    threads = [threading.Thread(target=recurse, args=(300,)) for _ in range(4)]
    for thread in threads:
        thread.start()
    start_new_thread(recurse, (50,))
    for thread in threads:
        thread.join()


def fork():
    if (child := os.fork()) == 0:
        recurse(500)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0


def repeat(*works):
    while time.monotonic() < END:
        for work in works:
            work()


warnings.simplefilter("ignore", DeprecationWarning)  # for forking beside threads
sys.setrecursionlimit(50_000)
sys.setswitchinterval(1e-4)
others = [
    threading.Thread(target=repeat, args=works)
    for works in ((make_code,), (short_threads,), (lambda: asyncio.run(tasks()),))
]
for other in others:
    other.start()
repeat(lambda: recurse(20_000), lambda: list(chain(100)), make_code, fork)
for other in others:
    other.join()
print("survived")
