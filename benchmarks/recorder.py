"""What recording costs the program."""

from __future__ import annotations

import contextlib
import functools
import io
import tempfile
import timeit
from collections.abc import Callable
from typing import Any

import hatchio
from hatchio import tracing

from . import inputs
from .harness import agree, faster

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
