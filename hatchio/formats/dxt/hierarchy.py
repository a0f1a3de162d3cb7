"""The hierarchy of I/O: module, directory, file, op."""

from __future__ import annotations

import posixpath
from typing import Any, NamedTuple

import numpy as np

from ...base.arrays import Array, add_up, group
from ...graph.build import BYTES, COUNT, SECONDS, Figures, of_hierarchy, sorted_codes, texts
from ...graph.frame import GraphFrame
from ...table.processes import Processes
from .model import Requests


class Coded(NamedTuple):
    """The text of each row is ``names[code]``."""

    codes: Array
    names: Array


def of_files(
    *,
    module: Coded,
    file: Coded,
    op: Coded,
    process: Array,
    processes: Processes,
    exclusive: Figures,
    metadata: dict[str, Any],
) -> GraphFrame:
    """From rows of figures, each of one module, file, op and process."""
    paths = file.names.tolist()
    split = [posixpath.split(path) for path in paths]
    folders = texts([folder or "." for folder, _ in split])
    names = texts([name or path for (_, name), path in zip(split, paths)])
    tiers = {  # what tells siblings apart, and their names
        "module": (module.codes, module),
        "directory": (sorted_codes(folders)[file.codes], Coded(file.codes, folders)),
        "file": (file.codes, Coded(file.codes, names)),
        "op": (op.codes, op),
    }
    node, count = np.full(len(process), -1), 0
    parents, frames = [], []
    for kind, (key, name) in tiers.items():
        member, firsts = group(node, key)
        parents.append(node[firsts])
        has_path = kind in ("file", "op")
        frames.append(
            {
                "name": name.names[name.codes[firsts]],
                "type": texts(kind, len(firsts)),
                "file": file.names[file.codes[firsts]] if has_path else texts("", len(firsts)),
                "module": module.names[module.codes[firsts]],
            }
        )
        node, count = member + count, count + len(firsts)
    return of_hierarchy(
        {key: np.concatenate([tier[key] for tier in frames]) for key in frames[0]},
        np.concatenate(parents),
        node=node,
        process=process,
        processes=processes,
        exclusive=exclusive,
        metadata=metadata,
    )


def graphframe(requests: Requests) -> GraphFrame:
    pair, rows = group(requests["module"], requests["file"], requests["op"], requests.process)

    def coded(name: str) -> Coded:
        return Coded(requests[name][rows], requests.categories[name])

    return of_files(
        module=coded("module"),
        file=coded("file"),
        op=coded("op"),
        process=requests.process[rows],
        processes=requests.processes,
        exclusive={
            "time": (add_up(pair, requests.seconds, len(rows)), SECONDS),
            "bytes": (add_up(pair, requests.moved, len(rows)), BYTES),
            "requests": (add_up(pair, None, len(rows)), COUNT),
        },
        metadata={"origin": requests.origin, "job": requests.job.id},
    )
