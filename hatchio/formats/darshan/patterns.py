"""What only single requests show: their order in a file, bursts, and the work of MPI-IO calls."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ... import _core
from ...base.arrays import (
    Array,
    add_up,
    cpus,
    group,
    largest,
    median,
    nesting_order,
    order_within,
    ratio,
    rows_of_each,
)
from ...base.errors import check_choice
from ...table.selection import listed
from .modules import MPIIO, READ, WRITE
from .requests import Requests
from .totals import By, Columns, Groups, busy_time, keys_for, with_module

_LEVELS = ("file", "rank", "call", "request")


def patterns(requests: Requests) -> tuple[Array, Array]:
    """Each request's stream, and how it follows the one before it there.

    A stream is one thread's reads or writes of one file. Requests without an offset or without
    bytes are in none, and count as first.
    """
    keys = [requests[key] for key in ("module", "file", "op", "thread") if key in requests.columns]
    stream = group(requests.process, *keys)[0]
    stream[(requests["offset"] < 0) | (requests["length"] <= 0)] = -1
    order = order_within(stream, requests["start"])
    return stream, _core.classify_access(
        stream, order, requests["offset"], requests["length"], cpus()
    )


def access(requests: Requests, by: By) -> Columns:
    member, count, keys = Groups.of(requests, with_module(keys_for(requests, by)))
    kinds = _core.ACCESS_PATTERNS
    cell = member * np.int32(kinds) + patterns(requests)[1]
    counts = add_up(cell, None, count * kinds).reshape(-1, kinds)
    figures = {
        "requests": counts.sum(axis=1),
        "consecutive": counts[:, _core.ACCESS_CONSECUTIVE],
        "strided": counts[:, _core.ACCESS_STRIDED],
        "random": counts[:, _core.ACCESS_FORWARD] + counts[:, _core.ACCESS_BACKWARD],
        "unknown": counts[:, _core.ACCESS_FIRST],
    }
    return keys | figures


def phases(requests: Requests, gap: float | None) -> Columns:
    start, end = requests["start"], requests["end"]
    if gap is None and len(requests):
        first, last = requests.span()
        gap = max(min((last - first) / 100, 1.0), median(requests.seconds))
    together = np.zeros(len(requests), np.int32)
    order = order_within(together, start)
    fresh, idle = _core.sweep_time(together, order, start, end)
    opens = idle[order] > (gap or 0.0)
    opens[:1] = True
    phase = np.empty(len(order), np.int32)
    phase[order] = np.cumsum(opens) - 1
    count = int(opens.sum())

    pair, firsts = group(phase, requests.process)
    pair_busy = busy_time(requests, pair, len(firsts))
    by_load = np.lexsort((largest(pair, end, len(firsts)), pair_busy, phase[firsts]))
    ranks = add_up(phase[firsts], None, count)
    slowest = by_load[np.cumsum(ranks) - 1]
    length = requests.moved
    written = add_up(phase, length * requests["op"], count)
    who = requests.table.values(requests.process_keys, firsts[slowest])
    return {
        "start": start[order[opens]],
        "end": largest(phase, end, count),
        "requests": add_up(phase, None, count),
        "bytes_read": add_up(phase, length, count) - written,
        "bytes_written": written,
        "busy": add_up(phase, fresh, count),
        "ranks": ranks,
        **{f"slowest_{key}": values for key, values in who.items()},
        "slowest_busy": pair_busy[slowest],
        "mean_busy": ratio(add_up(phase[firsts], pair_busy, count), ranks),
    }


def calls_of(requests: Requests) -> Array:
    """For a POSIX request, the MPI-IO call of its process on its file that holds its midpoint."""
    stream, _ = group(requests.process, requests["file"])
    is_call = requests["module"] == MPIIO
    times = requests["start"], requests["end"]
    calls, points = np.where(is_call, stream, -1), np.where(is_call, -1, stream)
    return _core.locate((calls, *times), nesting_order(calls, *times), (points, *times), cpus())


def sieving_costs(requests: Requests) -> Array | None:
    """The seconds that each POSIX read inside an MPI-IO write cost, or None if there can be none.

    They are its own, and those of writing its block back. So those writes have 0, and all other
    rows NaN.
    """
    is_call, op, file = requests["module"] == MPIIO, requests["op"], requests["file"]
    if not is_call.any():
        return None
    is_written = np.zeros(len(requests.table.labels["file"]), bool)
    is_written[file[is_call & (op == WRITE)]] = True
    on_written = is_written[file]
    if not (on_written & ~is_call & (op == READ)).any():
        return None
    rows = np.flatnonzero(on_written)
    part = replace(requests, table=requests.table.take(rows))
    call, op = calls_of(part), part["op"]
    in_write = (call >= 0) & (op[call] == WRITE)
    reads = np.flatnonzero(in_write & (op == READ))
    # A write-back is a write into the block that its call read last.
    order = order_within(np.where(in_write, call, -1).astype(np.int32), part["start"])
    is_read = op[order] == READ
    last = order[np.maximum.accumulate(np.arange(len(order)) * is_read)]
    offset, end = part["offset"], part["offset"] + part.moved
    is_back = ~is_read & (op[last] == READ) & (call[last] == call[order])
    # A read at the end of the file returns less than the block, or nothing.
    is_back &= (offset[order] == offset[last]) | (
        (offset[order] < end[last]) & (offset[last] < end[order])
    )
    writing = add_up(last[is_back], part.seconds[order[is_back]], len(part))
    costs = np.full(len(requests), np.nan)
    costs[rows[reads]] = part.seconds[reads] + writing[reads]
    costs[rows[order[is_back]]] = 0
    return costs


def _aggregating(keys: list[Array], rank: Array, asked: Array, moved: Array) -> Array:
    """For each call, whether its rank moves bytes that other ranks asked for."""
    pair, firsts = group(*keys, rank)
    member, heads = group(*(key[firsts] for key in keys))
    asked, moved = (add_up(pair, each, len(firsts)) for each in (asked, moved))
    serves_others = add_up(member, 2 * moved < asked, len(heads)) > 0
    takes_part = 100 * moved >= largest(member, moved, len(heads))[member]
    return ((moved > 1.1 * asked) & takes_part & serves_others[member])[pair]


def _finest(by: By) -> str:
    """Each level's table has the keys of those before it."""
    keys = listed(by) or ["file"]
    for key in keys:
        check_choice("by", key, _LEVELS)
    return max(keys, key=_LEVELS.index)


