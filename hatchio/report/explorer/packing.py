"""Columns as the page holds them: packed, and binned if they would not fit."""

from __future__ import annotations

import base64
import zlib
from typing import Any

import numpy as np

from ...base.arrays import Array, add_up, group
from ...base.text import seconds

Rows = dict[str, Array]
Part = dict[str, Any]
DETAIL = "--time and --ranks (in Python, time= and ranks=) give the detail."
_SUMS = ("seconds", "cpu", "growth", "read", "written", "bytes", "count", "waited")
_TYPES = dict.fromkeys((*_SUMS, "start", "end", "offset"), "f8")
_TYPES |= {"count": "u4", "evidence": "u4", "op": "u1", "module": "u1", "side": "u1"}
_TYPES |= {"seconds": "f4", "waited": "f4", "cpu": "f4"}
_TICK = 2.0**-26  # seconds. Rounding to it leaves a time's last bytes zero, and they pack well.
_MOST_BINS = 1 << 14


def packed(values: Any, dtype: str = "i4") -> Part:
    """A column for ``decode`` in common.js. Bytes are ordered by their place in a number."""
    array = np.ascontiguousarray(values, f"<{dtype}").reshape(-1, 1)
    shuffled = b"".join(plane.tobytes() for plane in array.view(np.uint8).T)
    return {"dtype": dtype, "packed": base64.b64encode(zlib.compress(shuffled, 1)).decode()}


def _packed_rows(rows: Rows) -> Part:
    times = {name: np.rint(rows[name] / _TICK) * _TICK for name in ("start", "end") if name in rows}
    # Folded stacks have counts for seconds, and "f4" holds whole numbers only up to 2**24.
    types = _TYPES | ({"seconds": "f8"} if np.any(rows.get("seconds", 0) > 2**24) else {})
    return {name: packed(each, types.get(name, "i4")) for name, each in (rows | times).items()}


def merged(rows: Rows) -> Rows:
    """One row for all that differ only in their sums."""
    keys = [name for name in rows if name not in _SUMS]
    member, firsts = group(*(rows[name] for name in keys))
    return {
        name: each[firsts] if name in keys else add_up(member, each.astype(float), len(firsts))
        for name, each in rows.items()
    }


def _are_too_many(rows: Rows, most: int) -> bool:
    """Whether a part of very many rows already proves that more than `most` would stay apart."""
    stride = len(rows["rank"]) // (2 * most) | 1
    keys = [each[::stride] for name, each in rows.items() if name not in _SUMS]
    return stride > 1 and len(group(*keys)[1]) > most


def _in_bins(rows: Rows, first: float, width: float) -> Rows:
    """With the numbers of bins for times. A row that is shorter than a bin goes to one."""
    start, end = (
        (np.nan_to_num(rows[name], nan=first) - first) / width for name in ("start", "end")
    )
    middle, is_short = (start + end) / 2, end - start <= 1
    return rows | {
        name: np.where(is_short, middle, edge).clip(0, _MOST_BINS - 1).astype(np.int32)
        for name, edge in (("start", start), ("end", end))
    }


def fitted(rows: Rows, noun: str, most: int, room: int, notes: list[str]) -> tuple[Part, int]:
    """At most so many rows, packed into `room` bytes; and how many ranks a row stands for.

    Rows that do not fit are added up in ever wider bins of time and of ranks, and `notes` gets a
    sentence on that.
    """

    def if_fits(rows: Rows) -> Part | None:
        if len(rows["rank"]) > most:
            return None
        part = _packed_rows(rows)
        return part if sum(len(each["packed"]) for each in part.values()) <= room else None

    count = len(rows["rank"])
    rows = rows | {"count": rows.get("count", np.ones(count, np.uint32))}
    if part := if_fits(rows):
        return part, 1
    bins, step, first, width = 1, 1, 0.0, 0.0
    if "start" in rows:
        bins, first = _MOST_BINS, np.nanmin(rows["start"])
        width = max(np.nanmax(rows["end"]) - first, 1e-6) / bins
        rows = _in_bins(rows, first, width)
    has_offset = rows.pop("offset", None) is not None
    low, high = rows["rank"].clip(0).min(), rows["rank"].max()
    while True:
        groups = (high - low) // step + 1
        is_coarsest = bins == 1 and groups <= 1
        if is_coarsest or not _are_too_many(rows, most):
            shown = dict(rows := merged(rows))
            if width:
                shown |= {"start": first + rows["start"] * width}
                shown |= {"end": first + (rows["end"] + 1) * width}
            if has_offset:
                shown["offset"] = np.full(len(rows["rank"]), -1)
            if (part := if_fits(shown)) or is_coarsest:
                break
        if 2 * groups > bins and groups > 1:
            step *= 2
            place = (rows["rank"] - low) // step
            rows["rank"] = np.where(rows["rank"] < 0, -1, low + place * step)
            if "lane" in rows:
                rows["lane"] = np.where(rows["lane"] < 0, -1, place)
        else:
            bins, width = bins // 2, width * 2
            rows |= {"start": rows["start"] // 2, "end": rows["end"] // 2}
    sizes = [seconds(width)] if width else []
    sizes += [f"{step:,} ranks"] if step > 1 else []
    if sizes:
        notes.append(
            f"The {count:,} {noun} are added up in bins of {' and '.join(sizes)}. {DETAIL}"
        )
    return part or _packed_rows(shown), step
