"""How true the samples of ``hatchio run`` are, and what they cost, beside other profilers."""

from __future__ import annotations

import json
import os
import pstats
import runpy
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import hatchio
from hatchio import _recorder
from hatchio.base.text import percent, size
from hatchio.tracing import sampling

from .harness import agree, figure, within

TESTS = Path(__file__).parents[1] / "tests"
PROGRAM = str(TESTS / "self_timed.py")
STEPS, ROUNDS = "2500", 3
PYTHON = sys.executable
ONE_CORE = ["taskset", "-c", "0"]
Seconds = Mapping[str, float]


def _output(line: list[str], folder: str) -> Seconds:
    """What the program says of itself. py-spy's status is not zero if it misses the very end."""
    out = subprocess.run(line, cwd=folder, capture_output=True, text=True).stdout
    return json.loads(next(each for each in out.splitlines() if each.startswith("{")))


def _of_hatchio(folder: Path, column: str = "time") -> Seconds:
    frame = hatchio.read_stacks(folder).to_graphframe(threads="*").dataframe
    return frame.groupby("name")[f"{column} (inc)"].sum().to_dict()


def _of_pstats(folder: Path) -> Seconds:
    return {key[2]: entry[3] for key, entry in vars(pstats.Stats(f"{folder}/out"))["stats"].items()}


def _of_folded(folder: Path) -> Seconds:
    counts = Counter[str]()
    for line in (folder / "out").read_text().splitlines():
        stack, _, count = line.rpartition(" ")
        counts.update({frame.partition(" (")[0]: int(count) for frame in stack.split(";")})
    return counts


_PY_SPY = [str(Path(PYTHON).with_name("py-spy")), "record", "-r", "500", "--idle", "-f", "raw"]
PROFILERS: dict[str, tuple[list[str], Callable[[Path], Seconds]]] = {
    "hatchio": ([PYTHON, "-m", "hatchio", "run", "-o", "."], _of_hatchio),
    "cProfile": ([PYTHON, "-m", "cProfile", "-o", "out"], _of_pstats),
    "pyinstrument": ([PYTHON, "-m", "pyinstrument", "-r", "pstats", "-o", "out"], _of_pstats),
    "py-spy": ([*_PY_SPY, "-o", "out", "--", PYTHON], _of_folded),
}


def _misplaced(true: Seconds, found: Seconds) -> float:
    """The share of the time that went to the wrong function."""
    total = sum(found.get(name, 0) for name in true)
    if total == 0:
        return 1.0
    return (
        sum(abs(true[name] / sum(true.values()) - found.get(name, 0) / total) for name in true) / 2
    )


def accuracy() -> None:
    """Each profiler takes turns with a plain run, whose own timings are the truth."""
    cases = {
        "main thread": ([], []),
        "a worker": ([], ["0", "on-thread"]),
        "one core": (ONE_CORE, []),
    }
    for case, (prefix, more) in cases.items():
        for name, (words, read) in PROFILERS.items():
            errors, times = [], []
            for _ in range(ROUNDS if name == "hatchio" else 1):
                with tempfile.TemporaryDirectory() as folder:
                    plain = _output([*prefix, PYTHON, PROGRAM, STEPS, *more], folder)
                    profiled = _output([*prefix, *words, PROGRAM, STEPS, *more], folder)
                    errors.append(_misplaced(plain, read(Path(folder))))
                    times.append(sum(profiled.values()) / sum(plain.values()))
            error, work = statistics.median(errors), f"misplaced time, {case}: {name}"
            if name == "hatchio":
                within(f"{work}, against 4%", error, 0.04, 1, percent)
            else:
                figure(work, percent(error))
            figure("    its run time, against the plain run", f"{statistics.median(times):.2f}x")


def _ratios(work: Callable[[], Any]) -> Iterator[float]:
    def lasting(seconds: float) -> float:
        began, count = time.perf_counter(), 0
        while (spent := time.perf_counter() - began) < seconds:
            work()
            count += 1
        return spent / count

    lasting(2.0)  # the period settles
    for _ in range(100):
        lasting(0.01)
        sampled = lasting(0.05)
        _recorder.pause_sampling()
        lasting(0.005)
        plain = lasting(0.05)
        _recorder.resume_sampling()
        yield sampled / plain


