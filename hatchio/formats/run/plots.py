"""The picture of a Run."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ...base.arrays import group
from ...base.errors import warn
from ...table.labels import Labels
from ...table.selection import Selection
from ...table.table import Table
from ..mprofile.model import Samples
from ..timeline import Panel, Timeline
from .model import Recorded

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _with_children_named(recorded: Recorded) -> Samples | None:
    """Each process has a file, which is a run to mprof. Here a child is one of its rank."""
    samples = recorded.samples
    if samples is None or len(samples) == 0 or not recorded["parent"].any():
        return samples
    row = np.array(recorded.sampled)[samples["run"]]
    children = np.flatnonzero(recorded["parent"])
    process = np.zeros(len(recorded), np.int32)
    process[children] = 1 + np.arange(len(children))
    run, firsts = group(recorded["rank"][row])
    names = Labels.fixed(["main", *map(str, recorded["pid"][children])])
    columns = samples.table.columns | {"run": run, "process": process[row]}
    columns.pop("source", None)
    table = Table(columns, {"process": names})
    no_calls = samples.calls.take(np.zeros(0, np.intp))
    return replace(samples, table=table, calls=no_calls, raw_commands=[None] * len(firsts))


def _panels(recorded: Recorded) -> list[Panel]:
    """What the run has to show on a time axis."""
    memory = _with_children_named(recorded)
    parts = [recorded.stack_samples, recorded.region_calls, recorded.requests, memory]
    return [part for part in parts if part is not None and len(part)]


def plot(recorded: Recorded, selection: Selection, by: str | None) -> list[Axes]:
    recorded = recorded.select(replace(selection, time=None))
    if panels := _panels(recorded):
        warn([] if recorded.clock is None else recorded.clock.notes)
        axis = Timeline(recorded.origin, recorded.region_calls, clock=recorded.clock, by=by)
        return axis.draw(panels, selection.time)
    if recorded.profile is None:
        raise ValueError("the run has recorded nothing to draw")
    return [recorded.profile.plot()]
