"""A drop-in for ``mprof.read_mprofile_file`` of memory_profiler."""

from __future__ import annotations

import importlib
from collections import defaultdict
from typing import Any

import numpy as np

from ..base.arrays import order_within, rows_of_each
from ..base.errors import warn
from ..base.objects import many_objects
from ..base.text import escape_bytes
from ..formats.mprofile.reader import read_one
from ..inputs.opening import Options, name_of, opened

__all__ = ["install", "read_mprofile_file"]


def read_mprofile_file(filename: Any) -> dict[str, Any]:
    """The dict that mprof's function gives, with all runs merged.

    As there, unknown lines are passed over, but here with a warning.
    """
    with opened(filename) as source:
        profile = read_one(source, Options("skip"))
    warn([note.about(name_of(filename)) for note in profile.notes if note.lost])
    columns, calls = profile.columns, profile.calls.columns
    time, mem, processes = columns["timestamp"], columns["mem"], profile.categories["process"]
    children: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)
    functions: dict[str, list[list[float]]] = {}
    with many_objects():
        if len(processes) > 1:
            order = order_within(columns["process"], np.zeros(len(mem), np.int64))
            main, *others = rows_of_each(columns["process"], order, len(processes))
            for child, rows in zip(processes[1:], others):
                children[child] = list(zip(mem[rows].tolist(), time[rows].tolist()))
            time, mem = time[main], mem[main]
        names = profile.calls.labels["name"].names
        fields = (
            calls[key].tolist() for key in ("name", "level", "start", "end", "mem_start", "mem_end")
        )
        for name, level, *call in zip(*fields):
            functions.setdefault(names[name], []).append(call if level < 0 else [*call, level])
        commands = [command for command in profile.raw_commands if command is not None]
        return {
            "mem_usage": mem.tolist(),
            "timestamp": time.tolist(),
            "func_timestamp": functions,
            "filename": filename,
            "cmd_line": escape_bytes(commands[-1].partition(b"\n")[0]) + "\n" if commands else None,
            "children": children,
        }


def install() -> None:
    """Make memory_profiler's ``mprof`` module read through hatchio."""
    vars(importlib.import_module("mprof"))["read_mprofile_file"] = read_mprofile_file
