"""The command of the dxt_analyzer drop-in."""

from __future__ import annotations

import argparse
import difflib
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..base.commands import run, save_figure
from ..base.text import escape_surrogates
from ..formats.darshan.reader import read_dxt
from ..formats.darshan.result import IOTrace


def _parser(name: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        name, description="Plot the reads or writes of each rank: MPI-IO in blue, POSIX in red."
    )
    add = parser.add_argument
    add("-i", "--input", required=True, help="a Darshan log, or darshan-dxt-parser's text")
    add("-o", "--save", default="dxt_plot.pdf", help="the picture to write (default: %(default)s)")
    add("--show", action="store_true", help="open a window, and save nothing")
    add("--read", action="store_true", help="plot the reads, and not the writes")
    add("--filemode", action="store_true", help="plot only the file that -f names")
    add("-f", "--fname", help="the file to plot, with --filemode")
    return parser


def _one_file(trace: IOTrace, wanted: str) -> IOTrace:
    """The original dropped the spaces from names, so scripts may spell one without them."""
    names = trace.categories["file"].tolist()
    codes = [code for code, name in enumerate(names) if name == wanted]
    codes = codes or [code for code, name in enumerate(names) if name.replace(" ", "") == wanted]
    if len(codes) == 1:
        return trace[trace.columns["file"] == codes[0]]
    nearest = [name for name in names if wanted in name][:5] or difflib.get_close_matches(
        wanted, names, 5, 0
    )
    raise ValueError(
        f"the trace has no file {wanted!r}. The nearest: {', '.join(map(repr, nearest)) or 'none'}"
    )


def _draw(ax: Any, trace: IOTrace) -> None:
    import matplotlib as mpl
    from matplotlib.collections import PolyCollection

    from ..plot.boxes import MOST_POLYGONS, Boxes

    for module, color in (("MPIIO", "blue"), ("POSIX", "red")):
        layer = trace.select(module=module)
        columns = layer.columns
        if len(layer) <= MOST_POLYGONS:
            vertices: Any = layer.vertices()
            ax.add_collection(PolyCollection(vertices, facecolor=color, edgecolor=color))
        else:
            places = columns["start"], columns["end"], columns["rank"]
            shade, outline = np.zeros(len(layer), np.uint8), mpl.rcParams["patch.linewidth"]
            Boxes(*places, shade, [color], bands=[(-0.5, 0.5)], outline=outline).add_to(ax)
    ax.autoscale()


def _plot(arguments: argparse.Namespace) -> None:
    op = "read" if arguments.read else "write"
    trace = read_dxt(arguments.input, op=op)
    title = ["NO_JOBID" if trace.job.id is None else str(trace.job.id), op.upper(), "activity"]
    if arguments.filemode:
        wanted = escape_surrogates(arguments.fname)
        trace = _one_file(trace, wanted)
        title.insert(1, wanted.rpartition("/")[2])

    from matplotlib.figure import Figure

    from ..plot.style import plain

    if arguments.show:
        import matplotlib.pyplot as plt
    figure = plt.figure(dpi=150) if arguments.show else Figure(dpi=150)
    ax = figure.subplots()
    _draw(ax, trace)
    ax.set(xlabel="Time (s)", ylabel="MPI rank", title=plain("_".join(title)))
    if arguments.show:
        plt.show()
    else:
        save_figure(figure, arguments.save, otherwise="pdf")


def main(argv: Sequence[str] | None, name: str) -> int:
    parser = _parser(name)
    arguments = parser.parse_args(argv)
    if arguments.filemode and arguments.fname is None:
        parser.error("--filemode needs -f")
    if arguments.fname is not None and not arguments.filemode:
        print(f"{name}: warning: -f has no effect without --filemode", file=sys.stderr)
    return run(name, lambda: _plot(arguments))
