"""The hierarchy of I/O: module, directory, file, op."""

from __future__ import annotations

import posixpath

import numpy as np

from ...base.arrays import add_up, group
from ...graph.build import BYTES, COUNT, SECONDS, of_hierarchy, sorted_codes, texts
from ...graph.frame import GraphFrame
from .counters import Counters
from .model import Log
from .requests import Requests
from .totals import OP_NAMES, Columns, by_op

_METRICS = {"time": SECONDS, "bytes": BYTES, "requests": COUNT}


def _leaves(rows: Counters | Requests) -> Columns:
    """The figures of each module, file, process and op, with the op's code and one of its rows."""
    if isinstance(rows, Counters):
        return by_op({"row": np.arange(len(rows))}, rows.columns)
    leaf, firsts = group(rows["module"], rows["file"], rows["op"], rows.process)
    figures = {"time": rows.seconds, "bytes": rows.moved, "requests": None}
    sums = {name: add_up(leaf, values, len(firsts)) for name, values in figures.items()}
    return {"row": firsts, "op": rows["op"][firsts]} | sums


def graphframe(log: Log) -> GraphFrame:
    """A record that all ranks share belongs to the process of rank -1."""
    rows = log.evidence()
    leaves = _leaves(rows)
    module, file = rows["module"][leaves["row"]], rows["file"][leaves["row"]]
    modules, paths = rows.categories["module"], rows.categories["file"]
    split = [posixpath.split(path) for path in paths]
    folders = texts([folder or "." for folder, _ in split])
    names = texts([name or path for (_, name), path in zip(split, paths)])
    tiers = {  # what tells siblings apart, and their names
        "module": (module, modules[module]),
        "directory": (sorted_codes(folders)[file], folders[file]),
        "file": (file, names[file]),
        "op": (leaves["op"], OP_NAMES[leaves["op"]]),
    }
    node, count = np.full(len(file), -1), 0
    parents, frames = [], []
    for kind, (key, name) in tiers.items():
        member, firsts = group(node, key)
        parents.append(node[firsts])
        frames.append(
            {
                "name": name[firsts],
                "type": texts(kind, len(firsts)),
                "file": paths[file[firsts]] if kind in ("file", "op") else texts("", len(firsts)),
                "module": modules[module[firsts]],
            }
        )
        node, count = member + count, count + len(firsts)
    return of_hierarchy(
        {key: np.concatenate([tier[key] for tier in frames]) for key in frames[0]},
        np.concatenate(parents),
        node=node,
        process=rows.processes.of_row[leaves["row"]],
        processes=rows.processes,
        exclusive={name: (leaves[name], metric) for name, metric in _METRICS.items()},
        metadata={"origin": log.origin, "job": log.jobs.first.id},
    )
