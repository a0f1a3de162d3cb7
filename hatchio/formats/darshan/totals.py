"""Totals of counters or of requests, and of the requests' sizes. No total adds two modules."""

from __future__ import annotations

import posixpath
import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ... import _core
from ...base.arrays import Array, add_up, group, order_within, ratio, run_starts
from ...base.errors import check_choice
from ...base.text import size_classes
from ...table.labels import Labels, pack
from ...table.selection import listed
from ...table.table import Table
from .counters import FIGURES, FIGURES_OF_OP, Counters, measured
from .evidence import Evidence
from .model import Log
from .modules import OPS
from .records import Records
from .requests import Requests

Columns = dict[str, Array]
By = str | Sequence[str]

UNKNOWN = "(unknown)"
OP_NAMES = np.array(list(FIGURES_OF_OP), object)
_KEYS = ("module", "op", "file", "mount", "file_system", "rank", "source", "host", "thread", "ost")
_OF_JOBS = ("user", "application")
_OF_REQUESTS = {"host", "thread", "ost"}
_INTERPRETER = r"(?i:python|pypy|perl|ruby|julia|Rscript|bash|sh)[\d.]*t?"
# The options of Python and of `hatchio run` whose value is the next word.
_WITH_VALUE = {"-W", "-X", "-o", "--output", "--interval", "--darshan"}
# Darshan's classes of request size. Each includes its upper edge.
SIZE_BINS = (
    *("0_100", "100_1K", "1K_10K", "10K_100K", "100K_1M"),
    *("1M_4M", "4M_10M", "10M_100M", "100M_1G", "1G_PLUS"),
)
SIZE_EDGES = (100, 1 << 10, 10 << 10, 100 << 10, 1 << 20, 4 << 20, 10 << 20, 100 << 20, 1 << 30)
SIZE_NAMES = size_classes(SIZE_EDGES)


def with_mounts(rows: Evidence) -> Table:
    """The table with the columns ``mount`` and ``file_system``.

    As in Darshan's own tools, a file's mount is the longest that its name starts with.
    """
    tables: dict[tuple[tuple[str, str], ...], int] = {}  # one machine's jobs share theirs
    of_job = [tables.setdefault(tuple(job.mounts.items()), len(tables)) for job in rows.jobs]
    table, file, labels = np.array(of_job)[rows.log], rows["file"], rows.table.labels["file"]
    member, firsts = group(table, labels.places[file])
    # Within a table the names are sorted, so those under one mount stand together.
    names, entries = labels.array[file[firsts]].tolist(), list(tables)
    starts = run_starts(table[firsts]).tolist()
    codes, found = {(UNKNOWN, UNKNOWN): 0}, np.zeros(len(firsts), np.int32)
    for start, stop in zip(starts, [*starts[1:], len(firsts)]):
        for path, kind in sorted(entries[table[firsts[start]]], key=lambda each: len(each[0])):
            low = bisect_left(names, path, start, stop)
            high = bisect_right(names, path, low, stop, key=itemgetter(slice(len(path))))
            if path and high > low:
                found[low:high] = codes.setdefault((path, kind), len(codes))
    if isinstance(rows, Requests) and (stated := rows.storage.mounts):  # by a text
        for i, code in enumerate(file[firsts].tolist()):
            found[i] = codes.setdefault(stated[code], len(codes)) if code in stated else found[i]
    more = Table(dict(rows.table.columns), dict(rows.table.labels))
    for key, texts in zip(("mount", "file_system"), zip(*codes)):
        more.labels[key], [code] = Labels.join([Labels(pack(map(str.encode, texts)))])
        more.columns[key] = code[found][member]
    return more


def application_of(command: str | None) -> str:
    """The base name of a command's program, or of the script or module that an interpreter runs."""
    program, *words = (command or "").split() or [UNKNOWN]
    name = posixpath.basename(program)
    if name == "hatchio" and words[:1] == ["run"]:
        del words[0]
    elif not re.fullmatch(_INTERPRETER, name):
        return name
    rest = iter(words)
    for word in rest:
        if word in ("-c", "-e", "-"):  # code that has no name
            break
        if word in _WITH_VALUE:
            next(rest, None)
        elif not word.startswith("-"):
            return application_of(" ".join([word, *rest]))
    return name


