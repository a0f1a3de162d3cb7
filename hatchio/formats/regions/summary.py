"""What a RegionTrace says about itself."""

from __future__ import annotations

import numpy as np

from ...base.arrays import Array, add_up, group
from ...base.text import moment, plural, seconds, shorten
from ...table.summary import Summary
from .model import Regions

_LISTED = 8


def _table(regions: Regions, longest: Array) -> list[list[str]]:
    """The stays in some regions and their time. Labelled runs stand side by side."""
    names, time = regions.categories["name"], regions["end"] - regions["start"]
    labels = list(regions.categories["source"][:_LISTED]) if regions.is_labelled else [""]
    table = [["most time, over all ranks"], *([shorten(names[code], 56)] for code in longest)]
    for run, label in enumerate(labels):
        name = np.where(regions["source"] == run, regions["name"], -1) if label else regions["name"]
        counts, sums = add_up(name, None, len(names)), add_up(name, time, len(names))
        table[0] += [f"{shorten(label, 20)}: stays" if label else "stays", "their sum"]
        for row, code in zip(table[1:], longest):
            row += [f"{counts[code]:,}", seconds(sums[code])]
    return table


def summarize(regions: Regions) -> Summary:
    names = len(regions.categories["name"])
    used = np.flatnonzero(add_up(regions["name"], None, names))
    counts = [
        (len(regions), "region"),
        (len(group(regions["rank"])[1]), "rank"),
        (len(used), "name"),
    ]
    if regions.is_labelled:
        counts.append((len(regions.categories["source"]), "run"))
    summary = Summary("RegionTrace: " + ", ".join(plural(*each) for each in counts))
    if len(regions) and not regions.is_labelled:
        first, last = regions["start"].min(), regions["end"].max()
        summary.facts["started"] = f"{moment(regions.origin + first)}, for {seconds(last - first)}"
    time = add_up(regions["name"], regions["end"] - regions["start"], names)
    summary.table = _table(regions, used[np.argsort(-time[used], kind="stable")[:_LISTED]])
    return summary
