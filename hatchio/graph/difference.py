"""Matching the nodes of two GraphFrames, and subtracting their rows."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from ..base.arrays import Array, group, run_lengths, run_starts, sort_order
from .reshape import merge_equal_paths
from .rows import Rows
from .structure import Edges, Graph, sorted_codes, texts


def _rename_files(left: set[str], right: set[str]) -> dict[str, str]:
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


def _match_functions(left: Graph, right: Graph) -> Array:
    """For each node of `right`, its node in `left` or -1."""

    def values(graph: Graph, key: str, default: object) -> list:
        return graph._attrs[key].tolist() if key in graph._attrs else [default] * len(graph)

    # Groups by file are named by their paths.
    by_path = "file" not in left._attrs and set(values(left, "type", "")) == {"file"}
    files = [values(graph, "name" if by_path else "file", "") for graph in (left, right)]
    renamed = _rename_files(*map(set, files))
    file = sorted_codes(texts(files[0] + [renamed.get(path, path) for path in files[1]]))
    names = [*values(left, "name", ""), *values(right, "name", "")]
    names = [re.sub(r" at 0x[0-9a-f]+", "", name) if " at 0x" in name else name for name in names]
    name = file if by_path else sorted_codes(texts(names))
    line = np.array([*values(left, "line", 0), *values(right, "line", 0)], np.int64)
    in_order = np.full(len(line), -1)
    _pair_up(in_order, len(left), file, name, line)
    # An edit moves functions, perhaps one onto another's line. A unique name shows that.
    kind = group(file, name)[0]
    is_moved = (in_order >= 0) & (line != line[in_order]) & (np.bincount(kind)[kind] == 2)
    twin = np.where(np.isin(file, file[is_moved]), in_order, -1)
    _pair_up(twin, len(left), file, name, line, line)
    _pair_up(twin, len(left), file, name, line)
    return twin[len(left) :]


def _are_alike(left: Graph, right: Graph) -> bool:
    def parts(graph: Graph) -> list[Array]:
        return [
            graph._roots,
            graph._edges.tail,
            graph._edges.head,
            *map(graph._attrs.__getitem__, left._attrs),
        ]

    return all(map(np.array_equal, parts(left), parts(right)))


def _union(left: Graph, right: Graph) -> tuple[Graph, Array, Array]:
    """The graph of both, and the numbers that each side's nodes have in it."""
    if left._attrs.keys() != right._attrs.keys() or left._nested != right._nested:
        raise ValueError("the two frames are of different kinds")
    if _are_alike(left, right):  # as two runs of one program often are
        edges = replace(left._edges, timed=False)  # they hold one side's times
        graph = Graph(left._attrs, edges, left._roots, left._depth, left._nested)
        return graph, np.arange(len(left)), np.arange(len(left))
    if left._nested:
        attrs = {key: np.append(values, right._attrs[key]) for key, values in left._attrs.items()}
        parent = np.full(len(left) + len(right), -1)
        parent[left._edges.head] = left._edges.tail
        parent[right._edges.head + len(left)] = right._edges.tail + len(left)
        graph, number = merge_equal_paths(attrs, parent)
        return graph, number[: len(left)], number[len(left) :]
    place = _match_functions(left, right)
    extra = place < 0
    place[extra] = len(left) + np.arange(extra.sum())
    attrs = {
        key: np.append(values, right._attrs[key][extra]) for key, values in left._attrs.items()
    }
    a, b = left._edges, right._edges
    weight = None if a.weight is None or b.weight is None else np.append(a.weight, b.weight)
    edges = Edges(np.append(a.tail, place[b.tail]), np.append(a.head, place[b.head]), weight)
    graph, number = Graph._build(attrs, edges, np.append(left._roots, place[right._roots]))
    return graph, number[: len(left)], number[place]


def subtract(left: Graph, ours: Rows, right: Graph, theirs: Rows) -> tuple[Graph, Rows]:
    graph, left_numbers, right_numbers = _union(left, right)
    levels = {}
    if list(ours.levels) == list(theirs.levels) == ["rank"]:
        levels = {"rank": np.union1d(ours.levels["rank"], theirs.levels["rank"])}
    figures = [name for name in ours.figures() if name in theirs.figures()]
    sides = []
    for rows, numbers in ((ours, left_numbers), (theirs, right_numbers)):
        rows = replace(rows, columns={name: rows.columns[name] for name in figures})
        rows = rows if levels else rows.merged()
        process = (
            np.searchsorted(levels["rank"], rows.levels["rank"])[rows.process]
            if levels
            else rows.process
        )
        sides.append(Rows(numbers[rows.node], process, rows.columns, levels).combined())
    keys = np.concatenate([side.keys() for side in sides])
    keys = keys[group(keys)[1]]
    a, b = (side.with_pairs(graph, keys) for side in sides)
    in_left, in_right = (np.isin(keys, side.keys()) for side in sides)
    columns = {key: values[a.node] for key, values in graph._attrs.items() if key in ours.columns}
    columns |= {name: a.columns[name] - b.columns[name] for name in figures}
    columns["found in"] = texts(["left", "right", "both"])[in_left + 2 * in_right - 1]
    return graph, replace(a, columns=columns)
