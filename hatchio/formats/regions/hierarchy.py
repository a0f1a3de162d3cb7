"""The hierarchy of a RegionTrace, with the I/O and memory of each region."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...base.arrays import Array, add_up, group, order_within, rows_of_each
from ...base.errors import warn
from ...graph.build import BYTES, COUNT, PEAK_MIB, SECONDS, Figures, of_nested_calls
from ...graph.frame import GraphFrame
from ..dxt.filters import MODULES
from ..dxt.model import Requests
from ..mprofile.model import Samples
from ..mprofile.peaks import peaks_within
from .clock import Clock, Offset, Owners, curves_of
from .model import Stays

OUTSIDE = "(outside regions)"


def _io_metrics(clock: Clock) -> tuple[Figures, Array]:
    """Metrics for each region and then for the outside of some ranks, and those ranks."""
    requests, found, count = clock.requests, clock.locate(), len(clock.regions)
    outside = found < 0
    rank_of = np.array(
        [
            clock.owners.rank_of.get(owner, rank)
            for owner, rank in zip(clock.owner, requests.levels["rank"].tolist())
        ],
        np.int32,
    )[requests.process[outside]]
    member, firsts = group(rank_of)
    found[outside] = count + member
    written = requests["length"] * requests["op"]
    figures = {
        "requests": (None, COUNT),
        "bytes": (requests["length"], BYTES),
        "bytes read": (requests["length"] - written, BYTES),
        "bytes written": (written, BYTES),
        "time": (requests.seconds, SECONDS),
    }
    metrics: Figures = {}
    for code, module in enumerate(MODULES):
        place = np.where(requests["module"] == code, found, -1).astype(np.int32)
        metrics |= {
            f"{module} {name}": (add_up(place, values, count + len(firsts)), metric)
            for name, (values, metric) in figures.items()
        }
    return metrics, rank_of[firsts]


def _peaks(regions: Stays, memory: Samples, pids: Mapping[int, int] | None) -> Array:
    owners, columns = Owners(regions), regions.columns
    count = len(owners.ranks) + len(regions.recordings)
    stays = rows_of_each(owners.of_row, order_within(owners.of_row, columns["start"]), count)
    peaks, matched = np.full(len(regions), np.nan), set()
    for owner, rows in curves_of(owners, memory, pids):
        mine = stays[owner]
        curve = memory.columns["timestamp"][rows] - regions.origin, memory.columns["mem"][rows]
        peaks[mine] = np.fmax(
            peaks[mine], peaks_within(*curve, columns["start"][mine], columns["end"][mine])[0]
        )
        matched.add(owner)
    if missing := [str(rank) for rank, owner in owners.of_rank.items() if owner not in matched]:
        warn(
            [
                f"no memory curve is known to be that of rank {', '.join(missing[:8])}, "
                "so its peaks are NaN. Give pids={rank: pid}"
            ]
        )
    elif len(regions) and np.isnan(peaks).all():
        warn(["no memory sample falls in any region. The profile may be of another run"])
    return peaks


def graphframe(
    regions: Stays,
    io: Requests | None,
    memory: Samples | None,
    offset: Offset,
    pids: Mapping[int, int] | None,
) -> GraphFrame:
    columns, names = regions.columns, regions.categories["name"]
    order, parent = regions.nested
    metadata: dict[str, Any] = {"origin": regions.origin}
    metrics: Figures = {}
    outside_ranks = np.empty(0, np.int32)
    if io is not None:
        clock = Clock(regions, io, offset)
        metrics, outside_ranks = _io_metrics(clock)
        metadata["alignment"] = clock.describe()

    def with_outside(values: Array, filler: float) -> Array:
        return np.append(values, np.full(len(outside_ranks), filler))

    rank = np.append(columns["rank"][order], outside_ranks)
    process, firsts = group(rank)
    metrics = {
        name: (np.append(values[order], values[len(order) :]), metric)
        for name, (values, metric) in metrics.items()
    }
    others = {"calls": (with_outside(np.ones(len(order), np.int64), 0), COUNT)}
    if memory is not None:
        others["peak"] = with_outside(_peaks(regions, memory, pids)[order], np.nan), PEAK_MIB
    time = with_outside((columns["end"] - columns["start"])[order], 0.0)
    label = with_outside(columns["name"][order], len(names))
    return of_nested_calls(
        with_outside(parent, -1),
        label,
        names=np.append(names, np.array([OUTSIDE], object)),
        kind="region",
        process=process,
        levels={"rank": rank[firsts]},
        inclusive={"time": (time, SECONDS)},
        exclusive=metrics,
        others=others,
        metadata=metadata,
    )