def overhead() -> None:
    """Whole runs differ by more than the target, so the sampler goes on and off within one."""
    work, cores = runpy.run_path(PROGRAM)["small_calls"], os.sched_getaffinity(0)
    for threads, limit in ((1, 1.02), (64, 1.05)):
        for where, allowed in (("", cores), (", one core", {min(cores)})):
            os.sched_setaffinity(0, allowed)
            done = threading.Event()
            for _ in range(threads - 1):
                threading.Thread(target=done.wait).start()
            with tempfile.NamedTemporaryFile() as samples, tempfile.NamedTemporaryFile() as memory:
                files = {"samples": samples.name, "memory": memory.name}
                sampling.start(**files, stacks=True, interval=0, rank=0, parent=0)
                ratio = statistics.median(_ratios(work))
                _recorder.stop_sampling()
                agree(len(hatchio.read_stacks(samples.name)) > 500 * threads, "being sampled")
            done.set()
            label = f"small calls, threads: {threads}{where}: not sampled"
            within(label, ratio, 1.0, limit, "{:.3f}".format)


_STEPS_OF_20_MS = """
import random, time
kept, block = [], b"x" * (1 << 20)
def paced(step):
    for _ in range(8):
        end = time.perf_counter() + 0.0025
        step()
        while time.perf_counter() < end:
            pass
def take(): paced(lambda: kept.append(bytearray(block)))
def store(): paced(lambda: file.write(block))
def load(): paced(lambda: zeros.readinto(kept[0]))
def rest(): paced(lambda: None)
file, zeros = open("data", "wb", buffering=0), open("/dev/zero", "rb", buffering=0)
take()
for step in random.Random(1).sample([take, store, load, rest] * 50, 200):
    step()
"""


def attribution() -> None:
    """Each step moves or takes 8 MiB in 20 ms, and the next follows at once."""
    for where, prefix, limit in (("", [], 1), (", one core", ONE_CORE, None)):
        with tempfile.TemporaryDirectory() as name:
            (Path(name) / "steps.py").write_text(_STEPS_OF_20_MS)
            subprocess.run([*prefix, *PROFILERS["hatchio"][0], "steps.py"], cwd=name, check=True)
            for column, function, true in (
                ("growth", "take", 51 * 8),
                ("bytes written", "store", 400 << 20),
                ("bytes read", "load", 400 << 20),
            ):
                missed = abs(1 - _of_hatchio(Path(name), column)[function] / true)
                within(f"misplaced {column}{where}, against 10%", missed, 0.1, limit, percent)


_NEW_CODE = """
import sys, time
end, number = time.time() + 40, 0
while time.time() < end:
    number += 1
    exec(f"def f{number}():\\n for _ in range(9000): pass\\nf{number}()", {})
"""


def long_runs() -> None:
    """A day's size is that of a tick, times the ticks that the rule for the period gives a day."""
    ticks = sum(1 / min(max(second / 10_000, 0.001), 0.1) for second in range(86_400))
    with tempfile.TemporaryDirectory() as name:
        line = [*PROFILERS["hatchio"][0], "--interval", "0.1", PROGRAM, "15000"]
        _output(line, name)
        [samples], [memory] = Path(name).glob("*/*.samples"), Path(name).glob("*/*.dat")
        each = samples.stat().st_size / len(hatchio.read_stacks(samples))
        lines = 86_400 * memory.stat().st_size / len(hatchio.read_mprofile(memory))
        within("a day of one rank: 50 MB", ticks * each + lines, 50e6, 1, size)
    with tempfile.TemporaryDirectory() as name:
        line = [*PROFILERS["hatchio"][0], "--interval", "0.001", "-c", _NEW_CODE]
        subprocess.run(line, cwd=name, check=True)
        curve = hatchio.read_run(name).memory.to_pandas()["mem"]
        halves = curve[len(curve) // 2 :].max() * 2**20, curve[: len(curve) // 2].max() * 2**20
        within("memory under ever new code, second half: first", *halves, 1.05, size)
