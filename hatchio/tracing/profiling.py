"""cProfile's file, without the calls that recording itself made."""

from __future__ import annotations

import cProfile
import marshal
import os
from collections import defaultdict

Function = tuple[str, int, str]  # file, line, name
Edge = tuple[int, int, float, float]  # calls, primitive calls, own time, inclusive time
Entry = tuple[int, int, float, float, dict[Function, Edge]]  # as an edge, with the counts swapped

# The wrappers of `decorating` and `communicators` stay: the program's calls pass through them.
_OWN_FILES = {
    os.path.join(os.path.dirname(__file__), f"{name}.py")
    for name in ("endings", "launchers", "profiling", "program", "session", "whole", "workers")
}


def _is_own(function: Function) -> bool:
    file, _, name = function
    return file in _OWN_FILES or (file == "~" and "_lsprof.Profiler" in name)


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
