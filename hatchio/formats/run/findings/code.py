"""The lines of code that some samples are put down to."""

from __future__ import annotations

import numpy as np

from ....base.arrays import Array, add_up, group
from ...darshan.findings.result import CodeLine
from ...stacks.model import Stacks

_MOST_LINES = 100


def lines_of(stacks: Stacks, of_site: Array, whole: float | None = None) -> list[CodeLine]:
    """The user's innermost lines, by a weight of each site. Shares are of `whole` or the sum."""
    frames = stacks.frames
    line, firsts = group(*(frames.columns[name] for name in ("function", "file", "line")))
    sums = add_up(line[stacks.answerable], of_site, len(firsts))
    order = np.argsort(-sums, kind="stable")[: min(np.count_nonzero(sums > 0), _MOST_LINES)]
    places = frames.values(["function", "file", "line"], firsts[order]).values()
    total = max(whole or 0.0, float(sums.sum()))
    return [
        CodeLine(str(function), str(file), int(number), float(weight / total))
        for function, file, number, weight in zip(*places, sums[order])
    ]
