"""The names, the ranks and the span of time that a user asks for, in one form."""

from __future__ import annotations

import math
from collections.abc import Iterable
from numbers import Number
from typing import Any

import numpy as np

from ..base.arrays import Array

Ranks = int | Iterable[int] | None
Span = tuple[float | None, float | None] | None


def listed(names: str | Iterable[str]) -> list[str]:
    """One name, or several. What is neither is left for the check of the names to refuse."""
    return [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)


def either(rank: Ranks, ranks: Ranks) -> Ranks:
    """``rank=`` and ``ranks=`` mean the same everywhere."""
    if rank is not None and ranks is not None:
        raise TypeError("give rank or ranks, not both")
    return ranks if rank is None else rank


def rank_array(ranks: Ranks) -> Array | None:
    """The ranks, sorted and distinct."""
    if ranks is None:
        return None
    listed: Any = [ranks] if isinstance(ranks, Number) else ranks
    array = np.asarray(listed if hasattr(listed, "__array__") else list(listed)).ravel()
    if len(array) and (array.dtype.kind not in "iuf" or (array != np.round(array)).any()):
        raise TypeError(f"ranks must be whole numbers, not {ranks!r}")
    return np.unique(array.astype(np.int64))


def time_span(time: Span) -> tuple[float, float] | None:
    if time is None:
        return None
    try:
        first, last = time
        span = (
            -math.inf if first is None else float(first),
            math.inf if last is None else float(last),
        )
    except (TypeError, ValueError):
        raise TypeError(f"time must be a pair (from, to) in seconds, not {time!r}") from None
    if not span[0] <= span[1]:
        raise ValueError(f"time must run from earlier to later, not {time!r}")
    return span
