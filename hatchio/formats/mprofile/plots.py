"""The plot of a MemoryProfile, in the terms that hatchio.plot draws."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ...base.arrays import Array
from ...plot import curves, style, timeline
from ...plot.brackets import MarkedCalls
from ...table.selection import Selection
from .model import Samples

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WIDEST_TITLE = 80


def _series(
    samples: Samples, zeros: Array, *, children: bool, ranks: Mapping[str, int]
) -> list[curves.Series]:
    """A curve for each process."""
    found = samples.by_curve
    wanted = ~found.is_mark
    if not children:
        wanted &= found.process == 0
    if ranks:
        wanted &= np.isin(samples.categories["process"], list(ranks))[found.process]
    return [
        curves.Series(
            label=samples.curve_name(curve, ranks) or "main",
            time=samples["timestamp"][rows] - zeros[run],
            mem=samples["mem"][rows],
            is_child=process > 0 and not ranks,
        )
        for curve, (run, process, rows) in enumerate(samples.curves())
        if wanted[curve]
    ]


def _calls(samples: Samples, zeros: Array) -> MarkedCalls | None:
    table = samples.nested.table
    has_times = np.isfinite(table.columns["start"]) & np.isfinite(table.columns["end"])
    table = table.take(has_times)
    if len(table) == 0:
        return None
    columns = table.columns
    zero = zeros[columns["run"]]
    return MarkedCalls(
        names=table.labels["name"].names,
        run_names=samples.run_names,
        code=columns["name"],
        run=columns["run"],
        depth=columns["depth"],
        start=columns["start"] - zero,
        end=np.maximum(columns["start"], columns["end"]) - zero,  # the clock may have been set back
        mem_start=columns["mem_start"],
        mem_end=columns["mem_end"],
    )


def draw(
    ax: Axes,
    samples: Samples,
    zeros: Array,
    *,
    children: bool = True,
    with_calls: bool = True,
    flame: bool = False,
    slope: bool = False,
    ranks: Mapping[str, int] | None = None,
    neutral: bool = False,
) -> None:
    """`ranks` names the children that are ranks. The other curves are then the launcher's."""
    series = _series(samples, zeros, children=children, ranks=ranks or {})
    calls = _calls(samples, zeros) if with_calls or flame else None
    curves.draw_memory(ax, series, calls, flame=flame, slope=slope, neutral=neutral)


def _add_title(ax: Axes, samples: Samples) -> None:
    """The command, if all the runs have the same."""
    commands = set(np.array(samples.commands, object)[samples.runs])
    if len(commands) != 1 or ax.get_title():
        return
    title = " ".join(commands.pop().split())
    if len(title) > _WIDEST_TITLE:  # a launcher's options stand between the two telling ends
        half = _WIDEST_TITLE // 2
        title = f"{title[: half - 2]} … {title[1 - half :]}"
    ax.set_title(style.plain(title), loc="left", fontsize="medium", pad=18)


def plot(
    samples: Samples, selection: Selection, ax: Axes | None, *, flame: bool, **looks: bool
) -> Axes:
    """`looks` are the other switches of `draw`."""
    samples = samples.select(replace(selection, time=None))
    ax = style.axes_or_new(ax)
    timeline.time_axis(ax)
    draw(ax, samples, samples.zeros, ranks=None, flame=flame, **looks)
    if flame and len(samples.calls) == 0:
        ax.set_xlabel("time (s); the file has no FUNC lines, so there are no calls to draw")
    if samples.is_mixed:
        ax.set_xlabel("time (s); several processes wrote one file, so a curve may mix them")
    _add_title(ax, samples)
    if selection.time is not None and len(samples.runs):
        run = samples.runs[0]
        first, last = (edge[run] - samples.zeros[run] for edge in samples.window(selection.time))
        timeline.show_span(ax, (round(first, 6), round(last, 6)))  # as precise as a Unix time
    return ax
