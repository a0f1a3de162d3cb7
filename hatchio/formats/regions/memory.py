"""The memory curves that belong to the owners of regions, and the peak within each call."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from ...base.arrays import Array, order_within, rows_of_each
from ...base.errors import warn
from ..mprofile.model import Samples, peaks_within
from .model import Owners, Regions, name_ranks

Curve = tuple[int, Array]  # an owner, and rows of the samples


def child_owners(owners: Owners, memory: Samples, pids: Mapping[int, int] | None) -> dict[str, int]:
    """The owner of each of mprof's children that is known to be one."""
    children = set(memory.categories["process"][1:])
    if pids is None:
        return {str(pid): owner for pid, owner in owners.of_pid.items() if str(pid) in children}
    pairs = [(int(rank), int(pid)) for rank, pid in pids.items()]
    if not any(str(pid) in children for _, pid in pairs):  # then it may be {pid: rank}
        pairs = [(rank, pid) for pid, rank in pairs]
    if missing := [pid for _, pid in pairs if str(pid) not in children]:
        raise ValueError(
            f"pids must map ranks to children of the profile, which has {sorted(children)}, "
            f"not {missing[0]}"
        )
    return {str(pid): owners.of_rank.get(rank, -1) for rank, pid in pairs}


def _curves(regions: Regions, memory: Samples, pids: Mapping[int, int] | None) -> Iterator[Curve]:
    owners, names = regions.owners, memory.categories["process"]
    of_child = child_owners(owners, memory, pids)
    have_a_child = set(of_child.values())
    # Among children of unknown ranks, the main process may be their launcher.
    is_serial = len(owners.ranks) == 1 and (bool(owners.of_pid) or len(names) == 1)
    for run, process, rows in memory.curves():
        owner = of_child.get(names[process], -1)
        if process == 0 and "rank" in memory.processes.keys:
            owner = owners.of_rank.get(int(memory.processes.rank[memory.process_of_run[run]]), -1)
        elif process == 0 and is_serial:
            owner = 0
        if owner >= 0 and (process > 0 or owner not in have_a_child):
            yield owner, rows


def peaks_of(regions: Regions, memory: Samples, curves: Iterable[Curve]) -> Array:
    """The largest sample within each call, or NaN."""
    owners = regions.owners
    owner = owners.of_rows(regions)
    rows_of = rows_of_each(owner, order_within(owner, regions["start"]), len(owners))
    peaks = np.full(len(regions), np.nan)
    for whose, samples in curves:
        rows = rows_of[whose]
        time, mem = memory["timestamp"][samples] - regions.origin, memory["mem"][samples]
        within, _ = peaks_within(time, mem, regions["start"][rows], regions["end"][rows])
        peaks[rows] = np.fmax(peaks[rows], within)
    return peaks


def matched_peaks(regions: Regions, memory: Samples, pids: Mapping[int, int] | None) -> Array:
    """The peak of each call, from the curves that match by rank or process id."""
    curves = list(_curves(regions, memory, pids))
    peaks = peaks_of(regions, memory, curves)
    ranks = regions.owners.ranks
    matched = [ranks[owner] for owner, _ in curves if owner < len(ranks)]
    if missing := np.setdiff1d(regions["rank"], matched).tolist():
        whose = name_ranks(missing)
        text = f"no memory curve is known to be that of {whose}, so its peaks are NaN"
        warn([f"{text}. Give pids={{rank: pid}}"])
    elif len(regions) and np.isnan(peaks).all():
        warn(["no memory sample falls in any region. The profile may be of another run"])
    return peaks
