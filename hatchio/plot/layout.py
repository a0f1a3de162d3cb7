"""The colours and the lanes of timelines, which need no matplotlib: the explorer has them too."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base.arrays import Array, add_up, run_lengths, run_starts

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart, and
# three from Paul Tol's muted scheme.
BLUE, VERMILION, GREEN = "#0072b2", "#d55e00", "#009e73"
ORANGE, PURPLE, SKY, YELLOW = "#e69f00", "#cc79a7", "#56b4e9", "#f0e442"
COLORS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, "#332288", "#882255", "#999933")
GREY, PALE_GREY = "#909090", "#d9d9d9"
OP_COLORS = {"read": BLUE, "write": VERMILION}
# For names that are drawn beside reads and writes: no blue and no orange.
NAME_COLORS = (
    GREEN,
    "#ddcc77",
    PURPLE,
    "#332288",
    "#999933",
    "#882255",
    "#a6dba0",
    "#9970db",
    "#5c4a1e",
)


@dataclass
class Lanes:
    """Where each interval lies. `names` label the lanes, unless their numbers do."""

    label: str
    lane: Array
    names: Sequence[str] | None = None


@dataclass
class Coloring:
    """A small code for each interval. Higher codes are drawn over lower ones.

    A code whose label is empty has no entry in the legend.
    """

    code: Array
    labels: Sequence[str]
    colors: Sequence[Any]
    title: str | None = None


def by_name(
    codes: Array,
    names: Sequence[str],
    weight: Array,
    title: str | None = None,
    *,
    palette: Sequence[Any] = COLORS,
) -> Coloring:
    """Colour by name. The names with most `weight` get a colour each, and the rest are grey."""
    totals = add_up(codes, weight, len(names))
    starts = run_starts(codes)
    used = np.unique(codes[starts])
    ranked = used[np.argsort(-totals[used], kind="stable")]
    named, others = ranked[: len(palette)], len(ranked) - len(palette)
    table = np.zeros(len(names), np.uint8)
    table[named] = np.arange(1, len(named) + 1)
    rest = names[ranked[-1]] if others == 1 else f"{others:,} more"
    labels = [rest, *(names[code] for code in named)]
    code = np.repeat(table[codes[starts]], run_lengths(starts, len(codes)))
    return Coloring(code, labels, [GREY, *palette[: len(named)]], title)


def thin(x: Array, y: Array, left: float, right: float, columns: int) -> Array:
    """The rows that draw the same curve: the ends, the lowest and the highest of each column."""
    if len(x) <= 4 * columns or not right > left:
        return np.arange(len(x))
    column = np.floor(np.clip((x - left) * (columns / (right - left)), -1, columns))
    starts = run_starts(column, np.isnan(y))
    sizes = run_lengths(starts, len(x))
    keep = [starts, starts + sizes - 1]
    for extreme in (np.fmin, np.fmax):
        at = np.flatnonzero(y == np.repeat(extreme.reduceat(y, starts), sizes))
        keep.append(at[np.minimum(np.searchsorted(at, starts), len(at) - 1)] if len(at) else at)
    return np.unique(np.concatenate(keep))
