"""What a CallProfile says about itself."""

from __future__ import annotations

import numpy as np

from ...base.arrays import Array, add_up, distinct, group, largest
from ...base.text import plural, seconds, short_names, shorten
from ...graph.labels import short_name, short_path
from ...table.summary import Summary
from .hierarchy import doubt
from .model import IDENTITY, TIMES, UNRELIABLE, Functions

_MOST_FUNCTIONS = 5
_LEAST_SLOWDOWN = 1.05
_MOST_RUNS = 8
_WIDEST_NAME, _WIDEST_PLACE = 40, 28


def _labels(functions: Functions, rows: Array, *, with_lines: bool) -> list[str]:
    """The name and the place are shortened apart, so that neither crowds out the other."""
    identities = list(zip(*functions.table.values(IDENTITY, rows).values()))

    def label(identity: tuple[str, str, int], parts: int) -> str:
        name, file, line = identity
        name = shorten(short_name(name), _WIDEST_NAME)
        if file in ("~", ""):
            return name
        place = short_path(file, parts) + (f":{line}" if line and with_lines else "")
        return f"{name} ({shorten(place, _WIDEST_PLACE)})"

    short = [label(each, parts=1) for each in identities]
    return [
        text if short.count(text) == 1 else label(each, parts=2)
        for text, each in zip(short, identities)
    ]


def _heaviest(times: Array) -> Array:
    return np.argsort(-np.nan_to_num(times), kind="stable")[:_MOST_FUNCTIONS]


def _table(merged: Functions) -> list[list[str]]:
    unit = "samples" if "sampler" in merged.writers else "calls"
    table = [["most own time", unit, *TIMES]]
    rows = _heaviest(merged["time"])
    for row, label in zip(rows, _labels(merged, rows, with_lines=True)):
        calls = f"{merged['calls'][row]:,}" if merged["calls"][row] >= 0 else "?"
        table.append([label, calls, *(seconds(merged[key][row]) for key in TIMES)])
    return table


def _table_of_runs(functions: Functions, runs: Array) -> list[list[str]]:
    """A column for each run. Lines and folders move between runs, so they tell nothing apart."""
    files = np.array([short_path(file) for file in functions.categories["file"]], object)
    file = np.unique(files, return_inverse=True)[1][functions["file"]]
    function, firsts = group(file, functions["name"])
    processes = functions.processes
    source, count = processes.run[processes.of_row], len(processes.runs)
    pair, pairs = group(function, source)
    highest = largest(function[pairs], add_up(pair, functions["time"], len(pairs)), len(firsts))

    def row(label: str, chosen: Array) -> list[str]:
        times = add_up(chosen, functions["time"], count)
        present = add_up(chosen, None, count)
        return [label, *(seconds(times[run]) if present[run] else "-" for run in runs)]

    labels = [shorten(label, 16) for label in short_names([processes.runs[run] for run in runs])]
    table = [["most own time", *labels]]
    shown = _heaviest(highest)
    for each, label in zip(shown, _labels(functions, firsts[shown], with_lines=False)):
        table.append(row(label, np.where(function == each, source, -1)))
    return [*table, row("all functions", source)]


def _facts_of_processes(functions: Functions) -> dict[str, str]:
    """How many there are, and which has most of the time."""
    processes = functions.processes
    if len(processes) < 2:
        return {"time": seconds(np.nansum(functions["time"]))}
    times = add_up(processes.of_row, functions["time"], len(processes))
    most = shorten(processes.names[times.argmax()], _WIDEST_NAME)
    return {
        "ranks" if processes.keys == ["rank"] else "files": f"{len(times):,}, summed below",
        "time": f"{seconds(times.sum())}: from {seconds(times.min())} each "
        f"to {seconds(times.max())} in {most}",
    }


def cost_of(functions: Functions) -> str:
    if functions.slowdown < _LEAST_SLOWDOWN:
        return "cProfile hardly slowed the program"
    return (
        f"cProfile made the program take about {functions.slowdown:.1f} times as long, "
        "so functions with many short calls look too slow"
    )


def summarize(functions: Functions) -> Summary:
    processes = functions.processes
    merged = functions.merged() if processes.keys else functions
    sizes = f"{plural(len(merged), 'function')}, {plural(len(merged.edges), 'edge')}"
    summary = Summary(f"CallProfile: {sizes}")
    summary.facts["written by"] = ", ".join(dict.fromkeys(functions.writers))
    if functions.slowdown:
        summary.facts["cost"] = cost_of(functions)
    runs = distinct(processes.run)
    if processes.runs and len(runs):
        summary.facts["runs"] = f"{len(runs):,}"
        if len(runs) > _MOST_RUNS:
            summary.facts["runs"] += f", of which the first {_MOST_RUNS} stand below"
        if "rank" in processes.keys:
            summary.facts["runs"] += ", each summed over its ranks"
        summary.table = _table_of_runs(functions, runs[:_MOST_RUNS])
    else:
        summary.facts |= _facts_of_processes(functions)
        summary.table = _table(merged)
    is_said = any(note.kind == UNRELIABLE for note in functions.notes)
    if not is_said and doubt(merged):
        summary.facts["caution"] = "the edges contradict the totals, so time (inc) is in doubt"
    return summary
