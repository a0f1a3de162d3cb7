"""Print a summary."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

import hatchio

from ..base.errors import warn
from ..base.text import printable
from . import options


def add_arguments(command: ArgumentParser) -> None:
    options.add_inputs(command)
    add = command.add_argument
    add("--findings", action="store_const", const=True, help="for I/O: add what costs the job time")
    add("--func", metavar="NAME", help="for mprof: the peak within one function")


def _print(result: Any) -> None:
    result.warnings = []  # they are on stderr already
    print(result)


def _trace_of(log: hatchio.DarshanLog) -> hatchio.IOTrace | None:
    """With a warning only of what the log has not warned of."""
    from ..formats.counters.analysis.traced import notes_of_trace
    from ..table.result import model_of

    if not model_of(log).has_trace:
        return None
    warn(notes_of_trace(model_of(log)))
    with options.unwarned():
        return log.trace


def _show_log(log: hatchio.DarshanLog, filters: dict[str, Any], counters_only: bool) -> Any:
    """Print the counters and the trace, and return what the findings are to be of."""
    trace = None if counters_only else _trace_of(log)
    if trace is not None and filters.keys() & {"op", "time"}:  # the counters cannot be cut so
        _print(selected := options.select(trace, filters))
        return selected
    _print(log := options.select(log, filters))
    if trace is not None:
        with options.unwarned():
            trace = log.trace
        print()
        _print_requests(trace)
    return log


def _print_requests(trace: hatchio.IOTrace) -> None:
    """The trace's summary, without the job that the counters' has."""
    from ..formats.darshan.summary import summarize
    from ..table.result import model_of

    summary = summarize(model_of(trace).filtered())
    for name in ("logs", "job", "command", "started"):
        summary.facts.pop(name, None)
    print(summary.text())


def _show_peak(memory: hatchio.MemoryProfile, function: str) -> None:
    from ..table.result import model_of

    peak, sampled = model_of(memory).function_peak(function)
    remark = "" if sampled else " (at entry or exit: no sample fell in its calls)"
    print(f"{printable(function)}\t{peak:.3f} MiB{remark}")


def _allowed(result: Any) -> tuple[str, ...]:
    if isinstance(result, hatchio.DarshanLog):
        return "findings", "counters"
    if isinstance(result, hatchio.IOTrace) or getattr(result, "io", None) is not None:
        return ("findings",)
    return ("func",) if isinstance(result, hatchio.MemoryProfile) else ()


def run(arguments: Namespace) -> None:
    result = options.read_whole(arguments, arguments.inputs)
    asked = options.given(arguments, ("findings", "func", "counters"))
    options.refuse_others(result, asked, _allowed(result))
    filters = options.given(arguments, options.FILTERS)
    if isinstance(result, hatchio.DarshanLog):
        result = _show_log(result, filters, "counters" in asked)
    elif "func" in asked:
        _show_peak(options.select(result, filters), arguments.func)
    else:
        _print(result := options.select(result, filters))
    if "findings" in asked:
        print(f"\n{getattr(result, 'io', result).findings()!r}")
