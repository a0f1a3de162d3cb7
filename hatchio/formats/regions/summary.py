"""What a RegionTrace says about itself."""

from __future__ import annotations

import numpy as np

from ...base.arrays import add_up, group
from ...base.text import moment, plural, seconds, shorten
from ...table.summary import Summary
from .model import Stays


def summarize(stays: Stays) -> Summary:
    columns, names = stays.columns, stays.categories["name"]
    calls = add_up(columns["name"], None, len(names))
    time = add_up(columns["name"], columns["end"] - columns["start"], len(names))
    counts = [
        (len(stays), "region"),
        (len(group(columns["rank"])[1]), "rank"),
        (int(np.count_nonzero(calls)), "name"),
    ]
    summary = Summary("RegionTrace: " + ", ".join(plural(*each) for each in counts))
    if len(stays):
        first, last = columns["start"].min(), columns["end"].max()
        summary.facts["started"] = f"{moment(stays.origin + first)}, for {seconds(last - first)}"
    summary.table = [["most time, over all ranks", "stays", "their sum"]] + [
        [shorten(names[code], 56), f"{calls[code]:,}", seconds(time[code])]
        for code in np.argsort(-time, kind="stable")[:8].tolist()
        if calls[code]
    ]
    return summary
