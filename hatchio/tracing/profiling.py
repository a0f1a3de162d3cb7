"""cProfile's file, without the calls that recording itself made."""

from __future__ import annotations

import cProfile
import functools
import marshal
import os
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from types import CodeType
from typing import Any

from .decorating import WRAPPER_PREFIX
from .sampling import PICKLED, pickled_file

Function = tuple[str, int, str]  # file, line, name
Edge = tuple[int, int, float, float]  # calls, primitive calls, own time, inclusive time
Entry = tuple[int, int, float, float, dict[Function, Edge]]  # as an edge, with the counts swapped

_FOLDER = os.path.dirname(__file__)


class Profiler(cProfile.Profile):
    """The run's own, which `new_profiler` leaves as it is."""

    enable = cProfile.Profile.enable

    def __call__(self, *event: object) -> None:
        """Go on after ``sys.setprofile(sys.getprofile())``, which on Python 3.11 leads here."""
        self.disable()
        self.enable()

    def seconds_added(self) -> float:
        """An estimate of the time that profiling has cost, from the number of calls."""
        of_python, of_c = _costs_of_a_call()
        entries = self.getstats()
        return sum(e.callcount * (of_c if isinstance(e.code, str) else of_python) for e in entries)

    def encode(self, shown: Mapping[str, str]) -> bytes:
        """The content of the pstats file. `shown` has the names to give to some source files."""
        return marshal.dumps(_without_own_calls(_by_function(self.getstats(), shown)))


def _call_python(count: int) -> None:
    def callee(value: int) -> int:
        return value + 1

    for number in range(count):
        callee(number)


def _call_c(count: int) -> None:
    for _ in range(count):
        len("")
        "".isdigit()


def _cost_of_round(loop: Callable[[int], None]) -> float:
    count = 500

    def seconds() -> float:
        began = time.thread_time()
        loop(count)
        return time.thread_time() - began

    plain = min(seconds() for _ in range(4))
    with Profiler():
        profiled = min(seconds() for _ in range(4))
    return max(profiled - plain, 0.0) / count


@functools.cache
def _costs_of_a_call() -> tuple[float, float]:
    """The seconds that cProfile adds to a call of Python code, and to one of C."""
    return _cost_of_round(_call_python), _cost_of_round(_call_c) / 2


def new_profiler(give_way: Callable[[], None]) -> Profiler:
    """Only one can run, so `give_way` is called before the program enables another.

    That would otherwise raise an error in the program, or cut ours short without a word.
    """
    _costs_of_a_call()  # while no profiler runs; it raises ValueError if another tool's does

    def enable(programs: Any, *arguments: Any, **options: Any) -> None:
        give_way()
        Profiler.enable(programs, *arguments, **options)

    setattr(cProfile.Profile, "enable", enable)  # noqa: B010
    return Profiler()


def _by_function(entries: list[Any], shown: Mapping[str, str]) -> dict[Function, Entry]:
    """Add up code objects of one file, line and name, of which cProfile would keep only one."""

    def function(code: CodeType | str) -> Function:
        if isinstance(code, str):
            return "~", 0, code
        file = code.co_filename
        if file == PICKLED:
            file = shown.get(pickled_file(code), file)
        return shown.get(file, file), code.co_firstlineno, code.co_name

    def add(edges: dict[Function, Edge], key: Function, entry: Any) -> None:
        calls, primitive, own, inclusive = edges.get(key, (0, 0, 0.0, 0.0))
        edges[key] = (
            calls + entry.callcount,
            primitive + entry.callcount - entry.reccallcount,
            own + entry.inlinetime,
            inclusive + entry.totaltime,
        )

    totals: dict[Function, Edge] = {}
    callers: dict[Function, dict[Function, Edge]] = defaultdict(dict)
    for entry in entries:
        add(totals, function(entry.code), entry)
        for call in entry.calls or ():
            add(callers[function(call.code)], function(entry.code), call)
    return {
        key: (primitive, calls, own, inclusive, callers[key])
        for key, (calls, primitive, own, inclusive) in totals.items()
    }


def _is_own(function: Function) -> bool:
    """The wrappers that are named for their region stay: the program's calls pass through them."""
    file, _, name = function
    if file == "~":
        return "_lsprof.Profiler" in name
    return os.path.dirname(file) == _FOLDER and not name.startswith(WRAPPER_PREFIX)


def _less(entry: Entry, caller: Function) -> Entry:
    """The entry without the calls that `caller` made."""
    primitive, calls, own, inclusive, callers = entry
    its_calls, its_primitive, its_own, its_inclusive = callers.pop(caller)
    own = max(own - its_own, 0.0)
    inclusive = max(inclusive - its_inclusive, own)
    return max(primitive - its_primitive, 0), calls - its_calls, own, inclusive, callers


def _without_own_calls(stats: dict[Function, Entry]) -> dict[Function, Entry]:
    callees = defaultdict(list)
    for function, (*_, callers) in stats.items():
        for caller in callers:
            callees[caller].append(function)
    dropped = [function for function in stats if _is_own(function)]
    for function in dropped:
        del stats[function]
    while dropped:
        caller = dropped.pop()
        for callee in callees[caller]:
            if callee not in stats:
                continue
            stats[callee] = _less(stats[callee], caller)
            if stats[callee][1] <= 0:
                del stats[callee]
                dropped.append(callee)
    return stats
