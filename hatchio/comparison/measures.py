"""What a result measured, as tables of named quantities."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import add_up, group, largest, ratio
from ..formats.darshan import overview
from ..formats.darshan.counters import Counters
from ..formats.darshan.job import has_whole_seconds
from ..formats.darshan.model import Log
from ..formats.darshan.modules import OPS, TRACED, in_prose
from ..formats.darshan.performance import job_figures
from ..formats.darshan.requests import Requests
from ..formats.darshan.totals import busy_time, totals_of
from ..formats.mprofile.model import Samples
from ..formats.pstats.model import Functions
from ..formats.regions.model import Regions
from ..formats.run.findings.traffic import DONE, Traffic
from ..formats.run.losses import ending
from ..formats.run.memory import total_peak
from ..formats.run.model import Recorded
from ..formats.run.summary import duration
from ..formats.stacks.model import LIBRARY_FILE, Stacks
from ..formats.stacks.summary import Account, function_in, own_weights
from ..graph.labels import in_any_cell, short_name
from ..table.result import model_of

TOTALS, LAYERS, FINDINGS = "in all", "in each layer", "at stake in findings"
FUNCTIONS, REGIONS, PEAKS = "time in your functions", "own time of regions", "peak in functions"
WALL_TIME, RUN_TIME, TOTAL_TIME, IO_TIME = "wall time", "run time", "total time", "I/O time"
PEAK, CPU_TIME, TOTAL_COUNT = "peak memory", "CPU time", "total count"
_MIB = 2**20
_CPU_TICK = 0.01  # seconds, by which the kernel may count CPU time
_MOST_CALLERS = 200  # of libraries, between a function and the user's code


class Quantity(NamedTuple):
    """A value, its unit, and how far its clock or its samples may be off. NaN is unknown."""

    value: float
    unit: str = ""
    error: float = 0.0


Quantities = dict[str, Quantity]


@dataclass
class Measures:
    """A name that `TOTALS` lacks was not measured. One that another table lacks is zero."""

    name: str
    tables: dict[str, Quantities] = field(default_factory=lambda: {TOTALS: {}})
    recorded: set[str] = field(default_factory=set)  # what the figures and findings rest on
    failure: str = ""  # why the program did not do all its work
    is_partial: bool = False

    @property
    def totals(self) -> Quantities:
        return self.tables[TOTALS]


def _add_counters(to: Measures, log: Log, counters: Counters) -> None:
    figures = job_figures(log)
    took = figures["time_by_slowest"]
    moved = np.nansum(figures["bandwidth"] * took)
    to.totals[IO_TIME] = Quantity(took.max(), "s")
    to.totals["bandwidth"] = Quantity(moved / (took.max() or np.nan), "B/s")
    for done in DONE:
        to.totals[f"bytes {done}"] = Quantity(figures[f"bytes_{done}"].sum(dtype=float), "B")
    if layouts := counters.layouts:
        file, firsts = group(layouts.log, layouts.file)
        widest = largest(file, layouts.ost_count.astype(float), len(firsts))
        to.totals["stripes of a file"] = Quantity(widest.mean())
    for module in overview.IO_MODULES:
        if (records := counters.records.get(module)) is None:
            continue
        calls = overview.operations(records)
        for kind in ("opens", "seeks"):
            made = sum(each.made for each in calls if each.name.endswith(kind))
            to.tables[LAYERS][f"{in_prose(module)} {kind}"] = Quantity(made)
        if module == "MPIIO":
            moving = [each for each in calls if each.op in OPS]
            together = sum(n.made for n in moving if n.name.startswith(("collective", "split")))
            share = 100 * together / max(sum(each.made for each in moving), 1)
            to.tables[LAYERS]["MPI-IO collective share"] = Quantity(share, "%")


def _slowest(requests: Requests) -> float:
    processes = requests.processes
    return float(busy_time(requests, processes.of_row, len(processes)).max(initial=0))


def _add_requests(to: Measures, log: Log) -> None:
    """As for counters, the time and the rate are those of the layer that the program waited in."""
    layers = [log.requests_of(module) for module in TRACED]
    took, waited = max(zip(map(_slowest, layers), layers), key=lambda each: each[0])
    to.totals[IO_TIME] = Quantity(took, "s")
    to.totals["bandwidth"] = Quantity(waited.moved.sum() / (took or np.nan), "B/s")
    requests = log.counted_requests
    moved = add_up(requests["op"], requests.moved, len(OPS))
    to.totals.update({f"bytes {done}": Quantity(n, "B") for done, n in zip(DONE, moved)})
    if (stripes := requests.stripes()) is not None and stripes[1].any():
        to.totals["stripes under a request"] = Quantity(stripes[1][stripes[1] > 0].mean())


def _add_io(to: Measures, log: Log) -> None:
    log = log.asked()
    to.tables[LAYERS] = {}
    if len(log):
        sums = totals_of(log.rows, ["module", "op"])
        for module, op, made, moved in zip(
            sums["module"], sums["op"], sums["requests"], sums["bytes"]
        ):
            if op in OPS and made:
                to.tables[LAYERS][f"{in_prose(module)} {op}s"] = Quantity(made)
                to.tables[LAYERS][f"{in_prose(module)} mean {op}"] = Quantity(moved / made, "B")
    if log.has_trace:
        to.recorded.add("a trace")
    if log.counters is None:
        _add_requests(to, log)
    else:
        to.recorded.add("counters")
        _add_counters(to, log, log.counters)


def _add_job(to: Measures, log: Log) -> None:
    jobs = log.jobs
    resolution = 1.0 if any(map(has_whole_seconds, jobs)) else 0.0
    to.totals[RUN_TIME] = Quantity((jobs.delay + jobs.run_time).max(), "s", resolution)
    if log.counters is not None and np.isnan(jobs.run_time).any():
        to.failure = "never finished"
    _add_io(to, log)


def _add_folded(to: Measures, stacks: Stacks) -> None:
    """Counts have no unit, so they meet only other counts. Each may be off by twice its root."""
    own, is_timed = own_weights(stacks), "time" in stacks.figures
    period = own.total() / (stacks["count"].sum() or 1)

    def quantity(value: float) -> Quantity:
        return Quantity(value, "s" if is_timed else "", 2 * abs(period * value) ** 0.5)

    to.totals[TOTAL_TIME if is_timed else TOTAL_COUNT] = quantity(own.total())
    title = FUNCTIONS if is_timed else "count in functions"
    to.tables[title] = {name: quantity(value) for name, value in own.items()}


def _add_stacks(to: Measures, stacks: Stacks) -> None:
    if stacks.is_folded:
        _add_folded(to, stacks)
        return
    account = Account(stacks)
    whole = account.time.sum()
    period = whole / max(account.samples, 1)
    to.totals[TOTAL_TIME] = Quantity(whole, "s", period * len(stacks.lanes[1]))
    to.totals[CPU_TIME] = Quantity(stacks["cpu"].sum(), "s", _CPU_TICK)
    for done, moved in zip(DONE, Traffic(stacks).moved):
        to.totals[f"{done}, by the kernel's count"] = Quantity(moved.sum(), "B")
    times = defaultdict[str, float](float)
    for row in account.own() or account.libraries():
        times[in_any_cell(row.name)] += row.time
    # Twice the standard error of a share of the samples, and one sample for where they fell.
    to.tables[FUNCTIONS] = {
        name: Quantity(time, "s", period + 2 * (period * time * abs(1 - time / whole)) ** 0.5)
        for name, time in times.items()
    }


def _add_profile(to: Measures, functions: Functions) -> None:
    """A library's time passes to its callers, each by its share, until it is in the user's code."""
    if len(functions) == 0:
        to.failure = "has no functions"
        return
    merged = functions.merged()
    names, files = merged.table.values(["name", "file"], np.arange(len(merged))).values()
    is_passed = np.array([file == "~" or bool(LIBRARY_FILE.search(file)) for file in files], bool)
    caller, callee = (merged.edges.columns[end] for end in ("caller", "callee"))
    weight = np.nan_to_num(merged.weights()[0]) * (is_passed[callee] & (caller != callee))
    of_callee = add_up(callee, weight, len(merged))
    share = np.nan_to_num(ratio(weight, of_callee[callee]))
    time = np.nan_to_num(merged["time"])
    to.totals[TOTAL_TIME] = Quantity(time.sum(), "s")
    for _ in range(_MOST_CALLERS):
        time = time * (of_callee == 0) + add_up(caller, time[callee] * share, len(merged))
    times = defaultdict[str, float](float)
    for name, file, spent in zip(names, files, time):
        times[in_any_cell(function_in(short_name(name), "" if file == "~" else file))] += spent
    to.tables[FUNCTIONS] = {name: Quantity(spent, "s") for name, spent in times.items()}


def _add_regions(to: Measures, regions: Regions) -> None:
    if len(regions):
        to.totals.setdefault(
            WALL_TIME, Quantity(regions["end"].max() - regions["start"].min(), "s")
        )
    own = zip(regions.categories["name"], regions.own_time_of_names())
    to.tables[REGIONS] = {name: Quantity(time, "s") for name, time in own}


def _add_memory(to: Measures, samples: Samples) -> None:
    if len(samples):
        times = samples["timestamp"][samples["process"] == 0]
        lasted = np.ptp(samples["timestamp"])
        period = lasted * len(samples.runs) / max(len(times) - 1, 1)
        to.totals[WALL_TIME] = Quantity(lasted, "s", period)
        to.totals[PEAK] = Quantity(np.fmax.reduce(samples["mem"]) * _MIB, "B", _MIB)
    names = samples.calls.labels["name"].names
    peaks, _ = samples.peaks_of_groups(samples.nested.table.columns["name"], len(names))
    to.tables[PEAKS] = {name: Quantity(peak * _MIB, "B", _MIB) for name, peak in zip(names, peaks)}


def _failure(run: Recorded) -> str:
    statuses = run["status"][run["parent"] == 0]
    if len(statuses) < max(run.ranks, 1) or np.isnan(statuses).any():
        return "was killed, or is still running"
    return f"ended with {ending(int(statuses[statuses != 0][0]))}" if statuses.any() else ""


def _add_run(to: Measures, run: Recorded) -> None:
    to.failure = _failure(run)
    to.totals[WALL_TIME] = Quantity(duration(run), "s")
    peak = np.fmax.reduce(run["peak"], initial=np.nan)
    if run.samples and len(run) > 1:
        peak = np.fmax(peak, total_peak(run))
    peak = np.fmax.reduce([peak, *(of_command for _, of_command in run.commands if of_command)])
    to.totals[PEAK] = Quantity(peak * _MIB, "B", _MIB)
    if run.profile:
        to.recorded.add("cProfile, which slows a program")
        _add_profile(to, model_of(run.profile))
    if run.stack_samples:
        to.recorded.add("samples")
        _add_stacks(to, run.stack_samples)
    if run.cpu:  # it has the threads of C and the commands too, but no worker that lives on
        sampled = to.totals.get(CPU_TIME, Quantity(0)).value
        to.totals[CPU_TIME] = Quantity(max(sum(run.cpu), sampled), "s", _CPU_TICK)
    if run.region_calls is not None:
        _add_regions(to, run.region_calls)
    if run.io is not None:
        _add_io(to, model_of(run.io))


_ADDERS: dict[type, Any] = {
    Log: _add_job,
    Recorded: _add_run,
    Stacks: _add_stacks,
    Functions: _add_profile,
    Regions: _add_regions,
    Samples: _add_memory,
}


def measures_of(name: str, result: Any) -> Measures:
    """The measures of anything that `hatchio.read` gives. None depends on a file's folder."""
    measures, model = Measures(name), model_of(result)
    _ADDERS[type(model)](measures, model)
    if isinstance(model, Log | Recorded):
        found, stakes = result.findings(), dict[str, Quantity]()
        for each in found:  # the costliest of a kind comes first
            stakes.setdefault(each.kind, Quantity(each.seconds, "s"))
        measures.tables[FINDINGS], measures.is_partial = stakes, found.partial
    return measures
