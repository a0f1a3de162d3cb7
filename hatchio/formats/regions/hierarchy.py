"""The hierarchy of a RegionTrace, with the I/O and memory of each region."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...base.arrays import Array, add_up, group
from ...graph.build import BYTES, COUNT, PEAK_MIB, SECONDS, Figures, of_nested_calls
from ...graph.frame import GraphFrame
from ...table.processes import Processes
from ...table.table import Table
from ..darshan.modules import TRACED, WRITE
from .clock import Clock
from .model import Regions

OUTSIDE = "(outside regions)"


def _io_metrics(clock: Clock, order: Array) -> tuple[Figures, Array]:
    """Metrics for the calls in `order` and then for the outside of some ranks, and those ranks."""
    requests, count = clock.requests, len(clock.regions)
    is_outside = clock.found < 0
    if clock.own is not None:
        is_outside &= ~clock.own
    ranks = clock.ranks[requests.process[is_outside]]
    member, firsts = group(ranks)
    row = clock.found.astype(np.int32)
    row[is_outside] = count + member
    rows = np.append(order, np.arange(count, count + len(firsts)))
    moved = requests.moved
    written = np.where(requests["op"] == WRITE, moved, 0)
    figures = {
        "requests": (None, COUNT),
        "bytes": (moved, BYTES),
        "bytes read": (moved - written, BYTES),
        "bytes written": (written, BYTES),
        "time": (requests.seconds, SECONDS),
    }
    metrics: Figures = {}
    for code, module in enumerate(TRACED):
        place = np.where(requests["module"] == code, row, np.int32(-1))
        for name, (values, metric) in figures.items():
            metrics[f"{module} {name}"] = add_up(place, values, len(rows))[rows], metric
    return metrics, ranks[firsts]


def graphframe(
    regions: Regions,
    clock: Clock | None,
    peaks: Array | None,
    moved: dict[str, Array] | None = None,
) -> GraphFrame:
    """`clock` adds Darshan's I/O. `peaks` are each call's memory, and `moved` its other bytes."""
    order, parent = regions.nested
    names = regions.categories["name"]
    metadata: dict[str, Any] = {"origin": regions.origin}
    metrics: Figures = {}
    outside_ranks = np.empty(0, np.int32)
    if clock is not None:
        metrics, outside_ranks = _io_metrics(clock, order)
        metadata["alignment"] = clock.describe()

    def with_outside(values: Array, filler: float) -> Array:
        return np.append(values, np.full(len(outside_ranks), filler))

    for name, values in (moved or {}).items():
        metrics[name] = with_outside(values[order], 0), BYTES
    owners = {key: regions[key][order] for key in regions.processes.keys}
    owners["rank"] = np.append(owners["rank"], outside_ranks)
    processes = Processes.of(
        Table(owners, regions.table.labels), is_labelled=bool(regions.processes.runs)
    )
    others = {"calls": (with_outside(np.ones(len(order), np.int64), 0), COUNT)}
    if peaks is not None:
        others["peak"] = with_outside(peaks[order], np.nan), PEAK_MIB
    time = with_outside((regions["end"] - regions["start"])[order], 0.0)
    return of_nested_calls(
        with_outside(parent, -1),
        with_outside(regions["name"][order], len(names)),
        names=np.append(names, np.array([OUTSIDE], object)),
        kind="region",
        process=processes.of_row,
        processes=processes,
        inclusive={"time": (time, SECONDS)},
        exclusive=metrics,
        others=others,
        metadata=metadata,
    )
