"""Draw a timeline, flame graph or memory plot."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

import hatchio

from ..base.commands import save_figure
from ..base.errors import warn
from . import options, tree

_OF_IO = ("kind", "rows", "color", *options.FILTERS)
_ALLOWED = {
    "IOTrace": _OF_IO,
    "DarshanLog": (*_OF_IO, "counters"),
    "CallProfile": ("ranks",),
    "MemoryProfile": ("flame", "slope", "ranks", "time"),
    "RegionTrace": ("ranks", "time"),
    "Run": ("ranks", "time"),
}


def add_arguments(command: ArgumentParser) -> None:
    options.add_inputs(command)
    options.add_output(command, "a .png, .svg or .pdf")
    add = command.add_argument
    add("--title", help="text above the picture")
    add(
        "--kind",
        help="for I/O: timeline, phases, offsets, spatial, bandwidth, heatmap, osts or sizes; "
        "for a Darshan log also files, cost or operations",
    )
    add("--rows", help="for I/O: rank, file or host")
    add("--color", help="for I/O: op, module, file, rank or size")
    add("--flame", action="store_const", const=True, help="for mprof: draw calls as boxes")
    add("--slope", action="store_const", const=True, help="for mprof: add trend lines")
    tree.add_part_options(command)
    add("--dpi", type=float, default=150)


def _trace_or_counters(log: hatchio.DarshanLog, wants_counters: bool) -> Any:
    from ..table.result import model_of

    return log.trace if model_of(log).has_trace and not wants_counters else log


def _flame_graph(result: Any, arguments: Namespace, given: dict[str, Any]) -> Any:
    """Of the part that --focus and its kin pick."""
    for name in given.keys() - {*options.FILTERS, "counters"}:
        raise ValueError(f"--{name} does not apply to the flame graph of --focus and its kin")
    if isinstance(result, hatchio.DarshanLog):
        result = _trace_or_counters(result, "counters" in given)
    selected = options.select(result, options.given(arguments, options.FILTERS))
    return tree.frame_of(selected, arguments).plot()


def _draw(result: Any, given: dict[str, Any]) -> Any:
    options.refuse_others(result, given, _ALLOWED[type(result).__name__])
    if isinstance(result, hatchio.DarshanLog):
        from ..formats.counters.analysis.traced import notes_of_trace
        from ..table.result import model_of

        if given.pop("counters", False):
            given.setdefault("kind", "files")
        else:
            warn(notes_of_trace(model_of(result)))
    return result.plot(**given)


def run(arguments: Namespace) -> None:
    options.keep_inputs(arguments.inputs, arguments.output)
    result = options.read_whole(arguments, arguments.inputs)
    given = options.given(arguments, [name for names in _ALLOWED.values() for name in names])
    import matplotlib

    matplotlib.use("agg")
    from ..plot.style import set_title

    if arguments.focus is not None or arguments.callers or arguments.no_imports or arguments.of:
        drawn = _flame_graph(result, arguments, given)
    else:
        drawn = _draw(result, given)
    ax = drawn[0] if isinstance(drawn, list) else drawn
    if arguments.title is not None:
        set_title(ax, arguments.title)
    save_figure(ax.figure, arguments.output, dpi=arguments.dpi)
