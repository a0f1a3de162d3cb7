"""Tables that answer questions about a trace's requests."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from .... import _core
from ....base.arrays import Array, add_up, cpus, group, largest, order_within, ratio, sort_order
from ....base.errors import check_choice
from ....base.text import size_classes
from ....table.frames import frame
from ....table.selection import listed
from ....table.table import Table
from ..model import Requests

if TYPE_CHECKING:
    import pandas as pd

KEYS = ("file", "rank", "host", "module", "op", "source", "thread", "ost")
SIZE_EDGES = 4 ** np.arange(4, 16)  # 256 B to 1 GiB


def columns_for(requests: Requests, by: str | Sequence[str]) -> list[str]:
    """The columns to group by. Among many logs, a rank is a source and a rank."""
    keys = []
    for key in listed(by):
        check_choice("by", key, [each for each in KEYS if each in requests.columns])
        keys += requests.process_keys if key == "rank" else [key]
    return list(dict.fromkeys(keys))


def keys_for(requests: Requests, by: str | Sequence[str]) -> list[str]:
    """The module is always a key, since both modules see the same bytes."""
    keys = columns_for(requests, by)
    return keys if "module" in keys else ["module", *keys]


def grouped(requests: Requests, by: str | Sequence[str]) -> tuple[Array, int, dict[str, Array]]:
    """Each request's group, how many there are, and their keys."""
    keys = keys_for(requests, by)
    member, firsts = group(*(requests[key] for key in keys))
    return member, len(firsts), requests.values(keys, firsts)


def busy_time(requests: Requests, member: Array, count: int) -> Array:
    order = order_within(member, requests["start"])
    return add_up(
        member, _core.sweep_time(member, order, requests["start"], requests["end"])[0], count
    )


def _sorted(columns: dict[str, Array], keys: list[str]) -> dict[str, Array]:
    """Files and hosts go by name; all else is in order already."""
    if not {"file", "host"} & set(keys):
        return columns

    def places(key: str) -> Array:
        values = columns[key].tolist()
        ranked = dict.fromkeys(values) if key in ("module", "source") else sorted(set(values))
        return np.array(
            list(map({value: i for i, value in enumerate(ranked)}.get, values)), np.int64
        )

    order = sort_order(*map(places, keys))
    return {name: column[order] for name, column in columns.items()}


def _parts_on_osts(requests: Requests) -> tuple[Requests, Array]:
    """A row for each part of a request that lies on one OST, and its share of the time."""
    nothing = np.empty(0, np.int64)
    batches = [(nothing, nothing, nothing), *requests.ost_parts()]
    request, ost, moved = map(np.concatenate, zip(*batches))
    table = requests.table.take(request)
    columns = dict(table.columns) | {"ost": ost, "length": moved}
    time = requests.seconds[request] * ratio(moved, requests["length"][request])
    return replace(requests, table=Table(columns, table.labels)), time


def totals(requests: Requests, by: str | Sequence[str]) -> dict[str, Array]:
    requests, time = (
        _parts_on_osts(requests) if "ost" in listed(by) else (requests, requests.seconds)
    )
    member, count, keys = grouped(requests, by)
    moved, busy = add_up(member, requests.moved, count), busy_time(requests, member, count)
    # A request whose length has wrapped around adds no bytes, so its time must not lower the rate.
    wrapped = requests["length"] < 0
    measured = busy_time(requests, np.where(wrapped, -1, member), count) if wrapped.any() else busy
    figures = {
        "requests": add_up(member, None, count),
        "bytes": moved,
        "time": add_up(member, time, count),
        "busy": busy,
        "bandwidth": ratio(moved, measured),
    }
    return _sorted(keys | figures, list(keys))


def sizes(requests: Requests, by: str | Sequence[str]) -> pd.DataFrame:
    if (wrapped := requests["length"] < 0).any():
        requests = requests.take(~wrapped)  # their size is unknown
    keys = keys_for(requests, by)
    size_class = np.searchsorted(SIZE_EDGES, requests["length"], side="right")
    member, firsts = group(*(requests[key] for key in keys), size_class)
    names = size_classes(SIZE_EDGES.tolist())
    figures = {
        "size": np.array(names, object)[size_class[firsts]],
        "at_least": np.append(0, SIZE_EDGES)[size_class[firsts]],
        "requests": add_up(member, None, len(firsts)),
        "bytes": add_up(member, requests["length"], len(firsts)),
        "time": add_up(member, requests.seconds, len(firsts)),
    }
    return frame(_sorted(requests.values(keys, firsts) | figures, keys))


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


def access(requests: Requests, by: str | Sequence[str]) -> pd.DataFrame:
    member, count, keys = grouped(requests, by)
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
    return frame(_sorted(keys | figures, list(keys)))


def phases(requests: Requests, gap: float | None) -> pd.DataFrame:
    start, end = requests["start"], requests["end"]
    if gap is None and len(requests):
        first, last = requests.span()
        gap = max(min((last - first) / 100, 1.0), float(np.median(requests.seconds)))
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
    who = requests.values(requests.process_keys, firsts[slowest])
    return frame(
        {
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
    )
