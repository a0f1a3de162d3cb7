"""Bytes over time for each rank or host, from the HEATMAP module or from the trace."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...base.arrays import Array, add_up, group, spans
from ...base.errors import check_choice, warn
from ...base.notes import Note
from ...table.selection import listed
from ..darshan.records import Records
from ..dxt.analysis import binning
from ..dxt.filters import MPIIO, POSIX, READ, WRITE, Filter
from ..dxt.model import Requests
from .common import prefix_of
from .model import Counters
from .totals import By

if TYPE_CHECKING:
    import pandas as pd

LAYERS = ("POSIX", "MPI-IO", "STDIO", "DFS", "DAOS")
_TRACED = {"POSIX": POSIX, "MPI-IO": MPIIO}
_BINS = 200


@dataclass(kw_only=True)
class Flow:
    """Intervals in which a process moved bytes through one module: requests, or Darshan's bins.

    `source` is "DXT" or "HEATMAP". Where all bins lie on one `grid`, `bin` has their numbers.
    """

    module: str
    source: str
    log: Array
    rank: Array
    op: Array
    start: Array
    end: Array
    moved: Array
    is_partial: bool = False
    grid: Array | None = None
    bin: Array | None = None

    def where(self, mask: Array) -> Flow:
        names = ("log", "rank", "op", "start", "end", "moved")
        kept = {name: getattr(self, name)[mask] for name in names}
        return replace(self, bin=None if self.bin is None else self.bin[mask], **kept)

    def binned(self, member: Array, count: int, edges: Array) -> Array:
        """A row of bins for each of so many groups of the intervals."""
        if edges is not self.grid or self.bin is None:
            return binning.spread(member, count, self.start, self.end, self.moved, edges)
        bins = len(edges) - 1
        binning.check_size(count, bins)
        cell = member.astype(np.int64) * bins + self.bin
        return add_up(cell, self.moved.astype(float), count * bins).reshape(count, bins)


class Heat(NamedTuple):
    """`keys` has the labels of the matrix's rows."""

    matrix: Array
    keys: dict[str, Array]
    edges: Array


def _layer(counters: Counters, module: str) -> Records | None:
    records = counters.records.get("HEATMAP")
    if records is None:
        return None
    wanted = counters.files.array[records.file] == f"heatmap:{prefix_of(module)}"
    width = records["bin_width_seconds"]
    wanted &= (width > 0) & (width < np.inf)
    return records.take(wanted) if wanted.any() else None


def _of_module(counters: Counters, module: str, records: Records) -> Flow:
    parts = []
    for op, name in ((READ, "read_bins"), (WRITE, "write_bins")):
        bins = records.lists[name]
        used = bins.values > 0
        record = np.repeat(np.arange(len(records)), bins.lengths)[used]
        number = spans(np.zeros(len(records), np.int64), bins.lengths)[used]
        parts.append((record, number, bins.values[used], np.full(len(record), op, np.int8)))
    record, number, moved, ops = map(np.concatenate, zip(*parts))
    logs, log, width = counters.logs, records.log[record], records["bin_width_seconds"]
    start = number * width[record]
    # The last bin reaches past the end of the job, and its bytes do not.
    end, job_end = start + width[record], logs.run_time[log]
    end = np.where((start < job_end) & (job_end < end), job_end, end)
    shift = logs.start[log] - logs.start.min()
    grid = None
    if len(logs) == 1 and (width == width[0]).all():
        grid = width[0] * np.arange(max(records.lists["read_bins"].lengths.max(), 1) + 1)
    return Flow(
        module=module,
        source="HEATMAP",
        log=log,
        rank=records.rank[record],
        op=ops,
        start=start + shift,
        end=end + shift,
        moved=moved,
        grid=grid,
        bin=None if grid is None else number,
    )


def flow_of_requests(trace: Requests, module: str) -> Flow | None:
    if module not in _TRACED:
        return None
    requests = trace.filtered(Filter().of_module(_TRACED[module]))
    if len(requests) == 0:
        return None
    return Flow(
        module=module,
        source="DXT",
        log=requests.log,
        rank=requests["rank"],
        op=requests["op"],
        start=requests["start"],
        end=requests["end"],
        moved=requests.moved,
        is_partial=requests.is_partial,
    )


def _of_trace(counters: Counters, module: str) -> Flow | None:
    if module not in _TRACED or not counters.has_trace:
        return None
    flow = flow_of_requests(counters.trace, module)
    if flow is not None and not counters.logs.is_traced.all():
        flow.is_partial = True
    return flow


def flow_of(counters: Counters, module: str, *, prefers_trace: bool) -> Flow | None:
    """A partial trace is taken only where there is nothing else."""
    records = _layer(counters, module)
    traced = _of_trace(counters, module) if prefers_trace or records is None else None
    if records is None or (traced is not None and not traced.is_partial):
        return traced
    return _of_module(counters, module, records)


