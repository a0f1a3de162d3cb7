"""What a RegionTrace says about itself."""

from __future__ import annotations

import numpy as np

from ...base.arrays import Array, add_up, group
from ...base.text import moment, plural, seconds, shorten
from ...table.summary import Summary
from .model import Stays

_LISTED = 8


def _table(stays: Stays, longest: Array) -> list[list[str]]:
    """The stays in some regions and their time. Labelled runs stand side by side."""
    names, time = stays.categories["name"], stays["end"] - stays["start"]
    labels = list(stays.categories["source"][:_LISTED]) if stays.is_labelled else [""]
    table = [["most time, over all ranks"], *([shorten(names[code], 56)] for code in longest)]
    for run, label in enumerate(labels):
        name = np.where(stays["source"] == run, stays["name"], -1) if label else stays["name"]
        counts, sums = add_up(name, None, len(names)), add_up(name, time, len(names))
        table[0] += [f"{shorten(label, 20)}: stays" if label else "stays", "their sum"]
        for row, code in zip(table[1:], longest):
            row += [f"{counts[code]:,}", seconds(sums[code])]
    return table


def summarize(stays: Stays) -> Summary:
    names = len(stays.categories["name"])
    used = np.flatnonzero(add_up(stays["name"], None, names))
    counts = [(len(stays), "region"), (len(group(stays["rank"])[1]), "rank"), (len(used), "name")]
    if stays.is_labelled:
        counts.append((len(stays.categories["source"]), "run"))
    summary = Summary("RegionTrace: " + ", ".join(plural(*each) for each in counts))
    if len(stays) and not stays.is_labelled:
        first, last = stays["start"].min(), stays["end"].max()
        summary.facts["started"] = f"{moment(stays.origin + first)}, for {seconds(last - first)}"
    time = add_up(stays["name"], stays["end"] - stays["start"], names)
    summary.table = _table(stays, used[np.argsort(-time[used], kind="stable")[:_LISTED]])
    return summary
