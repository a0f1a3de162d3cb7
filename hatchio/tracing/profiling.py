"""cProfile's file, without the calls that recording itself made."""

from __future__ import annotations

import cProfile
import marshal
import os
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from .decorating import WRAPPER_PREFIX

Function = tuple[str, int, str]  # file, line, name
Edge = tuple[int, int, float, float]  # calls, primitive calls, own time, inclusive time
Entry = tuple[int, int, float, float, dict[Function, Edge]]  # as an edge, with the counts swapped

_FOLDER = os.path.dirname(__file__)


class Profiler(cProfile.Profile):
    """The run's own, which `new_profiler` leaves as it is."""

    enable = cProfile.Profile.enable


def new_profiler(give_way: Callable[[], None]) -> Profiler:
    """Only one can run, so `give_way` is called before the program enables another.

    That would otherwise raise an error in the program, or cut ours short without a word.
    """

    def enable(programs: Any, *arguments: Any, **options: Any) -> None:
        give_way()
        Profiler.enable(programs, *arguments, **options)

    setattr(cProfile.Profile, "enable", enable)  # noqa: B010
    return Profiler()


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


def finish(profiler: cProfile.Profile) -> bytes:
    """Stop profiling, and return the content of the pstats file."""
    profiler.create_stats()
    return marshal.dumps(_without_own_calls(vars(profiler)["stats"]))
