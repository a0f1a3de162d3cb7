"""Every public member of the results and their frames, on an awkward input and on ten times that.

The members are found by looking, so a new one is measured without being listed. One that needs
arguments must have a row in CALLS.
"""

from __future__ import annotations

import functools
import inspect
import io
import operator
import pickle
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

import hatchio

from . import harness, shapes

#: Quadratic work takes 100 times as long. Linear work that leaves the CPU's cache takes about 20.
LIMIT = 25
#: Seconds at the larger size below which a ratio is noise.
NOTICED = 0.05

Call = Callable[[Any], Any]
_FOLDER = tempfile.TemporaryDirectory()
OUTPUT = f"{_FOLDER.name}/output"


@functools.cache
def _requests(regions: int) -> hatchio.IOTrace:
    return shapes.trace_of_ranks(regions // 4)()


def _drawn(subject: Any, **options: Any) -> None:
    subject.plot(**options)
    plt.savefig(io.BytesIO(), format="png")
    plt.close("all")


def _middle(frame: hatchio.GraphFrame) -> Any:
    return frame.hot_path(threshold=0)[:2][-1]


def _with_itself(name: str) -> Call:
    return lambda frame: getattr(frame, name)(frame)


CALLS: dict[str, Call] = {
    "__getitem__": lambda result: result[np.arange(len(result)) % 2 == 0],
    "__reduce_ex__": lambda subject: pickle.loads(pickle.dumps(subject)),
    "plot": _drawn,
    "tree": lambda frame: str(frame.tree()),
    "filter": lambda frame: frame.filter(np.arange(len(frame.dataframe)) % 3 > 0),
    "groupby": lambda frame: frame.groupby("name"),
    "focus": lambda frame: frame.focus(_middle(frame)),
    "callers": lambda profile: profile.callers("function1"),
    "callees": lambda profile: profile.callees("function0"),
    "align": lambda regions: regions.align(_requests(len(regions))),
    "locate": lambda regions: regions.locate(_requests(len(regions))),
    "from_pandas": lambda result: type(result).from_pandas(result.to_pandas()),
    **{
        name: _with_itself(name)
        for name in ("add", "sub", "mul", "div", "__add__", "__sub__", "__mul__", "__truediv__")
    },
}
_OF_HATCHET = ("to_literal", "to_dict", "to_json", "to_flamegraph", "to_hdf")  # its own code
_SPECIAL = ("__repr__", "_repr_html_", "__arrow_c_stream__")
_KINDS = {hatchio.IOTrace: ("heatmap", "bandwidth", "sizes")}


def _call_of(kind: type, name: str) -> Call:
    member = getattr(kind, name)
    if name in CALLS:
        return CALLS[name]
    if not callable(member):
        return operator.attrgetter(name)
    _, *parameters = inspect.signature(member).parameters.values()
    needed = [p.name for p in parameters if p.default is p.empty and p.kind is not p.VAR_KEYWORD]
    if needed not in ([], ["path"]):
        raise SystemExit(f"{kind.__name__}.{name} needs a row in CALLS")
    return operator.methodcaller(name, *(OUTPUT for _ in needed))


def _members(kind: type) -> Iterator[tuple[str, Call]]:
    for name in dir(kind):
        is_public = not name.startswith("_") and name not in _OF_HATCHET
        if is_public or name in CALLS or name in _SPECIAL:
            yield f"{kind.__name__}.{name}", _call_of(kind, name)
    for each in _KINDS.get(kind, ()):
        yield f"{kind.__name__}.plot({each})", functools.partial(_drawn, kind=each)


def _seconds(make: shapes.Read, call: Call) -> float:
    """Of the CPU. The subject is new, so it has cached nothing."""
    subject = make()
    began = time.process_time()
    call(subject)
    return time.process_time() - began


def _pair(small: shapes.Read, large: shapes.Read, call: Call) -> tuple[float, float]:
    """The first run of all pays for imports, and a ratio above the limit gets more runs."""
    before = min(_seconds(small, call) for _ in range(2))
    after = _seconds(large, call)
    if after > max(LIMIT * before, NOTICED):
        after = min(after, *(_seconds(large, call) for _ in range(2)))
    return before, after


def _frame_of(read: shapes.Read) -> shapes.Read:
    stored = pickle.dumps(read().to_graphframe())
    return functools.partial(pickle.loads, stored)


def _measure(shape: Callable[[int], shapes.Read]) -> None:
    count = shapes.SHAPES[shape]
    reads = shape(count), shape(10 * count)
    times = {"reading": _pair(lambda: reads[0], lambda: reads[1], operator.call)}
    refused = []
    for small, large in (reads, map(_frame_of, reads)):
        for name, call in _members(type(small())):
            try:
                times[name] = _pair(small, large, call)
            except ValueError:  # such as the imbalance of a frame without ranks
                refused.append(name)
    noticed = {name: pair for name, pair in times.items() if pair[1] > NOTICED}
    ranked = sorted(noticed, key=lambda name: noticed[name][0] / noticed[name][1])
    title = f"{shape.__name__.replace('_', ' ')}, {count:,} and ten times that"
    slowest = max(times, key=lambda name: times[name][1])
    harness.figure(title, f"{len(times)} members; {slowest} takes {times[slowest][1]:.2f} s")
    for place, name in enumerate(ranked):
        before, after = noticed[name]
        if place == 0 or after > LIMIT * before:
            harness.within(f"  {name}", after, before, LIMIT)
    if refused:
        harness.figure("  do not apply", ", ".join(refused))


def _group(prefix: str) -> None:
    for shape in shapes.SHAPES:
        if shape.__name__.startswith(prefix):
            _measure(shape)


def traces() -> None:
    _group("trace")


def counters() -> None:
    _group("counters")


def profiles() -> None:
    _group("profile")


def memories() -> None:
    _group("memory")


def regions() -> None:
    _group("regions")


def stacks() -> None:
    _group("stacks")


def runs() -> None:
    _group("run")
