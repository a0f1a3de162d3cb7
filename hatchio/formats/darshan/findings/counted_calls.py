"""Faults in the calls that a job chose, which no trace shows."""

from __future__ import annotations

import numpy as np

from ....base.arrays import Array, add_up
from ....base.text import plural, seconds, size
from .counted import OPS, Inspection, Op, share_of
from .counted_sizes import Part, time_of, under
from .verdicts import Fault

_SLOW_CALL = 0.1  # seconds: more than a working metadata server takes
_WORTH_JOINING = 1 << 20
_BULK = 16 << 20
_TERMINAL = ("<STDOUT>", "<STDERR>")


def _seeking_streams(inspection: Inspection) -> Array:
    """The rows of STDIO whose metadata time is that of moving about in a stream."""
    return inspection.rows_of("STDIO") & (
        inspection.counter("SEEKS") > inspection.counters["opens"]
    )


def _least_calls(inspection: Inspection, cost: Array, usually: int) -> int:
    """A few slow calls happen by chance, unless they are very slow."""
    return 0 if inspection.by_process(cost).max() >= 1 else usually


def _metadata_cause(calls: dict[str, Array], ranks: Array, cost: Array) -> str:
    """Each row's calls count by the time that they took."""
    total = sum(calls.values(), np.zeros(len(cost)))
    if cost[cost > _SLOW_CALL * total].sum() > cost.sum() / 2:
        return "waiting"
    # A seek needs no server, and so costs far less than the other calls.
    weights = calls | {"seek": calls["seek"] / 100}
    whole = sum(weights.values(), np.zeros(len(cost)))
    blamed = {name: cost * share_of(weight, whole) for name, weight in weights.items()}
    costliest = max(blamed, key=lambda name: blamed[name].sum())
    if costliest != "open":
        return f"{costliest}s"
    is_reopened = calls["open"] >= 2 * ranks
    return (
        "reopening"
        if 2 * blamed["open"][is_reopened].sum() > blamed["open"].sum()
        else "many files"
    )


def metadata(inspection: Inspection) -> Fault | None:
    counters = inspection.counters
    rows = inspection.counted & ~_seeking_streams(inspection) & (counters["meta_time"] > 0)
    # The few opens of a module that costs next to nothing would only blur the counts.
    of_module = add_up(counters["module"], counters["meta_time"] * rows, len(counters.places))
    rows &= (100 * of_module >= of_module.sum())[counters["module"]]
    cost = counters["meta_time"] * rows
    calls = {
        "open": counters["opens"] * rows.astype(float),
        "stat": inspection.counter("STATS") * rows,
        "seek": inspection.counter("SEEKS") * rows,
    }
    totals = {name: round(count.sum()) for name, count in calls.items()}
    listed = [plural(count, name) for name, count in totals.items() if count]
    return inspection.fault(
        "metadata",
        (np.zeros(len(cost)), cost),
        calls["open"] + calls["stat"] + calls["seek"],
        f"Metadata takes {seconds(cost.sum())} in all, for {', '.join(listed) or 'its calls'}",
        least=_least_calls(inspection, cost, inspection.limits.min_requests),
        cause=_metadata_cause(calls, inspection.ranks, cost),
        figures={f"{name}s": count for name, count in totals.items()} | {"time": float(cost.sum())},
    )


def syncs(inspection: Inspection) -> Fault | None:
    """Without a trace, their time can be told from that of writing only if most writes have one."""
    counters, calls = inspection.counters, inspection.syncs
    follow_most = inspection.untraced & (2 * calls >= counters["writes"]) & (calls > 0)
    follow_most &= calls >= inspection.limits.few_requests * inspection.ranks
    cost = np.where(follow_most, counters["write_time"], inspection.sync_time)
    calls = calls * (cost > 0)
    with_writes = ", with the writes before them" if follow_most.any() else ""
    return inspection.fault(
        "fsync",
        (np.zeros(len(cost)), cost),
        calls,
        f"{plural(round(calls.sum()), 'call')} of fsync or fdatasync take {seconds(cost.sum())} in "
        f"all{with_writes}",
        least=_least_calls(inspection, cost, inspection.limits.few_requests),
        figures={"time": float(cost.sum())},
    )


