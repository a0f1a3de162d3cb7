"""Each module's records as a DataFrame."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.arrays import Array
from ...table.frames import shared_frame
from ...table.labels import Labels
from ...table.table import Table
from .counters import Counters, common_table
from .modules import spelled
from .records import NUMBERS, Layouts, Records, Words, layouts_of

if TYPE_CHECKING:
    import pandas as pd

_Named = tuple[Sequence[str], Any]  # the names of some columns, and their values


def _arrays(values: Array, starts: Array, lengths: Array) -> Array:
    """An array of objects, each of which is a read-only stretch of the values."""
    values = values.view()
    values.flags.writeable = False
    stretches = (values[a:b] for a, b in zip(starts.tolist(), (starts + lengths).tolist()))
    return np.fromiter(stretches, object, len(starts))


def _fields(rows: Words, oldest: int) -> Iterator[_Named]:
    """Those other than id and rank. Each run of numbers is one matrix, as pandas holds it."""
    import pandas as pd

    for run in rows.shape.runs:
        if run.until and oldest > run.until:
            continue
        if run.type not in NUMBERS:
            yield from (([name], pd.Series(rows[name], dtype=str).values) for name in run.names)
            continue
        skipped = int(run.names[0] in ("id", "rank"))
        if len(run.names) > skipped:
            block = rows.block(run)[:, skipped:]
            yield run.names[skipped:], block


def _of_layouts(layouts: Layouts, records: Records) -> Iterator[_Named]:
    yield from _fields(layouts.components, records.oldest)
    yield ["ost_ids"], _arrays(layouts.ost_ids, layouts.first_ost, layouts.ost_count)
    if records.oldest == 1:
        retired = records.rows.shape.runs[-1]
        yield retired.names, records.rows.block(retired)[layouts.record]


def _of_records(records: Records) -> Iterator[_Named]:
    yield from _fields(records.rows, records.oldest)
    for name, lists in records.lists.items():
        yield [name], _arrays(lists.values, lists.starts, lists.lengths)
    if records.headers.shape.words:
        headers = records.headers.take(np.searchsorted(records.header_log, records.log))
        yield from _fields(headers, records.oldest)


def _frame(records: Records, files: Labels, sources: Labels | None) -> pd.DataFrame:
    rows: Any = slice(None)
    if records.module == "LUSTRE":
        layouts = layouts_of(records)
        rows, fields = layouts.record, _of_layouts(layouts, records)
    else:
        fields = _of_records(records)
    parts: list[_Named] = [
        (["rank"], records.rank[rows]),
        (["id"], records["id"][rows]),
        (["file"], files.categorical_of_used(records.file[rows])),
        *fields,
    ]
    if sources is not None:
        parts.append((["source"], sources.categorical(records.log[rows])))
    names = [name for part_names, _ in parts for name in part_names]
    return shared_frame(names, [values for _, values in parts])


def _with_used_files(table: Table) -> pd.DataFrame:
    frame = table.to_pandas()
    frame["file"] = table.labels["file"].categorical_of_used(table.columns["file"])
    return frame


def common_frame(counters: Counters) -> pd.DataFrame:
    """The table of the common columns. A log names files that have no row in it."""
    return _with_used_files(counters.table)


def template(module: str | None) -> pd.DataFrame:
    """The frame of many logs without its rows: of a module's newest version, or the common one."""
    nothing = Labels.fixed([])
    if module is None:
        return _with_used_files(common_table({}, nothing, nothing))
    return _frame(Records.empty(module), nothing, nothing)


class CounterFrames(Mapping[str, "pd.DataFrame"]):
    """A DataFrame for each module, made when it is asked for."""

    def __init__(self, counters: Counters) -> None:
        self._counters = counters

    def __getitem__(self, module: str) -> pd.DataFrame:
        records = self._counters.records.get(spelled(module) or "")
        if records is None:
            raise KeyError(f"there are no records of {module}, but of: {', '.join(self) or 'none'}")
        files, sources = self._counters.files, self._counters.table.labels.get("source")
        return _frame(records, files, sources)

    def __contains__(self, module: object) -> bool:
        return spelled(module) in self._counters.records

    def __iter__(self) -> Iterator[str]:
        return iter(self._counters.records)

    def __len__(self) -> int:
        return len(self._counters.records)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name} {len(each):,}" for name, each in self._counters.records.items())
        return f"<the records of each module: {sizes or 'none'}>"
