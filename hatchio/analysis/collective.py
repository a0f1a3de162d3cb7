"""Which POSIX requests each MPI-IO call made."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .. import _core
from .._arrays import Array, add_up, cpus, group, nesting_order
from .._errors import check_choice
from .questions import frame, ratio
from .requests import MPIIO, Requests

if TYPE_CHECKING:
    import pandas as pd


def calls_of(requests: Requests) -> Array:
    """For a POSIX request, the MPI-IO call of its process on its file that holds its midpoint."""
    stream, firsts = group(requests.process, requests["file"])
    is_call = requests["module"] == MPIIO
    times = requests["start"], requests["end"]
    calls, points = np.where(is_call, stream, -1), np.where(is_call, -1, stream)
    same, unshifted = np.arange(len(firsts)), np.zeros(len(firsts))
    return _core.locate(
        (calls, *times), nesting_order(calls, *times), (points, *times), same, unshifted, cpus()
    )


def mpiio(requests: Requests, wanted: Array | None, by: str) -> pd.DataFrame:
    """`wanted` is a mask of the calls to report."""
    check_choice("by", by, ("file", "rank", "call", "request"))
    is_call = (requests["module"] == MPIIO) & (True if wanted is None else wanted)
    call, calls = calls_of(requests), np.flatnonzero(is_call)
    who = requests.process_keys
    if by == "request":
        made = np.flatnonzero((call >= 0) & is_call[call])
        return frame(
            {"request": made, "call": call[made]}
            | requests.values([*who, "file", "op", "length"], made)
        )
    figures = {
        "bytes_asked": requests["length"][calls],
        "posix_requests": add_up(call, None, len(requests))[calls],
        "bytes_moved": add_up(call, requests["length"], len(requests))[calls],
    }
    if by == "call":
        columns = (
            {"call": calls} | requests.values([*who, "file", "op", "start", "end"], calls) | figures
        )
        return frame(
            columns | {"amplification": ratio(figures["bytes_moved"], figures["bytes_asked"])}
        )

    job = [key for key in who if key != "rank"]
    keys = [*job, "file", "op"]
    pair, firsts = group(*(requests[key][calls] for key in (*keys, "rank")))
    figures = {"calls": add_up(pair, None, len(firsts))} | {
        name: add_up(pair, each, len(firsts)) for name, each in figures.items()
    }
    rows = calls[firsts]
    member, heads = group(*(requests[key][rows] for key in keys))
    # Ranks aggregate when some that asked for bytes moved none: others moved those for them.
    idle = (figures["bytes_asked"] > 0) & (figures["posix_requests"] == 0)
    aggregates = (figures["bytes_moved"] > 0) & (add_up(member, idle, len(heads)) > 0)[member]
    if by == "rank":
        columns = requests.values([*keys, "rank"], rows) | figures
        extra = {"aggregator": aggregates}
    else:
        columns = requests.values(keys, rows[heads]) | {"ranks": add_up(member, None, len(heads))}
        columns |= {name: add_up(member, each, len(heads)) for name, each in figures.items()}
        ranks = np.split(
            requests["rank"][rows[aggregates]], np.cumsum(add_up(member, aggregates, len(heads)))
        )
        extra = {"aggregators": np.fromiter((tuple(each.tolist()) for each in ranks[:-1]), object)}
    return frame(
        columns | {"amplification": ratio(columns["bytes_moved"], columns["bytes_asked"])} | extra
    )