def mpiio(requests: Requests, wanted: Array | None, by: By) -> Columns:
    """`wanted` is a mask of the calls to report."""
    by = _finest(by)
    call, calls = calls_of(requests), np.flatnonzero(requests["module"] == MPIIO)
    wanted = np.ones(len(requests), bool) if wanted is None else wanted
    who = requests.process_keys
    if by == "request":
        made = np.flatnonzero((call >= 0) & wanted[call])
        details = requests.table.values([*who, "file", "op", "length"], made)
        return {"request": made, "call": call[made]} | details
    keys = [*who[:-1], "file", "op"]
    asked = requests.moved
    moved = add_up(call, asked, len(requests))
    aggregates = _aggregating(
        [requests[key][calls] for key in keys], requests["rank"][calls], asked[calls], moved[calls]
    )
    aggregates, calls = aggregates[wanted[calls]], calls[wanted[calls]]
    figures = {
        "bytes_asked": asked[calls],
        "posix_requests": add_up(call, None, len(requests))[calls],
        "bytes_moved": moved[calls],
    }
    extra = {}
    if by == "call":
        columns = (
            {"call": calls}
            | requests.table.values([*who, "file", "op", "start", "end"], calls)
            | figures
        )
    else:
        pair, pairs = group(*(requests[key][calls] for key in (*keys, "rank")))
        member, firsts = (
            (pair, pairs) if by == "rank" else group(*(requests[key][calls] for key in keys))
        )
        columns = requests.table.values([*keys, "rank"] if by == "rank" else keys, calls[firsts])
        if by == "rank":
            extra["aggregator"] = aggregates[firsts]
        else:
            columns["ranks"] = add_up(member[pairs], None, len(firsts))
            chosen = pairs[aggregates[pairs]]
            ranks = [
                requests["rank"][calls[each]].tolist()
                for each in rows_of_each(member, chosen, len(firsts))
            ]
            extra["aggregators"] = np.fromiter(map(tuple, ranks), object)
        columns |= {
            name: add_up(member, each, len(firsts))
            for name, each in ({"calls": None} | figures).items()
        }
    amplification = ratio(columns["bytes_moved"], columns["bytes_asked"])
    return columns | {"amplification": amplification} | extra
