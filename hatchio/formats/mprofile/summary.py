"""What a MemoryProfile says about itself."""

from __future__ import annotations

import numpy as np

from ...base.arrays import largest
from ...base.text import moment, plural, seconds
from ...table.summary import Summary
from .model import Samples

_LISTED = 8


def summarize(samples: Samples) -> Summary:
    columns, labels = samples.columns, samples.categories["process"]
    counts = [
        (len(samples), "sample"),
        (len(samples.raw_commands), "run"),
        (len(samples.calls), "call"),
    ]
    summary = Summary("MemoryProfile: " + ", ".join(plural(*each) for each in counts))
    commands = [command for command in dict.fromkeys(samples.commands) if command]
    if commands:
        summary.facts["command"] = commands[0] + f" (and {len(commands) - 1} more)" * (
            len(commands) > 1
        )
    if len(samples):
        first, last = np.fmin.reduce(columns["timestamp"]), np.fmax.reduce(columns["timestamp"])
        summary.facts["started"] = f"{moment(first)}, for {seconds(last - first)}"
        summary.facts["peak"] = f"{samples.peak():.3f} MiB"
    peaks = largest(columns["process"], columns["mem"], len(labels))
    calls = samples.nested.table.columns
    names = samples.calls.labels["name"].names
    by_function = largest(calls["name"], calls["peak"], len(names))
    summary.table = [["", "peak (MiB)"]]
    for code in sorted(1 + np.argsort(-peaks[1:], kind="stable")[: 4 * _LISTED]):
        summary.table.append([f"child {labels[code]}", f"{peaks[code]:.3f}"])
    for code in np.argsort(-by_function, kind="stable")[:_LISTED]:
        peak, sampled = samples.function_peak(names[code])
        summary.table.append([names[code] + " (at entry or exit)" * (not sampled), f"{peak:.3f}"])
    return summary
