"""Chrome's trace JSON, for Perfetto and chrome://tracing."""

from __future__ import annotations

import json
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..base.arrays import Array, run_starts
from ..base.output import Path, replacing
from .arrow import Column, TextColumn, as_arrow, strings
from .events import Events, Tracks, on_tracks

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


def _values(values: Array, labels: Array | None) -> Column:
    return values if labels is None else TextColumn(values, [json.dumps(each) for each in labels])


def _process_titles(events: Events) -> bytes:
    titles = [
        {"ph": "M", "name": "process_name", "pid": process + 1, "tid": 0, "args": {"name": title}}
        for process, title in events.titles.items()
    ]
    return ",\n".join(map(json.dumps, titles)).encode()


def _write_thread_titles(file: BinaryIO, tracks: Tracks, pid: Array, tid: Array) -> None:
    firsts = run_starts(tracks.track)
    fields: list[_Field] = [
        *(',\n{"ph":"M","name":"thread_name","pid":', pid[firsts]),
        *(',"tid":', tid[firsts]),
        *(',"args":{"name":"thread ', tracks.thread[firsts], '"}}'),
    ]
    _write_rows(file, fields, len(firsts))


def write_chrome(events: Events, path: Path) -> None:
    """Write the events as complete ("X") events, after the names of processes and threads."""
    # Perfetto treats id 0 specially and looks threads up by id alone, so ids are unique from 1.
    tracks = on_tracks(events)
    pid = events.process[tracks.rows].astype(np.int64) + 1
    tid = tracks.track + pid.max(initial=0) + 1
    fields: list[_Field] = [
        *(',\n{"ph":"X","name":', _values(events.name[tracks.rows], events.names)),
        *(',"ts":', tracks.start / 1e3),
        *(',"dur":', (tracks.end - tracks.start) / 1e3),
        *(',"pid":', pid),
        *(',"tid":', tid),
    ]
    opening = ',"args":{'
    for name, (values, labels) in events.details.items():
        fields += [f'{opening}"{name}":', _values(values[tracks.rows], labels)]
        opening = ","
    fields.append("}}" if events.details else "}")
    with replacing(path) as file:
        file.write(b'{"displayTimeUnit":"ms","traceEvents":[\n')
        file.write(_process_titles(events))
        _write_thread_titles(file, tracks, pid, tid)
        _write_rows(file, fields, len(pid))
        file.write(b"\n]}\n")
