"""Darshan's counters: every module's records, and the columns that they have in common."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from ...base.arrays import Array, code_type
from ...base.objects import cached, light_dataclass
from ...table.labels import Labels
from ...table.selection import Selection, all_of
from ...table.table import Table
from .evidence import Evidence
from .records import Layouts, Records, layouts_of

COUNTS = ("opens", "reads", "writes", "bytes_read", "bytes_written")
TIMES = ("read_time", "write_time", "meta_time")
FIGURES = (*COUNTS, *TIMES)
# The columns of each op: its requests, its bytes and its time.
FIGURES_OF_OP = {
    "read": ("reads", "bytes_read", "read_time"),
    "write": ("writes", "bytes_written", "write_time"),
    "metadata": ("opens", None, "meta_time"),
}
_WITHIN_FILES = ("H5D", "PNETCDF_VAR")  # their names are FILE:DATASET
_NOT_OF_FILES = ("HEATMAP", "APMPI", "APXC", "BG/Q")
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
    "MPIIO": _counters(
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
    "DFS": _counters(
        "DFS", opens="OPENS GLOBAL_OPENS LOOKUPS", reads="READS READXS", writes="WRITES WRITEXS"
    ),
    "DAOS": _counters(
        "DAOS",
        opens="OBJ_OPENS ARRAY_OPENS KV_OPENS",
        reads="OBJ_FETCHES ARRAY_READS KV_GETS",
        writes="OBJ_UPDATES ARRAY_WRITES KV_PUTS",
    ),
}
MOVERS = tuple(COUNTERS)
_COUNTED_AS_OPENS = {"POSIX": ("DUPS", "FILENOS"), "STDIO": ("FDOPENS",)}


def is_possible(values: Array) -> Array:
    """A mask of the counts, bytes or seconds that can be true."""
    return (values >= 0) & (values < TOO_LARGE)


def measured(values: Array) -> Array:
    """The values with 0 for those that are not measured (-1), or impossible."""
    return np.where(is_possible(values), values, 0)


def column(records: Records, suffix: str) -> Array:
    """The module's counter that ends so; 0 where it is not measured, or there is none."""
    name = f"{records.module}_{suffix}"
    return measured(records[name]) if name in records else np.zeros(len(records))


def true_opens(records: Records, counted: Array) -> Array:
    """The `counted` opens, less the calls that only give an open file another handle."""
    for suffix in _COUNTED_AS_OPENS.get(records.module, ()):
        counted = (counted - column(records, suffix)).clip(0)
    return counted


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


Ops = tuple[str, ...] | None


def common_table(
    modules: Mapping[str, Records], files: Labels, sources: Labels | None, ops: Ops = None
) -> Table:
    """A row for each record of the modules that move bytes. The figures of other `ops` are 0."""
    movers = [modules[name] for name in MOVERS if name in modules]
    count = sum(map(len, movers))
    types: dict[str, type] = {"module": np.int8, "rank": np.int32, "file": code_type(len(files))}
    types |= dict.fromkeys(COUNTS, np.int64) | dict.fromkeys(TIMES, np.float64)
    labels = {"module": Labels.fixed(each.module for each in movers), "file": files}
    if sources is not None:
        types["source"], labels["source"] = code_type(len(sources)), sources
    columns: dict[str, Array] = {name: np.zeros(count, dtype) for name, dtype in types.items()}
    wanted = {
        name for op in FIGURES_OF_OP if ops is None or op in ops for name in FIGURES_OF_OP[op]
    }
    start = 0
    for code, records in enumerate(movers):
        rows = slice(start, start + len(records))
        start = rows.stop
        columns["module"][rows] = code
        columns["rank"][rows] = records.rank
        columns["file"][rows] = records.file
        if sources is not None:
            columns["source"][rows] = records.log
        for figures, _, values in stored_figures(records):
            for name, part in zip(figures, measured(values).T):
                if name in wanted:
                    columns[name][rows] += part
        columns["opens"][rows] = true_opens(records, columns["opens"][rows])
    return Table(columns, labels)


def holder_of(name: str) -> str:
    """The file of a dataset or variable. A dataset's own path starts with a slash."""
    holder, found, _ = name.partition(":/")
    return holder if found else name.rpartition(":")[0] or name


def lifetimes(records: Records, delay: Array) -> tuple[Array, Array]:
    """When each record's file was open, read and written: three rows of starts, and three of ends.

    They are NaN where that did not happen, and later by each log's `delay`.
    """
    start, end = np.full((2, 3, len(records)), np.nan)
    for i, (begins, ends) in enumerate([("OPEN", "CLOSE"), ("READ", "READ"), ("WRITE", "WRITE")]):
        first = column(records, f"F_{begins}_START_TIMESTAMP")
        last = column(records, f"F_{ends}_END_TIMESTAMP")
        start[i] = np.where(first > 0, first + delay[records.log], np.nan)
        end[i] = np.where(last > 0, last + delay[records.log], np.nan)
    # A file that was never closed was open at least until it was last used.
    end[0] = np.fmax.reduce([*end, start[0]])
    return np.fmin(start, end), end


