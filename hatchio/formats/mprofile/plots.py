"""The plot of a MemoryProfile, in the terms that hatchio.plot draws."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from ...base.arrays import Array, largest
from ...plot import curves
from ..dxt.plots import short_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .result import MemoryProfile


def zeros_of(profile: MemoryProfile) -> Array:
    """For each run, the Unix time at which its axis reads zero."""
    columns, calls, runs = profile.columns, profile._calls.columns, max(len(profile._commands), 1)
    zeros = -np.fmax(
        largest(columns["run"], -columns["timestamp"], runs),
        largest(calls["run"], -calls["start"], runs),
    )
    overlap = np.fmax.reduce(zeros) <= np.fmin.reduce(
        largest(columns["run"], columns["timestamp"], runs)
    )
    together = "rank" in columns or ("source" in columns and overlap)
    return np.full(runs, np.fmin.reduce(zeros)) if together else zeros


def _label(profile: MemoryProfile, sources: list[str], row: int, ranks: Mapping[str, int]) -> str:
    columns = profile.columns
    process = profile.categories["process"][columns["process"][row]]
    parts = []
    if "rank" in columns:
        parts.append(f"rank {columns['rank'][row]}")
    elif len(sources) > 1:
        parts.append(sources[columns["source"][row]])
    if len(profile._commands) > max(len(sources), 1):
        parts.append(f"run {columns['run'][row]}")
    if process != "main":
        parts.append(f"rank {ranks[process]}" if process in ranks else f"child {process}")
    return ", ".join(parts) or "main"


def draw(
    ax: Axes,
    profile: MemoryProfile,
    zeros: Array,
    only: int | None = None,
    children: bool = True,
    with_calls: bool = True,
    flame: bool = False,
    slope: bool = False,
    ranks: Mapping[str, int] | None = None,
) -> None:
    """`ranks` names the children that are ranks. The other curves are then the launcher's."""
    columns = profile.columns
    sources = short_names(list(profile.categories.get("source", [])))
    series = []
    for run, process, rows in profile._curves():
        # Child 0 at 0 MiB is mprof's mark for a child that it could not read.
        is_mark = profile.categories["process"][process] == "0" and not columns["mem"][rows].any()
        is_launcher = bool(ranks) and profile.categories["process"][process] not in (ranks or {})
        if only in (None, run) and (process == 0 or children) and not (is_mark or is_launcher):
            label = _label(profile, sources, rows[0], ranks or {})
            series.append(
                curves.Series(
                    label,
                    columns["timestamp"][rows] - zeros[run],
                    columns["mem"][rows],
                    process > 0 and not ranks,
                )
            )
    table = profile._nested_calls()[0]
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
