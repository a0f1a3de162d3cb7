"""What a RegionTrace says about itself."""

from __future__ import annotations

import numpy as np

from ...base.arrays import Array, add_up
from ...base.text import moment, plural, seconds, shorten
from ...table.summary import Summary
from .model import Regions

_LISTED = 8


def _table(regions: Regions, longest: Array) -> list[list[str]]:
    """The calls of some regions and their time. Labelled runs stand side by side."""
    names, time = regions.categories["name"], regions["end"] - regions["start"]
    processes = regions.processes
    table = [["most time, over all ranks"], *([shorten(names[code], 56)] for code in longest)]
    for run in np.unique(processes.run)[:_LISTED]:
        label = processes.runs[run] if processes.runs else ""
        name = np.where((processes.run == run)[processes.of_row], regions["name"], -1)
        counts, sums = add_up(name, None, len(names)), add_up(name, time, len(names))
        table[0] += [f"{shorten(label, 20)}: calls" if label else "calls", "their sum"]
        for row, code in zip(table[1:], longest):
            row += [f"{counts[code]:,}", seconds(sums[code])]
    return table


def summarize(regions: Regions) -> Summary:
    names = len(regions.categories["name"])
    used = np.flatnonzero(add_up(regions["name"], None, names))
    processes = regions.processes
    counts = [(len(regions), "call"), (len(used), "region"), (len(set(processes.rank)), "rank")]
    if processes.runs:
        counts.append((len(set(processes.run)), "run"))
    summary = Summary("RegionTrace: " + ", ".join(plural(*each) for each in counts))
    if len(regions) and not processes.runs:
        first, last = regions["start"].min(), regions["end"].max()
        summary.facts["started"] = f"{moment(regions.origin + first)}, for {seconds(last - first)}"
    time = add_up(regions["name"], regions["end"] - regions["start"], names)
    summary.table = _table(regions, used[np.argsort(-time[used], kind="stable")[:_LISTED]])
    return summary