def main_layer(counters: Counters) -> str:
    """POSIX, unless it moved under 1% of the bytes that another module did."""
    moved = {
        module: counters.moved[counters.place_of(module)].sum(dtype=float) for module in LAYERS
    }
    if not any(moved.values()):
        has_flow = (each for each in LAYERS if flow_of(counters, each, prefers_trace=False))
        return next(has_flow, "POSIX")
    return (
        "POSIX"
        if 100 * moved["POSIX"] >= max(moved.values())
        else max(moved, key=moved.__getitem__)
    )


def job_span(counters: Counters) -> tuple[float, float]:
    """From the first job's start to the last one's end."""
    logs = counters.logs
    return 0.0, float((logs.start - logs.start.min() + np.nan_to_num(logs.run_time)).max())


def edges_for(counters: Counters, flow: Flow, bins: int | None, wanted: Filter) -> Array:
    if flow.grid is not None and bins is None and wanted.time is None:
        return flow.grid
    first, last = job_span(counters)
    whole = min(first, flow.start.min(initial=first)), max(last, flow.end.max(initial=last))
    return binning.edges_over(whole, wanted.time, _BINS if bins is None else bins)


def narrowed(flow: Flow, wanted: Filter) -> Flow:
    """By op and time. The counters' own selection has chosen the ranks and files."""
    mask = wanted.mask({"op": flow.op, "start": flow.start, "end": flow.end}, list)
    return flow if mask is None else flow.where(mask)


def _wanted_ranks(counters: Counters) -> Array | None:
    chosen = [set(each.ranks) for each in counters.selections if each.ranks is not None]
    return np.array(sorted(set.intersection(*chosen)), np.int64) if chosen else None


def _hosts(counters: Counters) -> dict[tuple[int, int], str]:
    """The host of each log and rank that names one."""
    hosts: dict[tuple[int, int], str] = {}
    if (apmpi := counters.records.get("APMPI")) is not None:
        hosts |= zip(zip(apmpi.log.tolist(), apmpi.rank.tolist()), apmpi["node_name"].tolist())
    if counters.has_trace:
        trace = counters.trace.filtered()
        firsts = group(trace.process)[1]
        processes = zip(trace.log[firsts].tolist(), trace["rank"][firsts].tolist())
        hosts |= zip(processes, trace.values(["host"], firsts)["host"].tolist())
    return hosts


def _by_host(counters: Counters, flow: Flow, edges: Array) -> Heat:
    hosts = _hosts(counters)
    if not hosts:
        raise ValueError("only a trace or the APMPI module names hosts, and the log has neither")
    process, firsts = group(flow.log, flow.rank)
    processes = zip(flow.log[firsts].tolist(), flow.rank[firsts].tolist())
    own = [hosts.get(each, "(unknown)") for each in processes]
    names = sorted({*own, *hosts.values()})
    places = {name: i for i, name in enumerate(names)}
    member = np.array([places[name] for name in own], np.int32)[process]
    return Heat(flow.binned(member, len(names), edges), {"host": np.array(names, object)}, edges)


def heat_of(counters: Counters, flow: Flow, by: str, edges: Array, *, idle: bool) -> Heat:
    """With `idle`, the ranks that moved nothing have rows too."""
    if by == "host":
        return _by_host(counters, flow, edges)
    process, firsts = group(flow.log, flow.rank)
    log, rank = flow.log[firsts], flow.rank[firsts]
    if idle:
        everyone = binning.all_ranks(counters.logs.ranks, _wanted_ranks(counters), len(edges) - 1)
        log, rank = np.append(log, everyone[0]), np.append(rank, everyone[1])
    row, firsts = group(log, rank)
    keys = {"source": counters.logs.source_labels.array[log[firsts]]} if counters.logs.many else {}
    matrix = flow.binned(row[process], len(firsts), edges)
    return Heat(matrix, keys | {"rank": rank[firsts]}, edges)


def no_flow(module: str) -> str:
    return f"neither the HEATMAP module nor a trace has {module} bytes over time"


def heatmap(
    counters: Counters, module: str | None, by: By, bins: int | None, wanted: Filter
) -> pd.DataFrame:
    keys = [key for key in listed(by) if key != "source"] or ["rank"]
    check_choice("by", " and ".join(keys), ("rank", "host"))
    module = module or main_layer(counters)
    check_choice("module", module, LAYERS)
    flow = flow_of(counters, module, prefers_trace=bins is not None or wanted.time is not None)
    if flow is None:
        warn([Note(f"the heat map is empty: {no_flow(module)}")])
        table = binning.heat_table(np.empty((0, 0)), {keys[0]: np.empty(0, int)}, np.zeros(1))
        table.attrs |= {"module": module, "from": None}
        return table
    if flow.is_partial:
        warn([Note("the heat map comes from a partial trace, so it lacks bytes")])
    edges = edges_for(counters, flow, bins, wanted)
    heat = heat_of(counters, narrowed(flow, wanted), keys[0], edges, idle=True)
    table = binning.heat_table(*heat)
    table.attrs |= {"module": module, "from": flow.source}
    return table
