"""The plot of a MemoryProfile, in the terms that hatchio.plot draws."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from ...base.arrays import Array, largest
from ...plot import curves, style, timeline
from ...plot.brackets import MarkedCalls
from .model import Samples

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WIDEST_TITLE = 80
_UNIX_TIMES_FROM = 1e9


def zeros_of(samples: Samples) -> Array:
    """For each run, the Unix time at which its axis reads zero."""
    calls, runs = samples.calls.columns, max(len(samples.raw_commands), 1)
    first_sample = -largest(samples["run"], -samples["timestamp"], runs)
    first_call = -largest(calls["run"], -calls["start"], runs)
    begins = np.fmin(first_sample, first_call)
    if "source" not in samples.columns or not samples.raw_commands:
        return begins
    has_ranks = "rank" in samples.columns
    if samples.is_labelled:
        if not has_ranks:
            return begins
        source = samples.run_keys["source"]
        return -largest(source, -begins, len(samples.categories["source"]))[source]
    ends = largest(samples["run"], samples["timestamp"], runs)
    if has_ranks or np.fmax.reduce(begins) <= np.fmin.reduce(ends):
        return np.full(runs, np.fmin.reduce(begins))
    return begins


def _series(
    samples: Samples, zeros: Array, chosen: Array, *, children: bool, ranks: Mapping[str, int]
) -> list[curves.Series]:
    """A curve for each process of the chosen runs."""
    found = samples.by_curve
    wanted = chosen[found.run] & ~found.is_mark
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


def _calls(samples: Samples, zeros: Array, chosen: Array) -> MarkedCalls | None:
    table = samples.nested.table
    has_times = np.isfinite(table.columns["start"]) & np.isfinite(table.columns["end"])
    table = table.take(chosen[table.columns["run"]] & has_times)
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
    chosen: Array | None = None,
    children: bool = True,
    with_calls: bool = True,
    flame: bool = False,
    slope: bool = False,
    ranks: Mapping[str, int] | None = None,
    neutral: bool = False,
) -> None:
    """Draw the runs that the mask `chosen` picks, or all.

    `ranks` names the children that are ranks. The other curves are then the launcher's.
    """
    if chosen is None:
        chosen = np.ones(len(samples.raw_commands), bool)
    series = _series(samples, zeros, chosen, children=children, ranks=ranks or {})
    calls = _calls(samples, zeros, chosen) if with_calls else None
    curves.draw_memory(ax, series, calls, flame=flame, slope=slope, neutral=neutral)


def _add_title(ax: Axes, samples: Samples, chosen: Array) -> None:
    """The command, if all the runs have the same."""
    commands = {command for command, wanted in zip(samples.commands, chosen) if wanted}
    if len(commands) != 1 or ax.get_title():
        return
    title = " ".join(commands.pop().split())
    if len(title) > _WIDEST_TITLE:  # a launcher's options stand between the two telling ends
        half = _WIDEST_TITLE // 2
        title = f"{title[: half - 2]} … {title[1 - half :]}"
    ax.set_title(style.plain(title), loc="left", fontsize="medium", pad=18)


def plot(
    samples: Samples,
    *,
    ax: Axes | None,
    chosen: Array,
    children: bool,
    calls: bool,
    flame: bool,
    slope: bool,
    span: tuple[float, float] | None,
) -> Axes:
    zeros = zeros_of(samples)
    ax = style.axes_or_new(ax)
    timeline.time_axis(ax)
    draw(
        ax,
        samples,
        zeros,
        chosen=chosen,
        children=children,
        with_calls=calls or flame,
        flame=flame,
        slope=slope,
    )
    if flame and len(samples.calls) == 0:
        ax.set_xlabel("time (s); the file has no FUNC lines, so there are no calls to draw")
    if samples.is_mixed:
        ax.set_xlabel("time (s); several processes wrote one file, so a curve may mix them")
    _add_title(ax, samples, chosen)
    if span is not None:
        zero = zeros[chosen.argmax() if len(chosen) else 0]
        first, last = (edge - zero if edge > _UNIX_TIMES_FROM else edge for edge in span)
        timeline.show_span(ax, (first, last))
    return ax
