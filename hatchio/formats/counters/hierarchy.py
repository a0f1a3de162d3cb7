"""The hierarchy of a DarshanLog: module, directory, file, op."""

from __future__ import annotations

import posixpath

import numpy as np

from ...base.arrays import group
from ...graph.build import BYTES, COUNT, SECONDS, of_hierarchy, sorted_codes, texts
from ...graph.frame import GraphFrame
from .model import Counters
from .totals import by_op


def graphframe(counters: Counters) -> GraphFrame:
    """A shared record belongs to the process of rank -1."""
    figures = by_op({"row": np.arange(len(counters))}, counters.columns)
    rows, ops = figures["row"], figures["op"]
    process_keys = ["source", "rank"] if counters.logs.many else ["rank"]
    process, processes = group(*(counters[key][rows] for key in process_keys))
    module, file = counters["module"][rows], counters["file"][rows]
    modules, paths = counters.categories["module"][module], counters.files.array
    split = [posixpath.split(path) for path in paths.tolist()]
    folders = texts([folder or "." for folder, _ in split])
    names = texts([name or path for (_, name), path in zip(split, paths)])
    levels = {
        "module": (module, modules),
        "directory": (sorted_codes(folders)[file], folders[file]),
        "file": (file, names[file]),
        "op": (sorted_codes(ops), ops),
    }
    node, count = np.full(len(rows), -1), 0
    parents, attrs = [], []
    for kind, (key, labels) in levels.items():
        member, firsts = group(node, key)
        parents.append(node[firsts])
        path = paths[file[firsts]] if kind in ("file", "op") else texts("", len(firsts))
        attrs.append((labels[firsts], texts(kind, len(firsts)), path, modules[firsts]))
        node, count = member + count, count + len(firsts)
    return of_hierarchy(
        dict(zip(("name", "type", "file", "module"), map(np.concatenate, zip(*attrs)))),
        np.concatenate(parents),
        node=node,
        process=process,
        levels=counters.table.values(process_keys, rows[processes]),
        exclusive={
            "time": (figures["time"], SECONDS),
            "bytes": (figures["bytes"], BYTES),
            "requests": (figures["requests"], COUNT),
        },
        metadata={"origin": counters.origin, "job": counters.job.id},
    )
