"""The callers and the callees of one function."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Literal

import numpy as np

from ...base.arrays import Array, group, rows_of_each, sort_order
from ...graph import labels
from ...graph.nodes import Node
from ...table.frames import frame
from .model import IDENTITY, Functions, sum_by

if TYPE_CHECKING:
    import pandas as pd


def _find(functions: Functions, rows: Array, function: str | Node) -> Array:
    """Those of the rows that are the function."""
    member, firsts = group(functions.distinct()[0][rows])
    attrs = functions.table.values(IDENTITY, rows[firsts])
    if isinstance(function, str):
        if "sampler" in functions.writers:  # its lines are those that ran, several to a function
            with contextlib.suppress(KeyError):
                lineless = attrs | {"line": np.zeros(len(firsts), int)}
                return rows[np.isin(member, labels.find(lineless, function))]
        return rows[np.isin(member, labels.find(attrs, function))]
    if not isinstance(function, Node):
        raise TypeError(f"a function is given by its name or as a node, not as {function!r}")
    identity = function.frame
    is_same = np.logical_and.reduce([attrs[key] == identity.get(key) for key in IDENTITY])
    if not is_same.any():
        raise KeyError(f"this profile has no {function!r}")
    return rows[is_same[member]]


def _rows_of(functions: Functions, function: str | Node) -> Array:
    try:
        return _find(functions, np.arange(len(functions)), function)
    except ValueError:
        if not functions.processes.runs:
            raise
    # A function whose lines moved between the runs has several places, but one in each run.
    run, found = functions.processes.run[functions.processes.of_row], []
    for rows in rows_of_each(run, sort_order(run), len(functions.processes.runs)):
        with contextlib.suppress(KeyError):
            found.append(_find(functions, rows, function))
    return np.concatenate(found)


def neighbours(
    functions: Functions, function: str | Node, side: Literal["caller", "callee"]
) -> pd.DataFrame:
    """The figures of the function's edges, by the function on their other `side`."""
    ends = functions.edges.columns["callee" if side == "caller" else "caller"]
    edges = functions.edges.take(np.isin(ends, _rows_of(functions, function))).columns
    rows, processes = edges[side], functions.processes
    run = processes.run[processes.of_row[rows]]
    sums = sum_by(edges, run, functions.distinct()[0][rows])
    firsts = sums["first_rows"]
    names = ("source", *IDENTITY) if processes.runs else IDENTITY
    columns = functions.table.values(names, rows[firsts]) | sums["metrics"]
    order = np.lexsort((-columns["calls"], -columns["time (inc)"], run[firsts]))
    return frame({name: values[order] for name, values in columns.items()})
