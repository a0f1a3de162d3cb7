"""The hierarchy of an IOTrace: module, directory, file, op."""

from __future__ import annotations

import posixpath

import numpy as np

from ...base.arrays import add_up, group
from ...graph.build import BYTES, COUNT, SECONDS, of_hierarchy, sorted_codes, texts
from ...graph.frame import GraphFrame
from .model import Requests


def graphframe(requests: Requests) -> GraphFrame:
    pair, rows = group(requests["module"], requests["file"], requests["op"], requests.process)
    module, file, op = (requests[name][rows] for name in ("module", "file", "op"))
    paths = requests.categories["file"]
    split = [posixpath.split(path) for path in paths.tolist()]
    folders = texts([folder or "." for folder, _ in split])
    names = texts([name or path for (_, name), path in zip(split, paths)])
    levels = {
        "module": (module, requests.categories["module"][module]),
        "directory": (sorted_codes(folders)[file], folders[file]),
        "file": (file, names[file]),
        "op": (op, requests.categories["op"][op]),
    }
    node, count = np.full(len(rows), -1), 0
    parents, attrs = [], []
    for kind, (key, labels) in levels.items():
        member, firsts = group(node, key)
        parents.append(node[firsts])
        path = paths[file[firsts]] if kind in ("file", "op") else texts("", len(firsts))
        attrs.append((labels[firsts], texts(kind, len(firsts)), path, levels["module"][1][firsts]))
        node, count = member + count, count + len(firsts)
    frames = dict(zip(("name", "type", "file", "module"), map(np.concatenate, zip(*attrs))))
    return of_hierarchy(
        frames,
        np.concatenate(parents),
        node=node,
        process=requests.process[rows],
        levels=requests.levels,
        exclusive={
            "time": (add_up(pair, requests.seconds, len(rows)), SECONDS),
            "bytes": (add_up(pair, requests["length"], len(rows)), BYTES),
            "requests": (add_up(pair, None, len(rows)), COUNT),
        },
        metadata={"origin": requests.origin, "job": requests.job.id},
        labelled=requests.is_labelled,
    )
