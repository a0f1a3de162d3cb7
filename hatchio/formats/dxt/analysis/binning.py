"""Bytes over time. A request's bytes are spread evenly over its duration."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from .... import _core
from ....base.arrays import Array, group
from ..filters import Filter
from ..model import Requests
from .questions import columns_for

if TYPE_CHECKING:
    import pandas as pd

MOST_CELLS = 1 << 27


def edges_for(whole: Requests, wanted: Filter, bins: int) -> Array:
    """Over the time asked for, and else the whole job's, whichever module or rank is wanted."""
    if bins < 1:
        raise ValueError(f"bins must be at least 1, not {bins}")
    job = whole.job_span()
    first, last = (
        edge if np.isfinite(edge) else default for edge, default in zip(wanted.time or job, job)
    )
    return np.linspace(first, last if last > first else first + 1e-4, bins + 1)


def _spread(
    member: Array, count: int, start: Array, end: Array, weight: Array, edges: Array
) -> Array:
    bins = len(edges) - 1
    if count * bins > MOST_CELLS:
        raise ValueError(f"{count:,} rows of {bins:,} bins are too many: ask for fewer bins")
    return _core.spread(member, start, end, weight, edges[0], edges[-1], bins, count).reshape(
        count, bins
    )


def _times(edges: Array) -> pd.Index:
    import pandas as pd

    return pd.Index(edges[:-1], name="time")


def _by_keys(requests: Requests, keys: list[str], edges: Array) -> pd.DataFrame:
    import pandas as pd

    member, firsts = group(*(requests[key] for key in keys))
    matrix = _spread(
        member, len(firsts), requests["start"], requests["end"], requests["length"], edges
    )
    index = pd.DataFrame(requests.values(keys, firsts)).set_index(keys).index
    return _with_width(pd.DataFrame(matrix, index, _times(edges)), edges)


def _with_width(table: pd.DataFrame, edges: Array) -> pd.DataFrame:
    table.attrs["bin_seconds"] = float(edges[1] - edges[0])
    return table


def by_process(requests: Requests, edges: Array) -> Array:
    """The heat map's values alone."""
    times = requests["start"], requests["end"]
    return _spread(requests.process, requests.process_count, *times, requests["length"], edges)


def heatmap(requests: Requests, edges: Array) -> pd.DataFrame:
    return _by_keys(requests, requests.process_keys, edges)


def bandwidth(
    whole: Requests, wanted: Filter, by: str | Sequence[str], edges: Array
) -> pd.DataFrame:
    keys = columns_for(whole, by)
    requests = whole.filtered(wanted) if "module" in keys else whole.of_one_module(wanted)
    table = _by_keys(requests, keys, edges)
    return _with_width(table.T / (edges[1] - edges[0]), edges)


def ost_load(requests: Requests, edges: Array) -> pd.DataFrame:
    import pandas as pd

    loads: dict[int, Array] = {}
    for request, ost, moved in requests.ost_parts():
        member, firsts = group(ost)
        matrix = _spread(
            member, len(firsts), requests["start"][request], requests["end"][request], moved, edges
        )
        for number, row in zip(ost[firsts].tolist(), matrix):
            loads[number] = loads.get(number, 0) + row
    osts = sorted(loads)
    matrix = np.array([loads[ost] for ost in osts]).reshape(len(osts), len(edges) - 1)
    return _with_width(
        pd.DataFrame(matrix, pd.Index(osts, dtype=np.int64, name="ost"), _times(edges)), edges
    )