def _stdio_cause(inspection: Inspection, row: int, calls: Array) -> str:
    counters = inspection.counters
    if counters.files.names[counters["file"][row]] in _TERMINAL:
        return "terminal"
    if counters.moved[row] >= calls[row] * inspection.limits.small:
        return "bulk"
    flushes = inspection.counter("FLUSHES")[row]
    return "flushes" if flushes >= max(calls[row] / 10, 10) else "small"


def stdio(inspection: Inspection) -> Fault | None:
    counters = inspection.counters
    rows = inspection.rows_of("STDIO") & inspection.counted
    if not rows.any():
        return None
    reading = counters["read_time"] * rows + counters["meta_time"] * _seeking_streams(inspection)
    writing = counters["write_time"] * rows
    calls = (counters["reads"] + counters["writes"]) * rows.astype(float)
    moved, time = int(counters.moved[rows].sum(dtype=float)), float((reading + writing).sum())
    flushes = round(inspection.counter("FLUSHES")[rows].sum())
    cause = _stdio_cause(inspection, inspection.costliest(reading + writing), calls)
    flushing = f", with {flushes:,} flushes," if cause == "flushes" else ""
    return inspection.fault(
        "STDIO",
        (reading, writing),
        calls,
        f"{plural(round(calls.sum()), 'call')} such as fread and fwrite{flushing} take "
        f"{seconds(time)} in all to move {size(moved)}",
        least=0 if moved >= _BULK else inspection.limits.min_requests,
        cause=cause,
        figures={"bytes": moved, "time": time, "flushes": flushes},
    )


def _independent(inspection: Inspection, op: Op) -> tuple[Array, Array]:
    """The independent calls that collective ones would serve better, and their seconds."""
    counters = inspection.counters
    mpiio, posix = inspection.rows_of("MPIIO"), inspection.rows_of("POSIX")
    independent = inspection.counter(f"INDEP_{op.plural}") * mpiio
    others = counters[op.requests] - independent
    small = under(inspection, op, _WORTH_JOINING)
    count = (small.requests - others).clip(0, independent)
    time = time_of(inspection, op, Part(count, small.moved * share_of(count, small.requests)))

    # A large call through a view with holes falls apart into small requests.
    calls = inspection.of_file(counters[op.requests], mpiio)
    falls_apart = inspection.of_file(small.requests, posix) >= 4 * calls
    falls_apart &= mpiio & (inspection.of_file(others, mpiio) == 0)
    count = np.where(falls_apart, independent, count)
    time = np.where(falls_apart, counters[op.time], time)

    # One rank's calls, such as those that write a header, cannot be joined with any.
    alone = inspection.counter("SLOWEST_RANK_BYTES") >= 0.9 * counters.moved
    callers = np.where(inspection.is_shared & ~alone, inspection.ranks, 1) * (count > 0)
    count *= inspection.of_file(callers, mpiio) >= 2
    count *= inspection.of_file(count, mpiio) > inspection.of_file(others, mpiio)
    time *= count > 0

    # Ranks wait in collective calls, so beside those only POSIX tells what the others cost.
    below = inspection.of_file(counters[op.time], posix)
    is_mixed = (inspection.of_file(others, mpiio) > 0) & (below > 0)
    return count, time * np.where(is_mixed, share_of(below, inspection.of_file(time, mpiio)), 1)


def independent_mpiio(inspection: Inspection) -> Fault | None:
    counters, rows = inspection.counters, inspection.rows_of("MPIIO")
    if not rows.any():
        return None
    (reads, reading), (writes, writing) = (_independent(inspection, op) for op in OPS)
    calls = round((counters["reads"] + counters["writes"])[rows].sum(dtype=float))
    return inspection.fault(
        "independent MPI-IO",
        (reading, writing),
        reads + writes,
        f"{round((reads + writes).sum()):,} of {plural(calls, 'MPI-IO call')} move small pieces "
        "of a shared file independently",
        least=inspection.limits.min_requests,
        figures={"reads": round(reads.sum()), "writes": round(writes.sum())},
    )