@light_dataclass(kw_only=True)
class Counters(Evidence):
    """The records of every module that was read, with the table of their common columns.

    The table has 0 for what is not measured. Every code of a file, here and in the records, is one
    into `files`.
    """

    records: dict[str, Records]
    ops: Ops = None  # those that were selected

    @property
    def files(self) -> Labels:
        return self.table.labels["file"]

    @cached
    def places(self) -> dict[str, slice]:
        """The rows that each module has in the table, which are in the order of its records."""
        modules = self.table.labels["module"].names
        ends = np.cumsum([len(self.records[name]) for name in modules]).tolist()
        return dict(zip(modules, map(slice, [0, *ends], ends)))

    def place_of(self, module: str) -> slice:
        """The module's rows, of which there may be none."""
        return self.places.get(module, slice(0))

    def rows_of(self, *modules: str) -> Array:
        """A mask of the modules' rows."""
        mask = np.zeros(len(self), bool)
        for module in modules:
            mask[self.place_of(module)] = True
        return mask

    @cached
    def seconds(self) -> Array:
        """Each row's read, write and metadata time. In a shared record, that of all ranks."""
        return self["read_time"] + self["write_time"] + self["meta_time"]

    @cached
    def moved(self) -> Array:
        """Each row's bytes."""
        return self["bytes_read"] + self["bytes_written"]

    @cached
    def layouts(self) -> Layouts | None:
        return layouts_of(self.records["LUSTRE"]) if "LUSTRE" in self.records else None

    def _keeping(self, masks: Mapping[str, Array | None], ops: Ops) -> Self:
        """The records that each module's mask keeps. A module that loses all of them is dropped."""
        records = {
            name: self.records[name] if mask is None else self.records[name].where(mask)
            for name, mask in masks.items()
            if mask is None or mask.all() or mask.any()
        }
        table = common_table(records, self.files, self.table.labels.get("source"), ops)
        return replace(self, table=table, records=records, ops=ops)

    def of_files(self, is_wanted: Array) -> Self:
        """The records whose names a mask over `files` keeps."""
        masks = {name: is_wanted[each.file] for name, each in self.records.items()}
        return self._keeping(masks, self.ops)

    def take(self, rows: Array) -> Self:
        """Those rows in the log's order, with what other modules record of their files."""
        keep, has_row = np.zeros(len(self), bool), np.zeros(len(self.files), bool)
        keep[rows] = has_row[self["file"][rows]] = True
        masks = {
            name: keep[self.places[name]] if name in self.places else has_row[records.file]
            for name, records in self.records.items()
        }
        return replace(self._keeping(masks, self.ops), is_selection=True)

    def _of_wanted_files(self, selection: Selection, records: Records) -> Array | None:
        if selection.files is None:
            return None
        codes, file = np.unique(records.file, return_inverse=True)
        wanted = selection.wanted_files(self.files.names)[codes]
        if records.module in _WITHIN_FILES:
            holders, holder = np.unique(
                np.array(list(map(holder_of, self.files.array[codes])), object), return_inverse=True
            )
            wanted |= selection.wanted_files(holders.tolist())[holder]
        return wanted[file] & (records.module not in _NOT_OF_FILES)

    def _mask_of(self, selection: Selection, records: Records) -> Array | None:
        tests = [self._of_wanted_files(selection, records)]
        if selection.run is not None:
            tests.append(records.log == self.processes.code_of_run(selection.run))
        if selection.ranks is not None and records.module != "LUSTRE":  # a layout is all ranks'
            tests.append(np.isin(records.rank, selection.ranks))
        if records.module in self.places and selection.time is not None:
            start, end = lifetimes(records, self.jobs.delay)
            tests.append(selection.overlaps(np.fmin.reduce(start), end[0]))
        if records.module in self.places and selection.ops is not None:
            figures = {name for op in selection.ops for name in FIGURES_OF_OP[op] if name}
            rows = self.places[records.module]
            tests.append(np.any([self[name][rows] > 0 for name in figures], axis=0))
        return all_of(*tests)

    def select(self, selection: Selection) -> Self:
        """The records that pass. By time, those of the files that were in use then, uncut."""
        masks = {
            name: self._mask_of(selection, records)
            for name, records in self.records.items()
            if selection.modules is None or name in selection.modules
        }
        ops = self.ops
        if selection.ops is not None:
            ops = tuple(op for op in selection.ops if ops is None or op in ops)
        return self._keeping(masks, ops).marked_by(selection)
