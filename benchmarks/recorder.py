"""What recording costs the program."""

from __future__ import annotations

import asyncio
import compileall
import contextlib
import functools
import io
import pstats
import tempfile
import timeit
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any

import hatchio
from hatchio import tracing

from . import inputs
from .harness import agree, command, faster, once, timed, within

CALLS, ROUNDS = 200_000, 9


def _nothing() -> None:
    pass


def _added(statement: str, **names: Any) -> float:
    """Seconds that a statement takes beyond a plain call, at best of some rounds."""
    names["plain"] = _nothing
    runs = (
        min(timeit.repeat(each, globals=names, number=CALLS, repeat=ROUNDS))
        for each in (statement, "plain()")
    )
    return (next(runs) - next(runs)) / CALLS


def _disabled_mpiprof() -> tuple[Callable[..., Any], Any] | None:
    path = inputs.SHARED / "reference" / "mpiprof.txt"
    if not path.exists():
        print("(mpiprof is absent, so it is not compared)")
        return None
    names: dict[str, Any] = {}
    exec(path.read_text(), names)
    return names["traceit"]("f")(_nothing), names["traced_region"]


def overhead() -> None:
    import viztracer

    decorated = tracing.region(_nothing)
    ours = {
        "decorator": functools.partial(_added, "f()", f=decorated),
        "with": functools.partial(_added, "with region('r'): plain()", region=tracing.region),
    }
    if original := _disabled_mpiprof():
        faster(
            "a decorator, off: mpiprof disabled",
            ours["decorator"](),
            _added("f()", f=original[0]),
            2,
        )
        faster(
            "a with block, off: mpiprof disabled",
            ours["with"](),
            _added("with region('r'): plain()", region=original[1]),
            2,
        )
    with contextlib.redirect_stdout(io.StringIO()):
        tracer = viztracer.VizTracer(log_sparse=True, tracer_entries=CALLS * ROUNDS + 10, verbose=0)
        peer = _added("f()", f=viztracer.log_sparse(_nothing))
        agree(tracer.parse() == CALLS * ROUNDS, "the calls that VizTracer recorded")
        del tracer
    for name, measure in ours.items():
        with tempfile.TemporaryDirectory() as folder:
            tracing.start(folder)
            added = measure()
            tracing.stop()
            agree(len(hatchio.read_regions(folder)) == CALLS * ROUNDS, "the calls recorded")
        faster(f"a {name}, tracing: VizTracer's log_sparse", added, peer, 2.5)


def blocks() -> None:
    """The three take turns, as machines drift. Each timing holds several writes of the buffer."""
    names = {"plain": _nothing, "f": tracing.region(_nothing), "region": tracing.region}
    statements = ("plain()", "f()", "with region('r'): plain()")
    timers = [timeit.Timer(each, globals=names) for each in statements]
    calls, rounds = 32_768, 60
    with tempfile.TemporaryDirectory() as folder:
        tracing.start(folder)
        times = [[timer.timeit(calls) / calls for timer in timers] for _ in range(rounds)]
        tracing.stop()
        agree(len(hatchio.read_regions(folder)) == 2 * calls * rounds, "the calls recorded")
    plain, decorator, block = map(min, zip(*times))
    within("a with block, tracing: the decorator", block - plain, decorator - plain, 2.5)


def tasks() -> None:
    """The loop itself grows faster than the number of tasks, so it is the peer."""

    async def items() -> AsyncIterator[int]:
        await asyncio.sleep(0)
        yield 1

    async def consume(source: Any) -> int:
        return sum([item async for item in source()])

    async def gather(source: Any, count: int) -> None:
        agree(sum(await asyncio.gather(*map(consume, [source] * count))) == count, "the items")

    def cost(source: Any, count: int) -> float:
        return timed(lambda: asyncio.run(gather(source, count)))

    for count in (5_000, 50_000):
        work = f"an async generator in {count:,} tasks, off: undecorated"
        within(work, cost(tracing.region(items), count), cost(items, count), 3)


def _in_turns(lines: list[list[str]], rounds: int) -> list[float]:
    """The fewest seconds of each Python command. They take turns, as machines drift."""
    compileall.compile_dir(Path(hatchio.__file__).parent, quiet=1)  # as pip does
    runs = [command(*line) for line in lines]
    times = [[once(run)[0] for run in runs] for _ in range(rounds)]
    return [min(each) for each in zip(*times)]


def importing() -> None:
    check = "import sys, hatchio.tracing; assert 'numpy' not in sys.modules"
    ours, bare = _in_turns([["-c", check], ["-c", "pass"]], rounds=30)
    within("import hatchio.tracing, beyond bare Python: 20 ms", ours - bare, 0.020, 1)


_PROGRAM = """
def collatz(number):
    steps = 0
    while number > 1:
        number = 3 * number + 1 if number % 2 else number // 2
        steps += 1
    return steps

print(max(map(collatz, range({count}))))
"""


def _calls(path: Path) -> int:
    functions = vars(pstats.Stats(str(path)))["stats"]
    return next(entry[0] for (_, _, name), entry in functions.items() if name == "collatz")


def running() -> None:
    """The start costs the same for any program, so it is shown alone too."""
    for label, count, rounds, limit in (("no work", 1, 15, None), ("computing", 300_000, 4, 1.03)):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            script, profile = folder / "program.py", folder / "peer.pstats"
            script.write_text(_PROGRAM.format(count=count))
            lines = [
                ["-m", "hatchio", "run", "--cprofile", "-o", name, str(script)],
                ["-m", "cProfile", "-o", str(profile), str(script)],
            ]
            ours, peer = _in_turns(lines, rounds)
            agree(
                _calls(folder / "hatchio-run-1/rank0.pstats") == _calls(profile) == count,
                "the calls",
            )
        within(f"hatchio run --cprofile, {label}: python -m cProfile", ours, peer, limit)
