"""What a CallProfile says about itself."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...base.text import plural, seconds, shorten
from ...table.summary import Summary
from .model import TIMES, Functions


def summarize(functions: Functions) -> Summary:
    files = len(functions.writers)
    profile = functions.merged() if files > 1 else functions
    columns: dict[str, Any] = dict(profile.columns)
    sizes = f"{plural(len(profile), 'function')}, {plural(len(profile.edges), 'edge')}"
    summary = Summary(f"CallProfile: {sizes}")
    if files > 1:
        summary.facts["ranks" if "rank" in functions.columns else "files"] = (
            f"{files:,}, summed below"
        )
    unit = "samples" if "sampler" in functions.writers else "calls"
    summary.facts["written by"] = ", ".join(dict.fromkeys(functions.writers))
    summary.facts["time"] = seconds(np.nansum(columns["time"]))
    summary.table = [["most own time", unit, "time", "time (inc)"]]
    for row in np.argsort(-np.nan_to_num(columns["time"]), kind="stable")[:5].tolist():
        name, file = (functions.categories[key][columns[key][row]] for key in ("name", "file"))
        place = (
            f" ({file.rpartition('/')[2]}:{columns['line'][row]})" if columns["line"][row] else ""
        )
        calls = f"{columns['calls'][row]:,}" if columns["calls"][row] >= 0 else "?"
        summary.table.append(
            [shorten(name + place, 56), calls, *(seconds(columns[key][row]) for key in TIMES)]
        )
    return summary
