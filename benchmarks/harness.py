"""Timing against a peer in the same run, and printing the ratio beside its target."""

from __future__ import annotations

import compileall
import gc
import json
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import hatchio
from hatchio.base.text import seconds

#: The works of this process that fell short of their targets.
missed: list[str] = []


def timed(work: Callable[[], Any], budget: float = 1.0, least: int = 3) -> float:
    """The fewest seconds in as many runs as fit the budget. Freeing the result is not timed."""
    times: list[float] = []
    gc.collect()
    while len(times) < least or (sum(times) < budget and len(times) < 200):
        began = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - began)
        del result
    return min(times)


def once(work: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def _line(work: str, figures: str, target: str, met: bool | None) -> None:
    if met is False:
        missed.append(work)
    verdict = "" if met is None else "ok" if met else "MISSED"
    print(f"{work:<58} {figures:<42} {target:<14} {verdict}".rstrip(), flush=True)


def faster(work: str, ours: float, theirs: float, target: float | None = None) -> None:
    """We should be at least `target` times as fast."""
    figures = f"{seconds(ours):>8} vs {seconds(theirs):>8}  {theirs / ours:8.1f}x faster"
    _line(
        work,
        figures,
        f">= {target:g}x" if target else "",
        bool(theirs / ours >= target) if target else None,
    )


def within(
    work: str, ours: float, base: float, limit: float | None = None, form: Any = seconds
) -> None:
    """We should take at most `limit` times the base."""
    figures = f"{form(ours):>8} vs {form(base):>8}  {ours / base:8.2f}x as much"
    _line(
        work,
        figures,
        f"<= {limit:g}x" if limit else "",
        bool(ours / base <= limit) if limit else None,
    )


def figure(work: str, text: str) -> None:
    _line(work, f"{text:>8}", "", None)


def agree(condition: object, what: str) -> None:
    if not condition:
        raise SystemExit(f"hatchio and its peer disagree on {what}")


_MEASURE = """
import json, re, time, warnings
import numpy, pandas, hatchio, hatchio.formats.darshan.reader
warnings.simplefilter("ignore")
def resident(field):
    return 1024 * int(re.search(field + r":\\s+(\\d+)", open("/proc/self/status").read())[1])
{setup}
open("/proc/self/clear_refs", "w").write("5")
before, began = resident("VmRSS"), time.perf_counter()
result = {work}
print(json.dumps([time.perf_counter() - began, resident("VmHWM") - before, len(result)]))
"""


def in_fresh_process(work: str, setup: str = "") -> tuple[float, int, int]:
    """Seconds, peak bytes above the imports and set-up, and the result's length. Linux only."""
    code = _MEASURE.format(setup=setup, work=work)
    output = subprocess.run([sys.executable, "-c", code], check=True, stdout=subprocess.PIPE).stdout
    return tuple(json.loads(output))


_FIRST_READ = """
import gc, time, warnings
import numpy
warnings.simplefilter("ignore")
{setup}
gc.collect()
began = time.perf_counter()
result = {work}
print(time.perf_counter() - began)
"""


class Read(NamedTuple):
    """An expression. Its `setup` may import, and must read nothing."""

    work: str
    setup: str = "from hatchio import *"
    processes: int = 21
    with_pandas: bool = True


_PANDAS = "import pandas; pandas.DataFrame({'name': ['text']})\n"  # this ends its own imports


def first_reads(*reads: Read) -> list[float]:
    """The median seconds of each expression, run once in each of several new processes.

    They take turns in a shuffled order, so that all meet the same moods of the machine, of which
    some come at regular times. NumPy's import and the set-up are not timed, nor is that of pandas
    for a read `with_pandas`. The files are in the page cache, and the bytecode is compiled.
    """
    compileall.compile_dir(hatchio.__path__[0], quiet=1)
    rng = random.Random(1)
    turns = sorted(
        ((turn + rng.random()) / read.processes, number)
        for number, read in enumerate(reads)
        for turn in range(read.processes)
    )
    times: list[list[float]] = [[] for _ in reads]
    for _, number in turns:
        read = reads[number]
        code = _FIRST_READ.format(setup=_PANDAS * read.with_pandas + read.setup, work=read.work)
        times[number].append(float(subprocess.check_output([sys.executable, "-c", code])))
    return list(map(statistics.median, times))


def script_gains(work: str, reader: str, path: object, peer: Read, target: float) -> None:
    """From ``import hatchio`` to the columns in a process with only NumPy, and the read alone."""
    read = f"{reader}({str(path)!r}).columns"
    whole, alone, theirs = first_reads(
        Read(f"__import__('hatchio').{read}", "", with_pandas=False),
        Read(read, f"from hatchio import {reader}", with_pandas=False),
        peer,
    )
    faster(work, whole, theirs, target)
    faster("  the read alone", alone, theirs)


def against_numpy(work: str, words: list[Any], limit: float) -> None:
    """A whole Python command against one that only imports NumPy: the medians of runs in turn."""
    compileall.compile_dir(hatchio.__path__[0], quiet=1)
    commands = command(*words), command("-c", "import numpy")
    times = [[once(each)[0] for each in commands] for _ in range(31)]
    ours, floor = map(statistics.median, zip(*times))
    within(work, ours, floor, limit)


def command(*words: Any) -> Callable[[], Any]:
    """A whole Python command, start-up included."""
    line = [sys.executable, *map(str, words)]
    return lambda: subprocess.run(line, check=True, capture_output=True)
