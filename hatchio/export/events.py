"""Intervals as the events of other tools: Chrome trace JSON, and Pipit's CSV.

Both need the intervals of a thread to nest, so those that overlap move to further threads.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from ..base.arrays import (
    Array,
    group,
    nesting_order,
    order_within,
    run_lengths,
    run_starts,
    tree_depths,
    unsort,
)
from ..base.output import Path, replacing
from .spreadsheet import as_text

if TYPE_CHECKING:
    import pandas as pd

_BATCH = 100_000


@dataclass
class Events:
    process: Array  # the rank, or with many logs the process's number
    titles: dict[int, str]
    thread: Array
    name: Array
    names: Array
    start: Array
    end: Array
    details: dict[str, tuple[Array, Array | None]]  # a column, and its labels if it holds codes
    outermost: Array  # among equal intervals, lower values hold higher ones

    def detail(self, rows: Array) -> dict[str, Array]:
        return {
            name: values[rows] if labels is None else labels[values[rows]]
            for name, (values, labels) in self.details.items()
        }


@dataclass
class _Layout:
    """The intervals track by track, each before those that it holds. Times are nanoseconds."""

    rows: Array
    track: Array  # numbered through all processes
    thread: Array  # numbered within each
    parent: Array
    start: Array
    end: Array


def _lay_out(events: Events) -> _Layout:
    start = np.round(events.start * 1e9)
    end = np.maximum(np.round(events.end * 1e9), start)
    lane = group(events.process, events.thread)[0]
    first = np.argsort(events.outermost, kind="stable")
    order = first[nesting_order(lane[first], start[first], end[first])]
    spill, parent = _core.assign_tracks(lane, order, start, end)
    track, heads = group(events.process, spill, lane)
    rows = order[order_within(track[order], np.zeros(len(order), np.int64))]
    place = unsort(rows, np.arange(len(rows)))
    firsts = run_starts(events.process[heads])
    thread = np.arange(len(heads)) - np.repeat(firsts, run_lengths(firsts, len(heads)))
    parents = np.where(parent[rows] < 0, -1, place[parent[rows]])
    return _Layout(
        rows,
        track[rows],
        thread[track[rows]],
        parents,
        start[rows].astype(np.int64),
        end[rows].astype(np.int64),
    )


def _batches(count: int) -> Iterator[slice]:
    return (slice(first, first + _BATCH) for first in range(0, count, _BATCH))


def _as_json(table: pd.DataFrame) -> list[str]:
    return table.to_json(orient="records", lines=True, double_precision=3).rstrip("\n").split("\n")


def write_chrome(events: Events, path: Path) -> None:
    """Perfetto treats id 0 specially and looks threads up by id alone, so ids are unique from 1."""
    import pandas as pd

    layout = _lay_out(events)
    pid = events.process[layout.rows].astype(np.int64) + 1
    tid = layout.track + pid.max(initial=0) + 1
    labels: list[dict[str, Any]] = [
        {"name": "process_name", "pid": process + 1, "tid": 0, "args": {"name": title}}
        for process, title in events.titles.items()
    ]
    labels += [
        {
            "name": "thread_name",
            "pid": int(pid[i]),
            "tid": int(tid[i]),
            "args": {"name": f"thread {layout.thread[i]}"},
        }
        for i in run_starts(layout.track).tolist()
    ]
    with replacing(path) as file:
        file.write(b'{"displayTimeUnit":"ms","traceEvents":[\n')
        file.write(",\n".join(json.dumps({"ph": "M", **label}) for label in labels).encode())
        for batch in _batches(len(pid)):
            rows, start = layout.rows[batch], layout.start[batch]
            times = {"ts": start / 1e3, "dur": (layout.end[batch] - start) / 1e3}
            lines = _as_json(
                pd.DataFrame(
                    {
                        "ph": "X",
                        "name": events.names[events.name[rows]],
                        **times,
                        "pid": pid[batch],
                        "tid": tid[batch],
                    }
                )
            )
            if events.details:
                lines = [
                    f'{line[:-1]},"args":{args}}}'
                    for line, args in zip(lines, _as_json(pd.DataFrame(events.detail(rows))))
                ]
            file.write(",\n".join(["", *lines]).encode())
        file.write(b"\n]}\n")


def _for_pipit(name: str) -> str:
    """Pipit's reader would take some names for missing values or numbers, and drops blanks."""
    is_missing = name.strip().lower() in (
        "",
        "na",
        "n/a",
        "nan",
        "null",
        "none",
        "<na>",
        "#n/a",
        "#na",
    )
    return f"'{name}" if is_missing or name.startswith(" ") else as_text(name)


def write_pipit(events: Events, path: Path) -> None:
    """Pipit sorts by time unstably, so times are nudged to rise strictly within each thread."""
    import pandas as pd

    layout = _lay_out(events)
    count = len(layout.rows)
    enter = 2 * np.arange(count) - tree_depths(layout.parent)[0]
    leave = enter + 2 * _core.subtree_sums(layout.parent, np.ones(count, np.int64)) - 1
    event = np.argsort(np.append(enter, leave))
    interval, time = event % max(count, 1), np.append(layout.start, layout.end)[event]
    steps = np.arange(2 * count)
    time = pd.Series(time - steps).groupby(layout.track[interval]).cummax().to_numpy() + steps
    order = np.argsort(time, kind="stable")
    names = np.array([_for_pipit(name) for name in events.names], object)
    for name, (codes, labels) in events.details.items():
        if labels is not None:
            events.details[name] = codes, np.array(list(map(_for_pipit, labels)), object)
    with replacing(path) as file:
        for batch in list(_batches(len(order))) or [slice(0)]:
            at = order[batch]
            rows = layout.rows[interval[at]]
            columns = {
                "Timestamp (ns)": time[at],
                "Event Type": np.where(event[at] < count, "Enter", "Leave"),
                "Name": names[events.name[rows]],
                "Process": events.process[rows],
                "Thread": layout.thread[interval[at]],
            }
            pd.DataFrame(columns | events.detail(rows)).to_csv(
                file, index=False, header=not batch.start, encoding="utf-8", lineterminator="\r\n"
            )
