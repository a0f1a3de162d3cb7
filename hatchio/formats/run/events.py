"""Every part of a run that has times, as one trace for Perfetto."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ...base.arrays import group
from ...base.errors import warn
from ...base.output import Path
from ...export.chrome import write_parts
from ...export.events import Counter, Events
from ..darshan.events import events_of as request_events
from ..mprofile.model import Samples
from ..regions.conversion import events_of as region_events
from ..stacks.events import parts_of
from ..stacks.model import Stacks
from .model import Recorded

_Parts = list[Events | Counter]


def _of_memory(samples: Samples) -> tuple[dict[int, str], _Parts]:
    """The titles of an mprof file's processes, and their memory."""
    curves, time = samples.by_curve, samples["timestamp"] - samples.zeros[samples["run"]]
    titles = {n: samples.curve_name(n, {}) or "main" for n in range(len(curves.run))}
    rows = np.isfinite(time + samples["mem"]) & ~curves.is_mark[curves.of_sample]
    memory = Counter("memory", "MiB", curves.of_sample[rows], time[rows], samples["mem"][rows])
    return titles, [memory] if rows.any() else []


def _of_stacks(stacks: Stacks) -> tuple[dict[int, str], _Parts]:
    """The titles of the processes, and their calls."""
    process, firsts = group(stacks.processes.of_row, stacks["pid"])
    owners = zip(stacks.processes.of_row[firsts], stacks["pid"][firsts])
    titles = dict(enumerate(f"{stacks.processes.names[i]} (pid {pid})" for i, pid in owners))
    return titles, [*parts_of(stacks, process, titles)] if len(stacks) else []


def _of_run(recorded: Recorded) -> tuple[dict[int, str], _Parts]:
    """The titles of the processes, and the parts. A process goes by its row in the run."""
    owners = zip(recorded["rank"], recorded["pid"])
    titles = dict(enumerate(f"rank {rank} (pid {pid})" for rank, pid in owners))
    parts: _Parts = []
    if stacks := recorded.stack_samples:
        parts += parts_of(stacks, recorded.rows_at(stacks["rank"], stacks["pid"]), titles)
    if regions := recorded.region_calls:
        pids = np.array([each.pid for each in regions.recordings])
        pid = pids[regions["source"]] if len(pids) > 1 else pids.repeat(len(regions))
        rows = recorded.rows_at(regions["rank"], pid)
        parts.append(replace(region_events(regions), process=rows, track_title="regions"))
    if requests := recorded.requests:
        warn([] if recorded.clock is None else recorded.clock.notes)
        rows, events = recorded.rows_of(requests), request_events(requests.uncached())
        start, end = (times + recorded.io_shifts[rows] for times in (events.start, events.end))
        parts.append(replace(events, process=rows, start=start, end=end, track_title="requests"))
    if samples := recorded.samples:
        rows, time = np.array(recorded.sampled)[samples["run"]], samples["timestamp"]
        parts.append(Counter("memory", "MiB", rows, time - recorded.origin, samples["mem"]))
    if any((part.process < 0).any() for part in parts):
        other = len(titles)
        titles[other] = "processes without a record"
        parts = [replace(part, process=part.process % (other + 1)) for part in parts]
    return titles, parts


def write_trace(model: Recorded | Stacks | Samples, path: Path) -> None:
    """Write stacks, regions, requests and memory as Chrome's JSON, on the model's clock."""
    of_kind: dict[type, Any] = {Recorded: _of_run, Stacks: _of_stacks, Samples: _of_memory}
    titles, parts = of_kind[type(model)](model)
    if not parts:
        raise ValueError("there are no samples, regions, requests or memory to export")
    write_parts(titles, parts, path)
