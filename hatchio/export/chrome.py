"""Chrome's trace JSON, for Perfetto and chrome://tracing."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..base.arrays import Array, run_starts
from ..base.output import Path, replacing
from .arrow import Column, TextColumn, as_arrow, strings
from .events import Counter, Events, Tracks, on_tracks

_Field = str | Column  # text that every row has, or a value for each row
_BATCH = 8192


def _write_rows(file: BinaryIO, fields: list[_Field], count: int) -> None:
    """Write the fields of each of `count` rows back to back. Text must be JSON already."""
    arrays = [strings([each])[0] if isinstance(each, str) else as_arrow(each) for each in fields]
    nothing = strings([""])[0]
    for first in range(0, count, _BATCH):
        batch = [
            each if isinstance(each, pa.Scalar) else each.slice(first, _BATCH) for each in arrays
        ]
        rows = pc.binary_join_element_wise(*(each.cast(nothing.type) for each in batch), nothing)
        _, ends, data = rows.buffers()
        file.write(data[: np.frombuffer(ends, np.int64)[len(rows)]])


def _values(values: Array, labels: Iterable[str] | None) -> Column:
    return values if labels is None else TextColumn(values, [json.dumps(each) for each in labels])


def _process_titles(titles: Mapping[int, str]) -> bytes:
    rows = [
        {"ph": "M", "name": "process_name", "pid": process + 1, "tid": 0, "args": {"name": title}}
        for process, title in titles.items()
    ]
    return ",\n".join(map(json.dumps, rows)).encode()


def _track_titles(events: Events, tracks: Tracks, firsts: Array) -> Column:
    """The title of each track, given the place of its first interval."""
    if events.thread_titles is not None:
        return _values(events.thread[tracks.rows[firsts]], events.thread_titles)
    numbers = range(tracks.thread.max(initial=0) + 1)
    return _values(tracks.thread[firsts], [f"{events.track_title} {each}" for each in numbers])


def _write_intervals(file: BinaryIO, events: Events, first_tid: int, shift: int) -> int:
    """Write the titles of the tracks and then their intervals. Returns the next free thread id."""
    tracks = on_tracks(events)
    pid = events.process[tracks.rows].astype(np.int64) + 1
    tid = tracks.track.astype(np.int64) + first_tid
    firsts = run_starts(tracks.track)
    fields: list[_Field] = [
        *(',\n{"ph":"M","name":"thread_name","pid":', pid[firsts]),
        *(',"tid":', tid[firsts]),
        *(',"args":{"name":', _track_titles(events, tracks, firsts), "}}"),
    ]
    _write_rows(file, fields, len(firsts))
    fields = [
        *(',\n{"ph":"X","name":', _values(events.name[tracks.rows], events.names)),
        *(',"ts":', (tracks.start + shift) / 1e3),
        *(',"dur":', (tracks.end - tracks.start) / 1e3),
        *(',"pid":', pid),
        *(',"tid":', tid),
    ]
    opening = ',"args":{'
    for name, (values, labels) in events.details.items():
        fields += [f'{opening}"{name}":', _values(values[tracks.rows], labels)]
        opening = ","
    fields.append("}}" if events.details else "}")
    _write_rows(file, fields, len(pid))
    return first_tid + len(firsts)


def _write_counter(file: BinaryIO, counter: Counter, shift: int) -> None:
    time = np.round(counter.time * 1e9) + shift
    fields: list[_Field] = [
        *(f',\n{{"ph":"C","name":"{counter.name}","ts":', time / 1e3),
        *(',"pid":', counter.process.astype(np.int64) + 1),
        *(f',"args":{{"{counter.unit}":', counter.value, "}}"),
    ]
    _write_rows(file, fields, len(counter.time))


def write_chrome(events: Events, path: Path) -> None:
    """Write the events as complete ("X") events, after the names of processes and threads."""
    write_parts(events.titles, [events], path)


def write_parts(titles: Mapping[int, str], parts: Sequence[Events | Counter], path: Path) -> None:
    """Write parts that share a clock and the processes in `titles`, each on tracks of its own."""
    # Perfetto treats id 0 specially and looks threads up by id alone, so ids are unique from 1.
    tid = max(titles, default=0) + 2
    # It drops what lies before zero, so all times move by these nanoseconds.
    starts = [part.time if isinstance(part, Counter) else part.start for part in parts]
    shift = -round(1e9 * min(np.nanmin(each, initial=0) for each in starts))
    with replacing(path) as file:
        file.write(b'{"displayTimeUnit":"ms","traceEvents":[\n')
        file.write(_process_titles(titles))
        for part in parts:
            if isinstance(part, Counter):
                _write_counter(file, part, shift)
            else:
                tid = _write_intervals(file, part, tid, shift)
        file.write(b"\n]}\n")
