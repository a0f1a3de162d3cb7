"""The columns that all modules which move bytes have in common, and the table of them."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array, code_type
from ...table.labels import Labels
from ...table.table import Table
from ..darshan.records import Records

COUNTS = ("opens", "reads", "writes", "bytes_read", "bytes_written")
TIMES = ("read_time", "write_time", "meta_time")
FIGURES = (*COUNTS, *TIMES)
TOO_LARGE = 1 << 58  # 256 PiB in one record: it is garbage, and would overflow the sums


def _counters(prefix: str, *, opens: str, reads: str, writes: str) -> dict[str, list[str]]:
    suffixes = {
        "opens": opens,
        "reads": reads,
        "writes": writes,
        "bytes_read": "BYTES_READ",
        "bytes_written": "BYTES_WRITTEN",
        "read_time": "F_READ_TIME",
        "write_time": "F_WRITE_TIME",
        "meta_time": "F_META_TIME",
    }
    return {name: [f"{prefix}_{each}" for each in text.split()] for name, text in suffixes.items()}


# The counters that add up to each column. Those left out, such as DFS_NB_READS, are part of these.
COUNTERS = {
    "POSIX": _counters("POSIX", opens="OPENS", reads="READS", writes="WRITES"),
    "MPI-IO": _counters(
        "MPIIO",
        opens="INDEP_OPENS COLL_OPENS",
        reads="INDEP_READS COLL_READS SPLIT_READS NB_READS",
        writes="INDEP_WRITES COLL_WRITES SPLIT_WRITES NB_WRITES",
    ),
    "STDIO": _counters("STDIO", opens="OPENS", reads="READS", writes="WRITES"),
    "H5D": _counters("H5D", opens="OPENS", reads="READS", writes="WRITES"),
    "PNETCDF_FILE": {
        "opens": ["PNETCDF_FILE_CREATES", "PNETCDF_FILE_OPENS"],
        "bytes_read": ["PNETCDF_FILE_BYTES_READ"],
        "bytes_written": ["PNETCDF_FILE_BYTES_WRITTEN"],
        "meta_time": ["PNETCDF_FILE_F_META_TIME"],
    },
    "PNETCDF_VAR": _counters(
        "PNETCDF_VAR",
        opens="OPENS",
        reads="INDEP_READS COLL_READS NB_READS",
        writes="INDEP_WRITES COLL_WRITES NB_WRITES",
    ),
    "DFS": _counters("DFS", opens="OPENS", reads="READS READXS", writes="WRITES WRITEXS"),
    "DAOS": _counters(
        "DAOS",
        opens="OBJ_OPENS ARRAY_OPENS KV_OPENS",
        reads="OBJ_FETCHES ARRAY_READS KV_GETS",
        writes="OBJ_UPDATES ARRAY_WRITES KV_PUTS",
    ),
}
MOVERS = tuple(COUNTERS)


def prefix_of(module: str) -> str:
    """What the names of a module's counters start with."""
    return module.replace("-", "").replace("/", "")


def is_possible(values: Array) -> Array:
    """A mask of the counts, bytes or seconds that can be true."""
    return (values >= 0) & (values < TOO_LARGE)


def measured(values: Array) -> Array:
    """The values with 0 for those that are not measured (-1), or impossible."""
    return np.where(is_possible(values), values, 0)


def column(records: Records, suffix: str) -> Array:
    """The module's counter that ends so; 0 where it is not measured, or there is none."""
    name = f"{prefix_of(records.module)}_{suffix}"
    return measured(records[name]) if name in records else np.zeros(len(records))


class StoredFigures(NamedTuple):
    """Some counters of one type as the columns of a matrix, and the figure that each is part of."""

    figures: tuple[str, ...]
    counters: tuple[str, ...]
    values: Array


@functools.cache
def _sources(module: str, figures: tuple[str, ...]) -> tuple[tuple[str, ...], ...]:
    pairs = [(name, each) for name in figures for each in COUNTERS[module].get(name, [])]
    return tuple(zip(*pairs))


def stored_figures(records: Records) -> Iterator[StoredFigures]:
    """The counts and the times. Rows are long, so one pass over them beats one for each counter."""
    for wanted in (COUNTS, TIMES):
        figures, counters = _sources(records.module, wanted)
        yield StoredFigures(figures, counters, records.rows.gather(counters))


def common_table(
    modules: Mapping[str, Records], files: Labels, sources: Labels | None
) -> tuple[Table, dict[str, slice]]:
    """The table, and the rows that each module has in it, which are in its records' order."""
    movers = [modules[name] for name in MOVERS if name in modules]
    count = sum(map(len, movers))
    types: dict[str, type] = {"module": np.int8, "rank": np.int32, "file": code_type(len(files))}
    types |= dict.fromkeys(COUNTS, np.int64) | dict.fromkeys(TIMES, np.float64)
    labels = {"module": Labels.fixed(each.module for each in movers), "file": files}
    if sources is not None:
        types["source"], labels["source"] = code_type(len(sources)), sources
    columns: dict[str, Array] = {name: np.zeros(count, dtype) for name, dtype in types.items()}
    places = {}
    start = 0
    for code, records in enumerate(movers):
        rows = places[records.module] = slice(start, start + len(records))
        start = rows.stop
        columns["module"][rows] = code
        columns["rank"][rows] = records.rank
        columns["file"][rows] = records.file
        if sources is not None:
            columns["source"][rows] = records.log
        for figures, _, values in stored_figures(records):
            for name, part in zip(figures, measured(values).T):
                columns[name][rows] += part
    return Table(columns, labels), places
