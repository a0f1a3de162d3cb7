"""Bytes over time, from requests or from the bins of the HEATMAP module.

The bytes of each are spread evenly over its duration.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ... import _core
from ...base.arrays import Array, add_up, group, spans
from ...base.errors import check_choice, warn
from ...base.notes import Note
from ...table.labels import Labels, pack
from ...table.selection import Selection, listed
from ...table.table import Table
from .model import Log
from .modules import OPS, READ, WITH_HEATMAP, WRITE, in_prose
from .records import Records
from .requests import Requests
from .totals import UNKNOWN, By, Columns, Groups, keys_for

if TYPE_CHECKING:
    import pandas as pd

MOST_CELLS = 1 << 27
BINS = 200
_OF_HEATMAP = {"rank", "source", "op", "host"}  # the keys that need no trace


def edges_over(job: tuple[float, float], time: tuple[float, float] | None, bins: int) -> Array:
    """Over the time asked for, whose open ends are the job's."""
    if bins < 1:
        raise ValueError(f"bins must be at least 1, not {bins}")
    first, last = (
        edge if np.isfinite(edge) else default for edge, default in zip(time or job, job)
    )
    return np.linspace(first, last if last > first else first + 1e-4, bins + 1)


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


class Bins(NamedTuple):
    """Bytes in each bin of time. `keys` has the labels of the matrix's rows."""

    matrix: Array
    keys: Columns
    edges: Array

    def to_pandas(self) -> pd.DataFrame:
        import pandas as pd

        index = pd.DataFrame(self.keys).set_index(list(self.keys)).index
        table = pd.DataFrame(self.matrix, index, pd.Index(self.edges[:-1], name="time"))
        table.attrs["bin_seconds"] = float(np.diff(self.edges[:2]).sum() or np.nan)
        return table


@dataclass(frozen=True)
class Flow:
    """The intervals in which processes moved bytes through a `module`, or through each if None.

    `source` is "DXT", or "HEATMAP": then each of the `rows` is one of Darshan's bins. Where those
    all lie on one `grid` of edges, their numbers are the column ``bin``.
    """

    rows: Requests
    module: str | None
    source: str
    is_partial: bool = False
    grid: Array | None = None

    def edges(self, log: Log, bins: int | None) -> Array:
        """Over the time asked for, and else the whole job's, whichever part of it is wanted."""
        if self.grid is not None and bins is None and log.question.time is None:
            return self.grid
        first, last = log.span()
        if log.counters is not None and len(self.rows):
            first, last = min(first, self.rows.span()[0]), max(last, self.rows.span()[1])
        return edges_over((first, last), log.question.time, BINS if bins is None else bins)

    def binned(self, member: Array, count: int, edges: Array) -> Array:
        """A row of bins for each of so many groups of the intervals."""
        rows, bins = self.rows, len(edges) - 1
        if edges is not self.grid:
            return spread(member, count, rows["start"], rows["end"], rows.moved, edges)
        check_size(count, bins)
        cell = member.astype(np.int64) * bins + rows["bin"]
        return add_up(cell, rows.moved.astype(float), count * bins).reshape(count, bins)

    def by(self, keys: list[str], edges: Array) -> Bins:
        member, count, values = Groups.of(self.rows, keys)
        return Bins(self.binned(member, count, edges), values, edges)


def _of_heatmap(log: Log, module: str, records: Records) -> Flow:
    parts = []
    for op, name in ((READ, "read_bins"), (WRITE, "write_bins")):
        bins = records.lists[name]
        used = bins.values > 0
        record = np.repeat(np.arange(len(records)), bins.lengths)[used]
        number = spans(np.zeros(len(records), np.int64), bins.lengths)[used]
        parts.append((record, number, bins.values[used], np.full(len(record), op, np.int8)))
    record, number, moved, ops = map(np.concatenate, zip(*parts))
    jobs, job, width = log.jobs, records.log[record], records["bin_width_seconds"]
    start = number * width[record]
    # The last bin reaches past the end of the job, and its bytes do not.
    end, job_end = start + width[record], jobs.run_time[job]
    end = np.where((start < job_end) & (job_end < end), job_end, end)
    columns = {"rank": records.rank[record], "op": ops, "length": moved, "bin": number}
    columns |= {"start": start + jobs.delay[job], "end": end + jobs.delay[job]}
    table = Table(columns, {"op": Labels.fixed(OPS)})
    if "source" in log.columns:
        table.columns["source"], table.labels["source"] = job, jobs.labels
    rows, grid = Requests(table=table, jobs=jobs), None
    for selection in log.all_selections:  # the records have passed the other filters
        rows = rows.select(Selection(ops=selection.ops, time=selection.time))
    if len(jobs) == 1 and (width == width[0]).all():
        grid = width[0] * np.arange(max(records.lists["read_bins"].lengths.max(), 1) + 1)
    return Flow(rows, module, "HEATMAP", grid=grid)


