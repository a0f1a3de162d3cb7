"""Matching the nodes of several GraphFrames, and putting them on one graph."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from ..base.arrays import Array, group, run_lengths, run_starts, sort_order
from ..base.objects import many_objects
from .labels import CELL, in_any_cell
from .model import GraphModel
from .reshape import merge_equal_paths
from .stacks import edge_times
from .topology import Edges, Topology, connect, texts


def rename_files(left: set[str], right: set[str]) -> dict[str, str]:
    """Pair the paths that only one side has by their longest common ending, where that is clear."""
    unpaired = [
        {path: tuple(re.split(r"[/\\]", path)) for path in side}
        for side in (left - right, right - left)
    ]
    renamed = {}
    for length in range(max(map(len, unpaired[1].values()), default=0), 0, -1):
        endings: defaultdict[tuple[str, ...], tuple[list[str], list[str]]] = defaultdict(
            lambda: ([], [])
        )
        for side, paths in enumerate(unpaired):
            for path, parts in paths.items():
                if len(parts) >= length:
                    endings[parts[-length:]][side].append(path)
        for ours, theirs in endings.values():
            if len(ours) == len(theirs) == 1:
                renamed[theirs[0]] = ours[0]
                del unpaired[0][ours[0]], unpaired[1][theirs[0]]
    return renamed


def _codes(values: list[str]) -> Array:
    """Integers that are equal where the values are, in no order."""
    first: dict[str, int] = {}
    return np.fromiter(map(first.setdefault, values, itertools.count()), np.int64, len(values))


def _pair_up(twin: Array, left_count: int, *keys: Array) -> None:
    """Pair the unpaired nodes of equal keys in order, if both sides have equally many."""
    free = np.flatnonzero(twin < 0)
    kind, _ = group(*(key[free] for key in keys[:-1]))
    order = sort_order(kind, free >= left_count, keys[-1][free])
    free, kind = free[order], kind[order]
    sizes = run_lengths(run_starts(kind), len(kind))
    is_left = free < left_count
    even = (2 * np.bincount(kind, is_left) == sizes)[kind]
    ours, theirs = free[even & is_left], free[even & ~is_left]
    twin[ours], twin[theirs] = theirs, ours


def _lines_before_edit(twin: Array, left_count: int, file: Array, line: Array, side: str) -> Array:
    """The lines, with each of the right's moved back as far as its neighbour on a `side` moved."""
    right = left_count + sort_order(file[left_count:], line[left_count:])
    if side == "after":
        right = right[::-1]
    places = np.where(twin[right] >= 0, np.arange(len(right)), 0)
    neighbour = right[np.maximum.accumulate(places)]
    is_known = (twin[neighbour] >= 0) & (file[neighbour] == file[right])
    unmoved = line.copy()
    unmoved[right] -= np.where(is_known, line[neighbour] - line[twin[neighbour]], 0)
    return unmoved


def _match_functions(left: Topology, right: Topology) -> tuple[Array, Array]:
    """For each node of `right`, its node in `left` or -1, and its file as `left` calls it."""

    def values(topology: Topology, key: str, default: object) -> list:
        if key not in topology.attrs:
            return [default] * len(topology)
        return topology.attrs[key].tolist()

    # Groups by file are named by their paths.
    by_path = "file" not in left.attrs and set(values(left, "type", "")) == {"file"}
    files = [values(side, "name" if by_path else "file", "") for side in (left, right)]
    with many_objects():
        renamed = rename_files(*map(set, files))
    names = [*values(left, "name", ""), *values(right, "name", "")]
    cells = [i for i, name in enumerate(names) if name[-1:] == "]" and in_any_cell(name) == CELL]
    if len(cells) == 2 and cells[0] < len(left) <= cells[1]:
        names[cells[1]] = names[cells[0]]
        renamed[files[1][cells[1] - len(left)]] = files[0][cells[0]]
    paths = [renamed.get(path, path) for path in files[1]]
    file = _codes(files[0] + paths)
    names = [re.sub(r" at 0x[0-9a-f]+", "", name) if " at 0x" in name else name for name in names]
    name = file if by_path else _codes(names)
    line = np.array([*values(left, "line", 0), *values(right, "line", 0)], np.int64)
    in_order = np.full(len(line), -1)
    _pair_up(in_order, len(left), file, name, line)
    # An edit moves functions, perhaps one onto another's line. A unique name shows that.
    kind = group(file, name)[0]
    is_moved = (in_order >= 0) & (line != line[in_order]) & (np.bincount(kind)[kind] == 2)
    twin = np.where(np.isin(file, file[is_moved]), in_order, -1)
    if is_moved.any():  # namesakes, such as lambdas, move with the functions around them
        for side in ("before", "after"):
            unmoved = _lines_before_edit(twin, len(left), file, line, side)
            _pair_up(twin, len(left), file, name, unmoved, unmoved)
    _pair_up(twin, len(left), file, name, line, line)
    _pair_up(twin, len(left), file, name, line)
    return twin[len(left) :], texts(paths)


