"""Chrome's trace JSON, for Perfetto and chrome://tracing."""

from __future__ import annotations

import json
from typing import BinaryIO

import numpy as np

from ..base.arrays import Array, run_starts
from ..base.output import Path, replacing
from .arrow import Coded
from .events import Events, Layout, lay_out
from .lines import Field, write_lines


def _values(values: Array, labels: Array | None) -> Field:
    if labels is not None:
        return Coded(values, [json.dumps(label) for label in labels])
    return Coded(values.view(np.int8), ["false", "true"]) if values.dtype.kind == "b" else values


def _process_titles(events: Events) -> bytes:
    titles = [
        {"ph": "M", "name": "process_name", "pid": process + 1, "tid": 0, "args": {"name": title}}
        for process, title in events.titles.items()
    ]
    return ",\n".join(map(json.dumps, titles)).encode()


def _write_thread_titles(file: BinaryIO, layout: Layout, pid: Array, tid: Array) -> None:
    firsts = run_starts(layout.track)
    fields: list[Field] = [
        *(',\n{"ph":"M","name":"thread_name","pid":', pid[firsts]),
        *(',"tid":', tid[firsts]),
        *(',"args":{"name":"thread ', layout.thread[firsts], '"}}'),
    ]
    write_lines(file, fields, len(firsts))


def write_chrome(events: Events, path: Path) -> None:
    """Perfetto treats id 0 specially and looks threads up by id alone, so ids are unique from 1."""
    layout = lay_out(events)
    pid = events.process[layout.rows].astype(np.int64) + 1
    tid = layout.track + pid.max(initial=0) + 1
    fields: list[Field] = [
        *(',\n{"ph":"X","name":', _values(events.name[layout.rows], events.names)),
        *(',"ts":', layout.start / 1e3),
        *(',"dur":', (layout.end - layout.start) / 1e3),
        *(',"pid":', pid),
        *(',"tid":', tid),
    ]
    opening = ',"args":{'
    for name, (values, labels) in events.details.items():
        fields += [f'{opening}"{name}":', _values(values[layout.rows], labels)]
        opening = ","
    fields.append("}}" if events.details else "}")
    with replacing(path) as file:
        file.write(b'{"displayTimeUnit":"ms","traceEvents":[\n')
        file.write(_process_titles(events))
        _write_thread_titles(file, layout, pid, tid)
        write_lines(file, fields, len(pid))
        file.write(b"\n]}\n")
