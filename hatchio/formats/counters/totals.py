"""Totals of the common columns, and of the requests' sizes. No total adds two modules."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from ...base.arrays import Array, add_up, group
from ...base.errors import check_choice
from ...base.text import size
from ...table.selection import listed
from ..dxt.filters import Names
from .common import FIGURES, measured, prefix_of
from .model import Counters
from .mounts import mounts_of

Columns = dict[str, Array]
By = str | Sequence[str]

KEYS = ("module", "file", "mount", "file_system", "rank", "op", "source")
# Darshan's classes of request size. Each includes its upper edge.
SIZE_BINS = (
    *("0_100", "100_1K", "1K_10K", "10K_100K", "100K_1M"),
    *("1M_4M", "4M_10M", "10M_100M", "100M_1G", "1G_PLUS"),
)
SIZE_EDGES = (100, 1 << 10, 10 << 10, 100 << 10, 1 << 20, 4 << 20, 10 << 20, 100 << 20, 1 << 30)
SIZE_NAMES = (
    f"≤ {size(SIZE_EDGES[0])}",
    *(f"{size(low)} to {size(high)}" for low, high in pairwise(SIZE_EDGES)),
    f"> {size(SIZE_EDGES[-1])}",
)
_OPS = {
    "read": ("reads", "bytes_read", "read_time"),
    "write": ("writes", "bytes_written", "write_time"),
    "metadata": ("opens", None, "meta_time"),
}
OP_NAMES = np.array(list(_OPS), object)


def keys_for(counters: Counters, by: By) -> list[str]:
    """The module is always a key, and a rank is one of a log."""
    keys = ["module"]
    for key in listed(by):
        check_choice("by", key, [each for each in KEYS if each != "source" or counters.logs.many])
        if key == "rank" and counters.logs.many:
            keys.append("source")
        keys.append(key)
    return list(dict.fromkeys(keys))


def grouped(counters: Counters, keys: list[str]) -> tuple[Array, int, Columns]:
    """Each row's group, how many there are, and their keys. Names are in order."""
    columns, labels = dict(counters.table.columns), dict(counters.table.labels)
    if "mount" in keys or "file_system" in keys:
        for key, (codes, names) in mounts_of(counters).items():
            columns[key], labels[key] = codes, names
    ordered = [labels[key].places[columns[key]] if key in labels else columns[key] for key in keys]
    member, firsts = group(*ordered)
    values = {key: columns[key][firsts] for key in keys}
    named = {key: labels[key].array[values[key]] for key in keys if key in labels}
    return member, len(firsts), values | named


def count_files(member: Array, file: Array, count: int) -> Array:
    """How many distinct files each group has. Rows of a negative group are left out."""
    _, firsts = group(member, file)
    return add_up(member[firsts], None, count)


def by_op(keys: Columns, sums: Mapping[str, Array]) -> Columns:
    """A row for each group and op that occurs. The requests of "metadata" are the opens.

    The column ``op`` has codes into `OP_NAMES`.
    """
    count = len(sums["opens"])
    columns = {key: np.repeat(values, len(_OPS)) for key, values in keys.items()}
    columns["op"] = np.tile(np.arange(len(_OPS), dtype=np.int8), count)
    for name, sources in zip(("requests", "bytes", "time"), zip(*_OPS.values())):
        parts = [sums[source] if source else np.zeros(count, np.int64) for source in sources]
        columns[name] = np.column_stack(parts).ravel()
    occurs = (columns["requests"] > 0) | (columns["bytes"] > 0) | (columns["time"] > 0)
    return {name: column[occurs] for name, column in columns.items()}


def _wanted(op: Names, names: Array) -> Array:
    """A mask over the names of ops."""
    if op is None:
        return np.ones(len(names), bool)
    asked = listed(op)
    for each in asked:
        check_choice("op", each, names.tolist())
    return np.isin(names, asked)


def totals(counters: Counters, by: By, op: Names = None) -> Columns:
    keys = keys_for(counters, by)
    member, count, values = grouped(counters, [key for key in keys if key != "op"])
    sums = {name: add_up(member, counters[name], count) for name in FIGURES}
    if "op" in keys or op is not None:
        columns = by_op(values, sums)
        keep = _wanted(op, OP_NAMES)[columns["op"]]
        columns = {name: column[keep] for name, column in columns.items()}
        return columns | {"op": OP_NAMES[columns["op"]]}
    if "file" not in keys:
        values["files"] = count_files(member, counters["file"], count)
    sums["requests"] = sums["reads"] + sums["writes"]
    sums["bytes"] = sums["bytes_read"] + sums["bytes_written"]
    sums["time"] = sums["read_time"] + sums["write_time"] + sums["meta_time"]
    return values | sums


def size_counters(counters: Counters, module: str, op: str) -> list[Array]:
    """For each class, the requests of each of the module's records; none if it has no classes."""
    records = counters.records[module]
    for stem in ("{}_SIZE_{}_", "{}_SIZE_{}_AGG_"):
        names = [stem.format(prefix_of(module), op.upper()) + each for each in SIZE_BINS]
        if names[0] in records:
            return [measured(records[name]) for name in names]
    return []


def sizes(counters: Counters, by: By, op: Names = None) -> Columns:
    """A row for each group and class that occurs. `size` is an index into SIZE_NAMES."""
    keys = keys_for(counters, by)
    member, count, values = grouped(counters, [key for key in keys if key != "op"])
    ops = OP_NAMES[:2][_wanted(op, OP_NAMES[:2])]
    requests = np.zeros((count, len(ops), len(SIZE_BINS)), np.int64)
    for module, rows in counters.places.items():
        for i, name in enumerate(ops):
            for k, column in enumerate(size_counters(counters, module, name)):
                requests[:, i, k] += add_up(member[rows], column, count)
    if "op" not in keys:
        requests = requests.sum(axis=1, keepdims=True)
    row, op_of_row, size_class = np.nonzero(requests)
    columns = {key: column[row] for key, column in values.items()}
    if "op" in keys:
        columns["op"] = ops[op_of_row]
    return columns | {"size": size_class, "requests": requests[row, op_of_row, size_class]}