def _with_hosts(log: Log, flow: Flow) -> Flow:
    """Darshan's bins name no host, so it is taken from the trace or the APMPI module."""
    hosts: dict[tuple[int, int], str] = {}
    if log.counters is not None and (apmpi := log.counters.records.get("APMPI")) is not None:
        hosts |= zip(zip(apmpi.log.tolist(), apmpi.rank.tolist()), apmpi["node_name"].tolist())
    if log.has_trace:
        trace = (log.asked_of or log).requests.uncached()
        firsts = group(trace.process)[1]
        processes = zip(trace.log[firsts].tolist(), trace["rank"][firsts].tolist())
        hosts |= zip(processes, trace.table.values(["host"], firsts)["host"].tolist())
    if not hosts:
        raise ValueError("only a trace or the APMPI module names hosts, and the log has neither")
    table, own = flow.rows.table, flow.rows.processes
    names = [hosts.get(each, UNKNOWN) for each in zip(own.source.tolist(), own.rank.tolist())]
    labels, [codes] = Labels.join([Labels(pack(map(str.encode, names)))])
    table = Table(table.columns | {"host": codes[own.of_row]}, table.labels | {"host": labels})
    return replace(flow, rows=replace(flow.rows, table=table))


def flow_of(
    log: Log, module: str | None = None, *, by: By = (), prefers_trace: bool = False
) -> Flow | None:
    """Of the log's main module by default. A partial trace is taken only for lack of other."""
    keys = set(listed(by))
    is_partial = not log.jobs.is_traced.all() and log.counters is not None
    if "module" in keys:
        return Flow(log.requests, None, "DXT", is_partial or log.requests.is_partial)
    module = module or log.module
    check_choice("module", module, WITH_HEATMAP)
    records = log.heat_records(module) if keys <= _OF_HEATMAP else None
    if records is not None and not (prefers_trace and log.traces_all_of(module)):
        flow = _of_heatmap(log, module, records)
        return _with_hosts(log, flow) if "host" in keys else flow
    if log.counters is not None and not (log.asked_of or log).traces(module):
        return None
    return Flow(log.requests_of(module), module, "DXT", is_partial or log.requests.is_partial)


def no_flow(log: Log) -> str:
    return f"neither the HEATMAP module nor a trace has {in_prose(log.module)} bytes over time"


def _all_ranks(log: Log, bins: int) -> tuple[Array, Array]:
    """The job and the rank of each chosen process, whether or not it did any I/O."""
    sizes, wanted = np.maximum(log.jobs.ranks, 0), log.chosen_ranks
    if wanted is not None:
        wanted = wanted[wanted >= 0]
        sizes = np.searchsorted(wanted, sizes)
    check_size(sum(sizes.tolist()), bins)
    places = spans(np.zeros(len(sizes), np.int64), sizes)
    return np.repeat(np.arange(len(sizes)), sizes), places if wanted is None else wanted[places]


def _by_all_ranks(log: Log, flow: Flow, edges: Array) -> Bins:
    """Idle ranks have a row too, or a job with two busy ranks of 64 would look busy."""
    busy, (idle_job, idle_rank) = flow.rows.processes, _all_ranks(log, len(edges) - 1)
    job, rank = np.append(busy.source, idle_job), np.append(busy.rank, idle_rank.astype(np.int32))
    row, firsts = group(job, rank)
    levels = {"source": log.jobs.labels.array[job[firsts]], "rank": rank[firsts]}
    matrix = flow.binned(row[busy.of_row], len(firsts), edges)
    return Bins(matrix, {key: levels[key] for key in busy.keys}, edges)


def heatmap(log: Log, by: By, bins: int | None, *, with_idle: bool = True) -> pd.DataFrame:
    by = listed(by) or ["rank"]
    flow = flow_of(log, by=by, prefers_trace=bins is not None or log.question.time is not None)
    if flow is None:
        warn([Note(f"the heat map is empty: {no_flow(log)}")])
        heat = Bins(np.empty((0, 0)), {by[-1]: np.empty(0, int)}, np.zeros(1))
    else:
        if flow.is_partial and log.counters is not None:
            warn([Note("the heat map comes from a partial trace, so it lacks bytes")])
        keys, edges = keys_for(flow.rows, by), flow.edges(log, bins)
        is_of_job = with_idle and keys == flow.rows.process_keys and log.has_all_ranks
        heat = _by_all_ranks(log, flow, edges) if is_of_job else flow.by(keys, edges)
    table = heat.to_pandas()
    table.attrs |= {"module": flow.module if flow else log.module, "from": flow and flow.source}
    return table


def bandwidth(log: Log, by: By, bins: int | None) -> pd.DataFrame:
    heat = heatmap(log, by, bins, with_idle=False)
    rates = heat.T / heat.attrs["bin_seconds"]
    rates.attrs = heat.attrs
    return rates


def ost_load(log: Log, bins: int | None) -> Bins:
    requests = log.counted_requests
    edges = Flow(requests, requests.layer, "DXT").edges(log, bins)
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
    return Bins(matrix, {"ost": np.array(osts, np.int64)}, edges)
