"""Bytes over time. A request's bytes are spread evenly over its duration."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from .... import _core
from ....base.arrays import Array, group, spans
from ..filters import Filter
from ..model import Requests
from .questions import columns_for

if TYPE_CHECKING:
    import pandas as pd

MOST_CELLS = 1 << 27


def edges_over(job: tuple[float, float], time: tuple[float, float] | None, bins: int) -> Array:
    """Over the time asked for, whose open ends are the job's."""
    if bins < 1:
        raise ValueError(f"bins must be at least 1, not {bins}")
    first, last = (
        edge if np.isfinite(edge) else default for edge, default in zip(time or job, job)
    )
    return np.linspace(first, last if last > first else first + 1e-4, bins + 1)


def edges_for(whole: Requests, wanted: Filter, bins: int) -> Array:
    """Over the time asked for, and else the whole job's, whichever module or rank is wanted."""
    return edges_over(whole.job_span(), wanted.time, bins)


def check_size(rows: int, bins: int) -> None:
    if rows * bins > MOST_CELLS:
        raise ValueError(f"{rows:,} rows of {bins:,} bins are too many: ask for fewer bins")


def spread(
    member: Array, count: int, start: Array, end: Array, weight: Array, edges: Array
) -> Array:
    bins = len(edges) - 1
    check_size(count, bins)
    return _core.spread(member, start, end, weight, edges[0], edges[-1], bins, count).reshape(
        count, bins
    )


def _times(edges: Array) -> pd.Index:
    import pandas as pd

    return pd.Index(edges[:-1], name="time")


def by_member(requests: Requests, member: Array, count: int, edges: Array) -> Array:
    """A row of bins for each of so many groups."""
    return spread(member, count, requests["start"], requests["end"], requests.moved, edges)


def by_process(requests: Requests, edges: Array) -> Array:
    return by_member(requests, requests.process, requests.process_count, edges)


def heat_table(matrix: Array, keys: Mapping[str, Array], edges: Array) -> pd.DataFrame:
    """`keys` has the labels of the matrix's rows."""
    import pandas as pd

    index = pd.DataFrame(keys).set_index(list(keys)).index
    return _with_width(pd.DataFrame(matrix, index, _times(edges)), edges)


def _by_keys(requests: Requests, keys: list[str], edges: Array) -> pd.DataFrame:
    member, firsts = group(*(requests[key] for key in keys))
    matrix = by_member(requests, member, len(firsts), edges)
    return heat_table(matrix, requests.values(keys, firsts), edges)


def _with_width(table: pd.DataFrame, edges: Array) -> pd.DataFrame:
    table.attrs["bin_seconds"] = float(edges[1] - edges[0]) if len(edges) > 1 else np.nan
    return table


def all_ranks(sizes: Array, wanted: Array | None, bins: int) -> tuple[Array, Array]:
    """The job and the rank of each process of jobs of these `sizes`, or of the `wanted` ranks."""
    sizes = np.maximum(sizes, 0)
    if wanted is not None:
        wanted = wanted[wanted >= 0]
        sizes = np.searchsorted(wanted, sizes)
    check_size(sum(sizes.tolist()), bins)
    places = spans(np.zeros(len(sizes), np.int64), sizes)
    return np.repeat(np.arange(len(sizes)), sizes), places if wanted is None else wanted[places]


def _by_all_ranks(
    whole: Requests, requests: Requests, wanted: Filter, edges: Array
) -> pd.DataFrame:
    """Idle ranks have a row too, or a job with two busy ranks of 64 would look busy."""
    sizes = np.array([job.ranks or 0 for job in whole.jobs])
    idle_job, idle_rank = all_ranks(sizes, wanted.ranks, len(edges) - 1)
    many = "source" in requests.columns
    busy = group(requests.process)[1]
    job = np.append(requests.log[busy], idle_job)
    rank = np.append(requests["rank"][busy], idle_rank.astype(np.int32))
    row, firsts = group(job, rank)
    keys = {"source": requests.categories["source"][job[firsts]]} if many else {}
    matrix = by_member(requests, row[requests.process], len(firsts), edges)
    return heat_table(matrix, keys | {"rank": rank[firsts]}, edges)


def heat_by(whole: Requests, wanted: Filter, by: str | Sequence[str], edges: Array) -> pd.DataFrame:
    keys = columns_for(whole, by) or whole.process_keys
    requests = whole.filtered(wanted) if "module" in keys else whole.of_one_module(wanted)
    if keys == whole.process_keys and not whole.is_selection:
        return _by_all_ranks(whole, requests, wanted, edges)
    return _by_keys(requests, keys, edges)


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
        matrix = spread(
            member, len(firsts), requests["start"][request], requests["end"][request], moved, edges
        )
        for number, row in zip(ost[firsts].tolist(), matrix):
            loads[number] = loads.get(number, 0) + row
    osts = sorted(loads)
    matrix = np.array([loads[ost] for ost in osts]).reshape(len(osts), len(edges) - 1)
    return _with_width(
        pd.DataFrame(matrix, pd.Index(osts, dtype=np.int64, name="ost"), _times(edges)), edges
    )
