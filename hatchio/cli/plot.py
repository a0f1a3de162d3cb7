"""Draw a timeline, flame graph or memory plot."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

from ..base.commands import save_figure
from . import options, tree

_LOOKS = ("kind", "rows", "color", "by", "flame", "slope")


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
    add("--by", help="for samples: a lane for each rank, process or thread")
    add("--flame", action="store_true", help="for mprof: draw calls as boxes")
    add("--slope", action="store_true", help="for mprof: add trend lines")
    tree.add_part_options(command)
    add("--dpi", type=float, default=150)


def _flame_graph(arguments: Namespace) -> Any:
    """Draw the part of the graph that --focus and its kin pick."""
    for name in options.given(arguments, _LOOKS):
        raise ValueError(f"--{name} does not apply to the flame graph of --focus and its kin")
    return tree.frame_of(options.read_selected(arguments, arguments.inputs), arguments).plot()


def _own_plot(arguments: Namespace) -> Any:
    """Draw with the result's own method."""
    result = options.read_inputs(arguments, arguments.inputs)
    options.trace_of(result, arguments)  # for its warnings
    default = {"kind": "files"} if arguments.counters else {}
    given = options.given(arguments, [*_LOOKS, *options.FILTERS])
    return options.call(result, "plot", default | given)


def run(arguments: Namespace) -> None:
    options.keep_inputs(arguments.inputs, arguments.output)
    import matplotlib

    matplotlib.use("agg")
    from ..plot.style import set_title

    is_part = options.given(arguments, tree.PART_OPTIONS)
    drawn = _flame_graph(arguments) if is_part else _own_plot(arguments)
    ax = drawn[0] if isinstance(drawn, list) else drawn
    if arguments.title is not None:
        set_title(ax, arguments.title)
    save_figure(ax.figure, arguments.output, dpi=arguments.dpi)
