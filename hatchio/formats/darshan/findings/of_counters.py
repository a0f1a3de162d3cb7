"""The tests of what only counters show: the calls that a job chose, and its load on files."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ....base.arrays import Array, add_up, distinct, group, ratio
from ....base.text import percent, plural, seconds, shorten, size
from ..modules import READ, WRITE
from .counter_inspection import OPS, CounterInspection, OpNames, share_of
from .estimates import Portion, time_of, under
from .weighing import Blame, IOFault, Loads, Place, imbalance

_SLOW_CALL = 0.1  # seconds: more than a working metadata server takes
_SEEK = 0.01  # of an open or a stat, since it needs no server
_WORTH_JOINING = 1 << 20
_LARGE_FILE = 256 << 20
_TERMINAL = ("<STDOUT>", "<STDERR>")

# ---- Calls


def _buffered_streams(inspection: CounterInspection) -> Array:
    """The rows of STDIO with small calls. A large one passes the buffer by, as a write does."""
    counters = inspection.counters
    calls = (counters["reads"] + counters["writes"]).astype(float)
    is_small = counters.moved < calls * inspection.limits.small
    return inspection.rows_of("STDIO") & inspection.counted & is_small


def _seeking_streams(inspection: CounterInspection) -> Array:
    """The rows of STDIO whose metadata time is that of moving about in a stream."""
    seeks, streams = inspection.counter("SEEKS"), inspection.counter("OPENS")
    return _buffered_streams(inspection) & (seeks > streams)


def _least_calls(inspection: CounterInspection, cost: Array, usually: int) -> int:
    """How many calls make a fault. A few slow ones are chance, unless they are very slow."""
    return 0 if inspection.by_process(cost).max() >= 1 else usually


def _metadata_cause(calls: dict[str, Array], ranks: Array, cost: Array) -> str:
    """Why metadata is slow, by the kind of call that most of its time is put down to."""
    total = sum(calls.values(), np.zeros(len(cost)))
    if cost[cost > _SLOW_CALL * total].sum() > cost.sum() / 2:
        return "waiting"
    weights = calls | {"seek": calls["seek"] * _SEEK}
    total_weight = sum(weights.values(), np.zeros(len(cost)))
    blamed = {name: cost * share_of(weight, total_weight) for name, weight in weights.items()}
    costliest = max(blamed, key=lambda name: blamed[name].sum())
    if costliest != "open":
        return f"{costliest}s"
    is_reopened = calls["open"] >= 2 * ranks
    return (
        "reopening"
        if 2 * blamed["open"][is_reopened].sum() > blamed["open"].sum()
        else "many files"
    )


def metadata(inspection: CounterInspection) -> IOFault | None:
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
    least = _least_calls(inspection, cost, inspection.limits.min_requests)
    if totals["open"] + totals["stat"] + totals["seek"] * _SEEK < least:
        return None
    listed = [plural(count, name) for name, count in totals.items() if count]
    return inspection.fault(
        "metadata",
        inspection.blame(calls["open"] + calls["stat"] + calls["seek"], np.zeros(len(cost)), cost),
        f"Metadata takes {seconds(cost.sum())} in all, for {', '.join(listed) or 'its calls'}",
        least=least,
        cause=_metadata_cause(calls, inspection.ranks, cost),
        figures={f"{name}s": count for name, count in totals.items()} | {"time": float(cost.sum())},
    )


def syncs(inspection: CounterInspection) -> IOFault | None:
    """Slow fsyncs. Without a trace they show only where most writes are followed by one."""
    counters, calls = inspection.counters, inspection.syncs
    follow_most = inspection.untraced & (2 * calls >= counters["writes"]) & (calls > 0)
    follow_most &= calls >= inspection.limits.few_requests * inspection.ranks
    cost = np.where(follow_most, counters["write_time"], inspection.sync_time)
    calls = calls * (cost > 0)
    with_writes = ", with the writes before them" if follow_most.any() else ""
    return inspection.fault(
        "fsync",
        inspection.blame(calls, np.zeros(len(cost)), cost),
        f"{plural(round(calls.sum()), 'call')} of fsync or fdatasync take {seconds(cost.sum())} in "
        f"all{with_writes}",
        least=_least_calls(inspection, cost, inspection.limits.few_requests),
        figures={"time": float(cost.sum())},
    )


def _stdio_cause(inspection: CounterInspection, row: int, calls: Array) -> str:
    if inspection.file_name(row) in _TERMINAL:
        return "terminal"
    flushes = inspection.counter("FLUSHES")[row]
    return "flushes" if flushes >= max(calls[row] / 10, 10) else "small"


def stdio(inspection: CounterInspection) -> IOFault | None:
    counters = inspection.counters
    rows = _buffered_streams(inspection)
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
        inspection.blame(calls, reading, writing),
        f"{plural(round(calls.sum()), 'call')} such as fread and fwrite{flushing} take "
        f"{seconds(time)} in all to move {size(moved)}",
        least=inspection.limits.min_requests,
        cause=cause,
        figures={"bytes": moved, "time": time, "flushes": flushes},
    )


def _independent(inspection: CounterInspection, op: OpNames) -> tuple[Array, Array]:
    """The independent calls that collective ones would serve better, and their seconds."""
    counters = inspection.counters
    mpiio, posix = inspection.rows_of("MPIIO"), inspection.rows_of("POSIX")
    independent = inspection.counter(f"INDEP_{op.plural}") * mpiio * (counters[op.requests] > 0)
    if not independent.any():
        return independent, independent
    others = counters[op.requests] - independent
    small = under(inspection, op, _WORTH_JOINING)
    count = (small.requests - others).clip(0, independent)
    time = time_of(inspection, op, Portion(count, small.moved * share_of(count, small.requests)))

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


def independent_mpiio(inspection: CounterInspection) -> IOFault | None:
    counters, rows = inspection.counters, inspection.rows_of("MPIIO")
    if not rows.any():
        return None
    (reads, reading), (writes, writing) = (_independent(inspection, op) for op in OPS)
    calls = round((counters["reads"] + counters["writes"])[rows].sum(dtype=float))
    return inspection.fault(
        "independent MPI-IO",
        inspection.blame(reads + writes, reading, writing),
        f"{round((reads + writes).sum()):,} of {plural(calls, 'MPI-IO call')} move small pieces "
        "of a shared file independently",
        least=inspection.limits.min_requests,
        figures={"reads": round(reads.sum()), "writes": round(writes.sum())},
    )


# ---- Load


def _place(inspection: CounterInspection, row: int) -> Place:
    counters = inspection.counters
    op = READ if counters["read_time"][row] > counters["write_time"][row] else WRITE
    return inspection.place_at(row, op)


def _rank_name(inspection: CounterInspection, rank: float, log: int) -> str:
    logs = inspection.counters.jobs
    source = f" of {shorten(logs.sources[log], 50)}" if len(logs) > 1 else ""
    return f"Rank {rank:.0f}{source}"


def _more_files(count: int) -> str:
    if count < 2:
        return ""
    return " One more file is like it." if count == 2 else f" {count - 1:,} more files are like it."


def _peers(inspection: CounterInspection, rows: Array, slowest_bytes: Array) -> Array:
    """How many other ranks take part in each row's file: those that do not aggregate hardly do.

    It is the number of equal shares that have the same sum and sum of squares as their bytes.
    """
    moved, ranks = inspection.counters.moved.astype(float), inspection.ranks
    spread = inspection.counter("F_VARIANCE_RANK_BYTES") * inspection.is_shared
    with np.errstate(over="ignore", invalid="ignore"):
        squares = inspection.of_file(moved**2 / ranks + ranks * spread, rows) - slowest_bytes**2
        peers = ratio((inspection.of_file(moved, rows) - slowest_bytes) ** 2, squares)
    most = np.maximum(inspection.of_file(ranks, rows) - 1, 1)
    return np.nan_to_num(peers, nan=np.inf).clip(1, most)


def imbalanced_file(inspection: CounterInspection) -> IOFault | None:
    counters, limits = inspection.counters, inspection.limits
    rows = inspection.counted & ~inspection.rows_of("STDIO")
    if inspection.asked.chosen_ranks is not None:
        return None
    ranks, moved = (
        inspection.of_file(inspection.ranks, rows),
        inspection.of_file(counters.moved, rows),
    )
    total, time = inspection.of_file(inspection.time, rows), inspection.slowest_time * rows
    own_bytes = np.where(
        inspection.is_shared, inspection.counter("SLOWEST_RANK_BYTES"), counters.moved
    )
    own_bytes = np.minimum(own_bytes, moved)
    peers = _peers(inspection, rows, own_bytes)
    usual, usual_bytes = (total - time) / peers, (moved - own_bytes) / peers

    is_alone = own_bytes >= 0.9 * moved
    stake = np.where(is_alone, time * (1 - 1 / np.maximum(ranks, 1)), time - usual)
    requests = (counters["reads"] + counters["writes"]) / np.where(
        inspection.is_shared, peers + 1, 1
    )
    found = rows & (ranks >= 2) & (moved > 0) & (time == inspection.file_peak(time))
    found &= is_alone | limits.is_straggler(time, usual, requests)
    # The bytes of a shared record's slowest rank are those of reading and writing together.
    all_bytes = inspection.of_all_ops["bytes_read"] + inspection.of_all_ops["bytes_written"]
    found &= ~inspection.is_shared | (counters.moved == all_bytes)
    found &= 2 * inspection.of_file(counters["meta_time"], rows) < total  # or it is that fault
    stake = np.where(found, stake, 0.0)

    by_process = add_up(inspection.process, stake, len(inspection.process_log))
    if (at_stake := inspection.stake(by_process)) is None:
        return None
    stake *= inspection.process == by_process.argmax()
    row = int(stake.argmax())
    place = _place(inspection, row)
    who, name = _rank_name(inspection, inspection.rank[row], place.log), shorten(place.file, 60)
    if is_alone[row]:
        cause = "alone"
        summary = (
            f"{who} moved {percent(own_bytes[row] / moved[row])} of the {size(moved[row])} of "
            f"{name}, which {ranks[row]:,.0f} ranks share, in {seconds(time[row])}."
        )
    else:
        cause = "more data" if own_bytes[row] >= 1.5 * usual_bytes[row] else "slower"
        summary = (
            f"{who} spends {seconds(time[row])} on {size(own_bytes[row])} of {name}; the other "
            f"ranks that move it spend {seconds(usual[row])} on {size(usual_bytes[row])} each."
        )
    files = int(np.count_nonzero(stake))
    return IOFault(
        kind="imbalanced file",
        seconds=at_stake,
        summary=summary + _more_files(files),
        figures={
            "rank": int(inspection.rank[row]),
            "time": float(time[row]),
            "bytes": int(own_bytes[row]),
            "mean_time": float(usual[row]),
            "mean_bytes": float(usual_bytes[row]),
            "ranks": int(ranks[row]),
            "files": files,
        },
        mask=rows & (inspection.file_peak(stake) > 0),
        place=place,
        cause=cause,
    )


def uneven_ranks(inspection: CounterInspection) -> IOFault | None:
    """Compare ranks by their own records, within the job that has the slowest of them."""
    counters = inspection.counters
    judged = inspection.untraced & (counters.jobs.ranks[inspection.log] > 1)
    time = counters["read_time"] + counters["write_time"]
    own = judged & ~inspection.is_shared
    if not own.any():
        return None
    slowest = add_up(inspection.process, time * own, len(inspection.process_log)).argmax()
    log = int(inspection.process_log[slowest])
    judged &= inspection.log == log
    rows = np.flatnonzero(judged & own)
    if not time[rows].sum() > time[judged].sum() / 2:
        return None
    process, firsts = group(counters["rank"][rows])
    count, rank = len(firsts), counters["rank"][rows[firsts]]
    ranks = count if counters.is_selection else max(count, int(counters.jobs.ranks[log]))
    concurrency = inspection.concurrency[inspection.process[rows[firsts]]]

    def blame(some: Array) -> Blame:
        mask = np.zeros(len(counters), bool)
        mask[rows] = np.isin(process, some)
        reading, writing = (counters[op.time] * mask for op in OPS)
        return replace(inspection.blame(mask, reading, writing), mask=mask)

    loads = Loads(
        time=add_up(process, time[rows], count) / concurrency,
        moved=add_up(process, counters.moved[rows].astype(float), count),
        requests=add_up(process, (counters["reads"] + counters["writes"])[rows], count),
        rank=rank,
        name=lambda of: _rank_name(inspection, rank[of], log),
        company=lambda _: (np.ones(count, bool), ranks),
        blame=blame,
        other_bytes=float(counters.moved[judged & ~own].sum(dtype=float)),
    )
    return imbalance(inspection, loads)


def one_stripe(inspection: CounterInspection) -> IOFault | None:
    counters = inspection.counters
    if counters.layouts is None:
        return None
    rows, mpiio = inspection.counted, inspection.rows_of("MPIIO")
    # Where POSIX has lost the aggregator's record, MPI-IO still has the file's bytes and time.
    is_lost = counters.jobs.is_partial("POSIX")[inspection.log]
    is_lost &= inspection.of_file(counters.moved, mpiio) > 2 * inspection.of_file(
        counters.moved, rows
    )
    rows = np.where(is_lost, mpiio, rows)
    moved = inspection.of_file(counters.moved, rows)
    extent = np.where((inspection.extent > 1) & ~is_lost, inspection.extent, moved)
    rows &= (inspection.stripes[1] == 1) & (inspection.sharers >= 2)
    rows &= np.minimum(extent, moved) >= _LARGE_FILE
    share = rows * (1 - 1 / np.maximum(inspection.sharers, 1))
    cost = (counters["read_time"] + counters["write_time"]) * share
    if (at_stake := inspection.stake(inspection.by_process(cost))) is None:
        return None
    row = inspection.costliest(inspection.of_slowest(cost))
    place, files = _place(inspection, row), len(distinct(inspection.file[rows]))
    ranks = int(inspection.sharers[row])
    return IOFault(
        kind="one stripe",
        seconds=at_stake,
        summary=f"{ranks:,} ranks share the {size(extent[row])} of {shorten(place.file, 60)}, "
        f"which lies on a single OST.{inspection.in_log(place.log)}{_more_files(files)}",
        figures={
            "bytes": int(moved[row]),
            "size": int(extent[row]),
            "ranks": ranks,
            "files": files,
        },
        mask=rows,
        place=place,
    )


TESTS = (metadata, syncs, stdio, independent_mpiio, imbalanced_file, uneven_ranks, one_stripe)
