"""The plot of a MemoryProfile, in the terms that hatchio.plot draws."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from ...base.arrays import Array, largest
from ...base.text import plural, short_names
from ...plot import curves, style, timeline
from ...table.choices import Span, time_span
from .model import Samples

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def zeros_of(samples: Samples) -> Array:
    """For each run, the Unix time at which its axis reads zero."""
    columns, calls, runs = samples.columns, samples.calls.columns, max(len(samples.raw_commands), 1)
    zeros = -np.fmax(
        largest(columns["run"], -columns["timestamp"], runs),
        largest(calls["run"], -calls["start"], runs),
    )
    overlap = np.fmax.reduce(zeros) <= np.fmin.reduce(
        largest(columns["run"], columns["timestamp"], runs)
    )
    together = "rank" in columns or ("source" in columns and overlap)
    return np.full(runs, np.fmin.reduce(zeros)) if together else zeros


def _label(samples: Samples, sources: list[str], row: int, ranks: Mapping[str, int]) -> str:
    columns = samples.columns
    process = samples.categories["process"][columns["process"][row]]
    parts = []
    if "rank" in columns:
        parts.append(f"rank {columns['rank'][row]}")
    elif len(sources) > 1:
        parts.append(sources[columns["source"][row]])
    if len(samples.raw_commands) > max(len(sources), 1):
        parts.append(f"run {columns['run'][row]}")
    if process != "main":
        parts.append(f"rank {ranks[process]}" if process in ranks else f"child {process}")
    return ", ".join(parts) or "main"


def draw(
    ax: Axes,
    samples: Samples,
    zeros: Array,
    only: int | None = None,
    children: bool = True,
    with_calls: bool = True,
    flame: bool = False,
    slope: bool = False,
    ranks: Mapping[str, int] | None = None,
) -> None:
    """`ranks` names the children that are ranks. The other curves are then the launcher's."""
    columns = samples.columns
    sources = short_names(list(samples.categories.get("source", [])))
    series = []
    for run, process, rows in samples.curves():
        # Child 0 at 0 MiB is mprof's mark for a child that it could not read.
        is_mark = samples.categories["process"][process] == "0" and not columns["mem"][rows].any()
        is_launcher = bool(ranks) and samples.categories["process"][process] not in (ranks or {})
        if only in (None, run) and (process == 0 or children) and not (is_mark or is_launcher):
            label = _label(samples, sources, rows[0], ranks or {})
            series.append(
                curves.Series(
                    label,
                    columns["timestamp"][rows] - zeros[run],
                    columns["mem"][rows],
                    process > 0 and not ranks,
                )
            )
    table = samples.nested.table
    if only is not None:
        table = table.take(table.columns["run"] == only)
    calls = None
    if with_calls and len(table):
        each, zero = table.columns, zeros[table.columns["run"]]
        times = each["start"] - zero, each["end"] - zero
        calls = curves.Calls(
            table.labels["name"].names,
            each["name"],
            each["depth"],
            *times,
            each["mem_start"],
            each["mem_end"],
        )
    curves.draw_memory(ax, series, calls, flame, slope)


def plot(
    samples: Samples,
    *,
    ax: Axes | None,
    run: int | None,
    children: bool,
    calls: bool,
    flame: bool,
    slope: bool,
    time: Span,
) -> Axes:
    if run is not None and not 0 <= run < len(samples.raw_commands):
        raise ValueError(
            f"there is no run {run}: the profile has {plural(len(samples.raw_commands), 'run')}"
        )
    span, zeros = time_span(time), zeros_of(samples)
    ax = style.axes_or_new(ax)
    timeline.time_axis(ax)
    draw(ax, samples, zeros, run, children, calls or flame, flame, slope)
    if flame and len(samples.calls) == 0:
        ax.set_xlabel("time (s); the file has no FUNC lines, so there are no calls to draw")
    commands = set(samples.commands if run is None else [samples.commands[run]])
    if len(commands) == 1 and not ax.get_title():
        ax.set_title(style.plain(commands.pop()[:80]), loc="left", fontsize="medium", pad=18)
    if span is not None:
        first, last = (edge - zeros[run or 0] if edge > 1e9 else edge for edge in span)
        timeline.show_span(ax, (first, last))
    return ax
