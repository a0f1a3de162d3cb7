"""Which POSIX requests each MPI-IO call made."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from .... import _core
from ....base.arrays import Array, add_up, cpus, group, largest, nesting_order, ratio, rows_of_each
from ....base.errors import check_choice
from ....table.frames import frame
from ....table.selection import listed
from ..filters import MPIIO, READ, WRITE
from ..model import Requests

if TYPE_CHECKING:
    import pandas as pd

_LEVELS = ("file", "rank", "call", "request")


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
    reads_of_call = add_up(call[reads], None, len(part))
    rewrites = np.flatnonzero(in_write & (op == WRITE) & (reads_of_call[call] > 0))
    writing = add_up(call[rewrites], part.seconds[rewrites], len(part))
    costs = np.full(len(requests), np.nan)
    costs[rows[reads]] = part.seconds[reads] + writing[call[reads]] / reads_of_call[call[reads]]
    costs[rows[rewrites]] = 0
    return costs


def _aggregating(keys: list[Array], rank: Array, asked: Array, moved: Array) -> Array:
    """For each call, whether its rank moves bytes that other ranks asked for."""
    pair, firsts = group(*keys, rank)
    member, heads = group(*(key[firsts] for key in keys))
    asked, moved = (add_up(pair, each, len(firsts)) for each in (asked, moved))
    serves_others = add_up(member, 2 * moved < asked, len(heads)) > 0
    takes_part = 100 * moved >= largest(member, moved, len(heads))[member]
    return ((moved > 1.1 * asked) & takes_part & serves_others[member])[pair]


def _finest(by: str | Sequence[str]) -> str:
    """Each level's table has the keys of those before it."""
    keys = listed(by) or ["file"]
    for key in keys:
        check_choice("by", key, _LEVELS)
    return max(keys, key=_LEVELS.index)


def mpiio(requests: Requests, wanted: Array | None, by: str | Sequence[str]) -> pd.DataFrame:
    """`wanted` is a mask of the calls to report."""
    by = _finest(by)
    call, calls = calls_of(requests), np.flatnonzero(requests["module"] == MPIIO)
    wanted = np.ones(len(requests), bool) if wanted is None else wanted
    who = requests.process_keys
    if by == "request":
        made = np.flatnonzero((call >= 0) & wanted[call])
        details = requests.values([*who, "file", "op", "length"], made)
        return frame({"request": made, "call": call[made]} | details)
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
            {"call": calls} | requests.values([*who, "file", "op", "start", "end"], calls) | figures
        )
    else:
        pair, pairs = group(*(requests[key][calls] for key in (*keys, "rank")))
        member, firsts = (
            (pair, pairs) if by == "rank" else group(*(requests[key][calls] for key in keys))
        )
        columns = requests.values([*keys, "rank"] if by == "rank" else keys, calls[firsts])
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
    return frame(columns | {"amplification": amplification} | extra)