def _with_jobs(table: Table, rows: Evidence) -> Table:
    """The table with the columns ``user``, which is -1 if unknown, and ``application``."""
    users = np.array([-1 if job.uid is None else job.uid for job in rows.jobs])
    named = np.array([application_of(each.command) for each in rows.jobs.headings], object)
    names, codes = np.unique(named, return_inverse=True)
    columns = {**table.columns, "user": users[rows.log], "application": codes[rows.log]}
    return Table(columns, {**table.labels, "application": Labels.fixed(names.tolist())})


def keys_for(rows: Evidence, by: By) -> list[str]:
    """The columns to group by. Among many logs, a rank is a source and a rank."""
    known = [key for key in _KEYS if key in rows.columns or key in ("op", "mount", "file_system")]
    keys = []
    for key in listed(by):
        check_choice("by", key, [*known, *_OF_JOBS])
        keys += rows.process_keys if key == "rank" else [key]
    return list(dict.fromkeys(keys))


def with_module(keys: list[str]) -> list[str]:
    return keys if "module" in keys else ["module", *keys]


class Groups(NamedTuple):
    """Each row's group, how many there are, and the keys of each. Names are in order."""

    member: Array
    size: int
    keys: Columns

    @classmethod
    def of(cls, rows: Evidence, keys: list[str]) -> Groups:
        table = with_mounts(rows) if {"mount", "file_system"} & set(keys) else rows.table
        table = _with_jobs(table, rows) if set(_OF_JOBS) & set(keys) else table
        places = [
            table.columns[key]
            if key not in table.labels or table.labels[key].keep_order
            else table.labels[key].places[table.columns[key]]
            for key in keys
        ]
        member, firsts = group(*places)
        return cls(member, len(firsts), table.values(keys, firsts))

    def sums(self, values: Array | None) -> Array:
        return add_up(self.member, values, self.size)


def count_files(member: Array, file: Array, count: int) -> Array:
    """How many distinct files each group has. Rows of a negative group are left out."""
    _, firsts = group(member, file)
    return add_up(member[firsts], None, count)


def by_op(keys: Columns, sums: Mapping[str, Array]) -> Columns:
    """A row for each group and op that occurs. The requests of "metadata" are the opens.

    The column ``op`` has codes into `OP_NAMES`.
    """
    count = len(sums["opens"])
    columns = {key: np.repeat(values, len(FIGURES_OF_OP)) for key, values in keys.items()}
    columns["op"] = np.tile(np.arange(len(FIGURES_OF_OP), dtype=np.int8), count)
    for name, sources in zip(("requests", "bytes", "time"), zip(*FIGURES_OF_OP.values())):
        parts = [sums[source] if source else np.zeros(count, np.int64) for source in sources]
        columns[name] = np.column_stack(parts).ravel()
    occurs = (columns["requests"] > 0) | (columns["bytes"] > 0) | (columns["time"] > 0)
    return {name: column[occurs] for name, column in columns.items()}


def busy_time(requests: Requests, member: Array, count: int) -> Array:
    order = order_within(member, requests["start"])
    return add_up(
        member, _core.sweep_time(member, order, requests["start"], requests["end"])[0], count
    )


def _parts_on_osts(requests: Requests) -> tuple[Requests, Array]:
    """A row for each part of a request that lies on one OST, and its share of the time."""
    nothing = np.empty(0, np.int64)
    batches = [(nothing, nothing, nothing), *requests.ost_parts()]
    request, ost, moved = map(np.concatenate, zip(*batches))
    table = requests.table.take(request)
    columns = dict(table.columns) | {"ost": ost, "length": moved}
    time = requests.seconds[request] * ratio(moved, requests["length"][request])
    return replace(requests, table=Table(columns, table.labels)), time


