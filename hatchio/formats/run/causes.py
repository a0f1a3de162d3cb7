"""The regions in which a run did the I/O of a finding."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...base.arrays import Array, add_up
from ...table.result import model_of
from ..darshan.findings.result import Finding
from ..darshan.result import DarshanLog
from ..regions.clock import Clock
from ..regions.hierarchy import OUTSIDE
from .model import Recorded

REQUESTS, FILES, OPENS = "requests", "files", "opens"
_ABOUT_OPENS = ("metadata", "STDIO")  # which the trace does not see


class Causes(NamedTuple):
    """Regions and their shares, largest first.

    `basis` says of what: the time of the finding's `REQUESTS`, that of all requests to its
    `FILES`, or the first `OPENS` of those files.
    """

    basis: str
    shares: list[tuple[str, float]]


def _shares(clock: Clock, found: Array, weight: Array) -> list[tuple[str, float]]:
    names = [*clock.regions.categories["name"], OUTSIDE]
    totals = add_up(clock.regions.names_at(found), weight if weight.any() else None, len(names))
    order = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
    return [(names[code], float(totals[code] / totals.sum())) for code in order]


def _first_opens(clock: Clock, log: DarshanLog, kinds: tuple[str, ...]) -> tuple[Array, Array]:
    """The call in which each process first opened each file, and its time of those kinds."""
    requests = clock.requests
    has_sources = "source" in requests.processes.keys
    keys = requests.processes.levels["source" if has_sources else "rank"].tolist()
    of_key = {key: process for process, key in enumerate(keys)}
    starts = {name: job.start or 0.0 for name, job in zip(requests.jobs.sources, requests.jobs)}
    found, weights = [np.zeros(0, np.int64)], [np.zeros(0)]
    for module in {"POSIX", "STDIO"} & set(log.counters):
        records = log.counters[module]
        time = records[f"{module}_F_OPEN_START_TIMESTAMP"].to_numpy()
        if has_sources:
            key = records["source"].tolist()
            time = time + np.array([starts[name] for name in key]) - requests.origin
        else:  # the ranks that share a file open it together
            key = records["rank"].clip(lower=keys[0]).tolist()
        process = np.array([of_key.get(each, -1) for each in key], np.int32)
        spent = records[[f"{module}_F_{kind}_TIME" for kind in kinds]]
        is_known = (process >= 0) & (records[f"{module}_OPENS"].to_numpy() > 0)
        found.append(clock.calls_at(process[is_known], time[is_known]))
        weights.append(spent.clip(lower=0).sum(axis=1).to_numpy()[is_known])
    return np.concatenate(found), np.concatenate(weights)


def causes_of(recorded: Recorded, clock: Clock, finding: Finding) -> Causes:
    """`clock` is that of the whole run."""
    evidence = finding.rows
    is_counted = isinstance(evidence, DarshanLog)
    requests = model_of(evidence).requests
    if is_counted and (finding.kind in _ABOUT_OPENS or len(requests) == 0):
        if len(clock.requests) == 0:
            return Causes(OPENS, [])
        kinds = ("META",) if finding.kind == "metadata" else ("READ", "WRITE", "META")
        return Causes(OPENS, _shares(clock, *_first_opens(clock, evidence, kinds)))
    part = Clock(clock.regions, recorded.with_ranks(requests), None)
    return Causes(FILES if is_counted else REQUESTS, _shares(part, part.found, requests.seconds))
