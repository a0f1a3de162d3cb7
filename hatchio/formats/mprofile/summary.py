"""What a MemoryProfile says about itself."""

from __future__ import annotations

import numpy as np

from ...base.arrays import group
from ...base.text import moment, plural, seconds
from ...table.summary import Summary
from .model import Samples

_MOST_FUNCTIONS = 8
_MOST_CURVES = 32
_MISSED = 1.05  # a reading so far above the highest sample is a peak that the sampler missed


def _command(samples: Samples) -> str:
    all_commands = np.array(samples.commands, object)[samples.runs]
    commands = [command for command in dict.fromkeys(all_commands) if command]
    if len(commands) > 1:
        return f"{commands[0]} (and {len(commands) - 1} more)"
    return "".join(commands)


def _has_ranks(samples: Samples) -> bool:
    """Whether its runs are the ranks of one job."""
    return samples.processes.keys == ["rank"] and len(samples.processes) == len(samples.runs)


def _started(samples: Samples) -> str:
    first, last = np.fmin.reduce(samples["timestamp"]), np.fmax.reduce(samples["timestamp"])
    if len(samples.runs) > 1 and not _has_ranks(samples):
        return f"{moment(first)}, and the last run ended {seconds(last - first)} later"
    return f"{moment(first)}, for {seconds(last - first)}"


def _peak(samples: Samples) -> str:
    """The largest process leads, since the main one may be a mere launcher."""
    curves = samples.by_curve
    curve = int(np.nan_to_num(curves.peak, nan=-np.inf).argmax())
    text = f"{curves.peak[curve]:.3f} MiB"
    if not samples.is_mixed and (name := samples.curve_name(curve, {})):
        text += f" in {name}"
    if curves.process[curve]:
        text += f"; the main process has {samples.peak():.3f} MiB"
    calls = samples.calls.columns
    reading = np.fmax.reduce(np.fmax(calls["mem_start"], calls["mem_end"]), initial=np.nan)
    if reading > _MISSED * curves.peak[curve]:
        text += f"; between the samples, a call's entry or exit has {reading:.3f} MiB"
    return text


def _curve_rows(samples: Samples) -> list[list[str]]:
    """A row for each of the highest curves that has a name of its own."""
    curves = samples.by_curve
    listed = ~np.isnan(curves.peak) & ~curves.is_mark
    if len(samples.runs) < 2 or samples.is_mixed:
        listed &= curves.process > 0
    known = np.flatnonzero(listed)
    shown = np.sort(known[np.argsort(-curves.peak[known], kind="stable")[:_MOST_CURVES]])
    rows = [[samples.curve_name(curve, {}), f"{curves.peak[curve]:.3f}"] for curve in shown]
    if more := len(known) - len(shown):
        rows.append([f"and {more:,} more", f"≤ {curves.peak[shown].min():.3f}"])
    return rows


def _function_rows(samples: Samples) -> list[list[str]]:
    """The highest peaks of functions in each labelled run."""
    calls, names = samples.nested.table.columns, samples.calls.labels["name"].names
    labels = samples.processes.runs
    keys = ("source", "name") if labels else ("name",)
    function, firsts = group(*(calls[key] for key in keys))
    peaks, is_sample = samples.peaks_of_groups(function, len(firsts))
    rows = []
    for each in np.argsort(-peaks, kind="stable")[:_MOST_FUNCTIONS]:
        name = names[calls["name"][firsts[each]]]
        if labels:
            name = f"{labels[calls['source'][firsts[each]]]}, {name}"
        if not is_sample[each]:
            name += " (at entry or exit)"
        rows.append([name, f"{peaks[each]:.3f}"])
    if more := len(firsts) - len(rows):
        rows.append([f"and {plural(more, 'more function')}", ""])
    return rows


def summarize(samples: Samples) -> Summary:
    sizes = [
        plural(len(samples), "sample"),
        plural(len(samples.runs), "rank" if _has_ranks(samples) else "run"),
        plural(len(samples.calls), "call"),
    ]
    summary = Summary("MemoryProfile: " + ", ".join(sizes))
    if command := _command(samples):
        summary.facts["command"] = command
    if len(samples):
        summary.facts["started"] = _started(samples)
        summary.facts["peak"] = _peak(samples)
    summary.table = [["", "peak (MiB)"], *_curve_rows(samples), *_function_rows(samples)]
    return summary