def _are_alike(left: Topology, right: Topology) -> bool:
    def parts(topology: Topology) -> list[Array]:
        attrs = [topology.attrs[key] for key in left.attrs]
        return [topology.roots, topology.edges.tail, topology.edges.head, *attrs]

    return left is right or all(map(np.array_equal, parts(left), parts(right)))


def _union(left: Topology, right: Topology) -> tuple[Topology, Array, Array]:
    """The graph of both, and the numbers that each side's nodes have in it."""
    if left.attrs.keys() != right.attrs.keys() or left.nested != right.nested:
        raise ValueError("the frames are of different kinds, so their nodes cannot be matched")
    a, b = left.edges, right.edges
    if _are_alike(left, right):  # as two runs of one program often are
        return replace(left, shared_parent=None), np.arange(len(left)), np.arange(len(left))
    if left.nested:
        added = dict(right.attrs)
        if "file" in added:
            renamed = rename_files(set(left.attrs["file"]), set(added["file"]))
            added["file"] = texts([renamed.get(path, path) for path in added["file"]])
        attrs = {key: np.append(values, added[key]) for key, values in left.attrs.items()}
        parent = np.append(left.parent, np.where(right.parent < 0, -1, right.parent + len(left)))
        both, number = merge_equal_paths(attrs, parent)
        return both, number[: len(left)], number[len(left) :]
    place, paths = _match_functions(left, right)
    extra = place < 0
    place[extra] = len(left) + np.arange(extra.sum())
    # A file keeps one path, or a third graph could not tell which of the two to match.
    added = right.attrs | {"file": paths}
    attrs = {key: np.append(values, added[key][extra]) for key, values in left.attrs.items()}
    edges = Edges(np.append(a.tail, place[b.tail]), np.append(a.head, place[b.head]))
    both, number = connect(attrs, edges, np.append(left.roots, place[right.roots]))
    return both, number[: len(left)], number[place]


def union(topologies: list[Topology]) -> tuple[Topology, list[Array]]:
    """The graph of all, and the numbers that the nodes of each have in it."""
    whole, steps = topologies[0], []
    for topology in topologies[1:]:
        whole, earlier, added = _union(whole, topology)
        steps.append((earlier, added))
    numbers, final = [], np.arange(len(whole))
    for earlier, added in reversed(steps):
        numbers.append(final[added])
        final = final[earlier]
    return whole, [final, *reversed(numbers)]


def unify(models: list[GraphModel]) -> list[GraphModel]:
    """The models on one topology. A node has the name and place of the first that has it."""
    topology, numbers = union([model.topology for model in models])
    models = [model.moved(topology, number) for model, number in zip(models, numbers)]
    if not topology.nested:
        seconds = np.sum([edge_times(model).seconds for model in models], axis=0)
        topology = replace(topology, shared_parent=topology.spanning(seconds)[1])
    return [
        replace(model, topology=topology, rows=model.rows.described(topology, model.rows.columns))
        for model in models
    ]