def _of_requests(requests: Requests, by: By) -> Columns:
    requests, time = (
        _parts_on_osts(requests) if "ost" in listed(by) else (requests, requests.seconds)
    )
    member, count, keys = groups = Groups.of(requests, with_module(keys_for(requests, by)))
    moved, busy = groups.sums(requests.moved), busy_time(requests, member, count)
    # A request whose length has wrapped around adds no bytes, so its time must not lower the rate.
    wrapped = requests["length"] < 0
    timed = busy_time(requests, np.where(wrapped, -1, member), count) if wrapped.any() else busy
    sums = {"requests": groups.sums(None), "bytes": moved, "time": groups.sums(time)}
    return keys | sums | {"busy": busy, "bandwidth": ratio(moved, timed)}


def _of_counters(counters: Counters, by: By) -> Columns:
    keys = with_module(keys_for(counters, by))
    member, count, values = groups = Groups.of(counters, [key for key in keys if key != "op"])
    sums = {name: groups.sums(counters[name]) for name in FIGURES}
    if "op" in keys or counters.ops is not None:
        columns = by_op(values, sums)
        return columns | {"op": OP_NAMES[columns["op"]]}
    if "file" not in keys:
        values["files"] = count_files(member, counters["file"], count)
    sums["requests"] = sums["reads"] + sums["writes"]
    sums["bytes"] = sums["bytes_read"] + sums["bytes_written"]
    sums["time"] = sums["read_time"] + sums["write_time"] + sums["meta_time"]
    return values | sums


def totals_of(rows: Counters | Requests, by: By) -> Columns:
    return _of_requests(rows, by) if isinstance(rows, Requests) else _of_counters(rows, by)


def evidence_for(log: Log, by: By) -> Counters | Requests:
    """The counters know no host, thread or OST."""
    return log.evidence(needs_requests=bool(_OF_REQUESTS & set(listed(by))))


def size_counters(records: Records, op: str) -> list[Array]:
    """For each class, the requests of each record; none if the module has no classes."""
    for stem in ("{}_SIZE_{}_", "{}_SIZE_{}_AGG_"):
        names = [stem.format(records.module, op.upper()) + each for each in SIZE_BINS]
        if names[0] in records:
            return [measured(records[name]) for name in names]
    return []


def _counted_sizes(counters: Counters, keys: list[str]) -> tuple[Columns, Array, Columns]:
    member, count, values = Groups.of(counters, [key for key in keys if key != "op"])
    requests = np.zeros((count, len(OPS), len(SIZE_BINS)), np.int64)
    for module, rows in counters.places.items():
        for i, op in enumerate(OPS):
            if counters.ops is None or op in counters.ops:
                for k, column in enumerate(size_counters(counters.records[module], op)):
                    requests[:, i, k] += add_up(member[rows], column, count)
    if "op" not in keys:
        requests = requests.sum(axis=1, keepdims=True)
    row, op_of_row, size_class = np.nonzero(requests)
    columns = {key: OP_NAMES[op_of_row] if key == "op" else values[key][row] for key in keys}
    return columns, size_class, {"requests": requests[row, op_of_row, size_class]}


def _traced_sizes(requests: Requests, keys: list[str]) -> tuple[Columns, Array, Columns]:
    if (wrapped := requests["length"] < 0).any():
        requests = requests.take(~wrapped)  # their size is unknown
    columns = requests.table.columns | {"size": np.searchsorted(SIZE_EDGES, requests["length"])}
    groups = Groups.of(
        replace(requests, table=Table(columns, requests.table.labels)), [*keys, "size"]
    )
    figures = {"requests": None, "bytes": requests["length"], "time": requests.seconds}
    sums = {name: groups.sums(values) for name, values in figures.items()}
    size_class = groups.keys.pop("size")
    at_least = np.append(0, np.add(SIZE_EDGES, 1))[size_class]
    return groups.keys, size_class, {"at_least": at_least} | sums


def sizes_of(rows: Counters | Requests, by: By) -> Columns:
    """A row for each group and class that occurs. ``size`` is an index into `SIZE_NAMES`."""
    keys = with_module(keys_for(rows, by))
    columns, size_class, sums = (
        _traced_sizes(rows, keys) if isinstance(rows, Requests) else _counted_sizes(rows, keys)
    )
    return columns | {"size": size_class} | sums
