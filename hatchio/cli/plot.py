"""Draw a timeline, flame graph or memory plot."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ..base.commands import save_figure
from . import options

_ALLOWED = {
    "IOTrace": ("kind", "rows", "color", *options.FILTERS),
    "CallProfile": (),
    "MemoryProfile": ("flame", "slope", "time"),
    "RegionTrace": ("ranks", "time"),
}


def add_arguments(command: ArgumentParser) -> None:
    options.add_inputs(command)
    options.add_output(command, "a .png, .svg or .pdf")
    add = command.add_argument
    add(
        "--kind",
        help="for I/O: timeline, phases, offsets, spatial, bandwidth, heatmap, osts or sizes",
    )
    add("--rows", help="for I/O: rank, file or host")
    add("--color", help="for I/O: op, module, file, rank or size")
    add("--flame", action="store_const", const=True, help="for mprof: draw calls as boxes")
    add("--slope", action="store_const", const=True, help="for mprof: add trend lines")
    add("--dpi", type=float, default=150)


def run(arguments: Namespace) -> None:
    options.keep_inputs(arguments.inputs, arguments.output)
    result = options.read(arguments, arguments.inputs)
    given = options.given(arguments, [name for names in _ALLOWED.values() for name in names])
    options.refuse_others(result, given, _ALLOWED[type(result).__name__])
    import matplotlib

    matplotlib.use("agg")
    save_figure(result.plot(**given).figure, arguments.output, dpi=arguments.dpi)
