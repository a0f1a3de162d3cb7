"""Faults of load that lies on one rank, or on one stripe."""

from __future__ import annotations

import numpy as np

from ....base.arrays import Array, add_up, group, ratio
from ....base.text import percent, seconds, shorten, size
from ..modules import READ, WRITE
from .counted import Inspection
from .counted_striping import stripes_of
from .loads import Loads, imbalance
from .verdicts import Fault, Place

_LARGE_FILE = 256 << 20


def _place(inspection: Inspection, row: int) -> Place:
    counters = inspection.counters
    op = READ if counters["read_time"][row] > counters["write_time"][row] else WRITE
    return inspection.place_at(row, op)


def _rank_name(inspection: Inspection, rank: float, log: int) -> str:
    logs = inspection.counters.jobs
    source = f" of {shorten(logs.sources[log], 50)}" if len(logs) > 1 else ""
    return f"Rank {rank:.0f}{source}"


def _more_files(count: int) -> str:
    if count < 2:
        return ""
    return " One more file is like it." if count == 2 else f" {count - 1:,} more files are like it."


def _peers(inspection: Inspection, rows: Array, slowest_bytes: Array) -> Array:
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


def imbalanced_file(inspection: Inspection) -> Fault | None:
    counters, limits = inspection.counters, inspection.limits
    rows = inspection.counted & ~inspection.rows_of("STDIO")
    if inspection.job.chosen_ranks is not None:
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
    # A few slow requests happen by chance, unless they are very slow.
    requests = (counters["reads"] + counters["writes"]) / np.where(
        inspection.is_shared, peers + 1, 1
    )
    is_straggler = time >= limits.imbalance * usual
    is_straggler &= (stake >= 1) | (requests >= limits.few_requests)
    found = rows & (ranks >= 2) & (moved > 0) & (time == inspection.file_peak(time))
    found &= is_alone | is_straggler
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
    return Fault(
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


def uneven_ranks(inspection: Inspection) -> Fault | None:
    """Within the job that has the slowest rank, by the records that ranks have of their own."""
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
    loads = Loads(
        time=add_up(process, time[rows], count) / concurrency,
        moved=add_up(process, counters.moved[rows].astype(float), count),
        requests=add_up(process, (counters["reads"] + counters["writes"])[rows], count),
        rank=rank,
        name=lambda of: _rank_name(inspection, rank[of], log),
        company=lambda _: (np.ones(count, bool), ranks),
        other_bytes=float(counters.moved[judged & ~own].sum(dtype=float)),
    )
    found = imbalance(loads, inspection.limits, inspection.floor)
    if found is None:
        return None
    mask = np.zeros(len(counters), bool)
    mask[rows] = np.isin(process, found.processes)
    return found.as_fault(mask, _place(inspection, inspection.costliest(time * mask)))


def one_stripe(inspection: Inspection) -> Fault | None:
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
    rows &= (stripes_of(inspection)[1] == 1) & (inspection.sharers >= 2)
    rows &= np.minimum(extent, moved) >= _LARGE_FILE
    share = rows * (1 - 1 / np.maximum(inspection.sharers, 1))
    cost = (counters["read_time"] + counters["write_time"]) * share
    if (at_stake := inspection.stake(inspection.by_process(cost))) is None:
        return None
    row = inspection.costliest(cost)
    place, files = _place(inspection, row), len(np.unique(inspection.file[rows]))
    ranks = int(inspection.sharers[row])
    return Fault(
        kind="one stripe",
        seconds=at_stake,
        summary=f"{ranks:,} ranks share the {size(extent[row])} of {shorten(place.file, 60)}, "
        f"which lies on a single OST.{inspection.in_log(row)}{_more_files(files)}",
        figures={
            "bytes": int(moved[row]),
            "size": int(extent[row]),
            "ranks": ranks,
            "files": files,
        },
        mask=rows,
        place=place,
    )
