"""Each module's records as a DataFrame."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.arrays import Array
from ...table.blocks import frame_of_blocks
from ...table.labels import Labels
from ...table.table import Table, copies_on_write
from ..darshan.records import NUMBERS, Records, Rows
from ..darshan.schema import spelled
from .common import common_table
from .layouts import Layouts, layouts_of
from .model import Counters

if TYPE_CHECKING:
    import pandas as pd

# Where pandas has no copy-on-write, counters up to this size are copied, to be editable.
LARGEST_COPY = 32 << 20

_Part = tuple[Sequence[str], Any]  # the names of some columns, and their values


def _arrays(values: Array, starts: Array, lengths: Array) -> Array:
    """An array of objects, each of which is a read-only stretch of the values."""
    values = values.view()
    values.flags.writeable = False
    stretches = (values[a:b] for a, b in zip(starts.tolist(), (starts + lengths).tolist()))
    return np.fromiter(stretches, object, len(starts))


def _fields(rows: Rows, oldest: int, copy: bool) -> Iterator[_Part]:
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
            yield run.names[skipped:], block.copy() if copy else block


def _of_layouts(layouts: Layouts, records: Records, copy: bool) -> Iterator[_Part]:
    yield from _fields(layouts.components, records.oldest, copy)
    yield ["ost_ids"], _arrays(layouts.ost_ids, layouts.first_ost, layouts.ost_count)
    if records.oldest == 1:
        retired = records.rows.shape.runs[-1]
        yield retired.names, records.rows.block(retired)[layouts.record]


def _of_records(records: Records, copy: bool) -> Iterator[_Part]:
    yield from _fields(records.rows, records.oldest, copy)
    for name, lists in records.lists.items():
        yield [name], _arrays(lists.values, lists.starts, lists.lengths)
    if records.headers.shape.words:
        headers = records.headers.take(np.searchsorted(records.header_log, records.log))
        yield from _fields(headers, records.oldest, copy=False)


def _frame(records: Records, files: Labels, sources: Labels | None, copy: bool) -> pd.DataFrame:
    rows: Any = slice(None)
    if records.module == "LUSTRE":
        layouts = layouts_of(records)
        rows, fields = layouts.record, _of_layouts(layouts, records, copy)
    else:
        fields = _of_records(records, copy)
    parts: list[_Part] = [
        (["rank"], records.rank[rows].copy()),
        (["id"], records["id"][rows].copy()),
        (["file"], files.categorical_of_used(records.file[rows])),
        *fields,
    ]
    if sources is not None:
        parts.append((["source"], sources.categorical(records.log[rows])))
    names = [name for part_names, _ in parts for name in part_names]
    return frame_of_blocks(names, [values for _, values in parts])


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
        return _with_used_files(common_table({}, nothing, nothing)[0])
    return _frame(Records.empty(module), nothing, nothing, copy=True)


class CounterFrames(Mapping[str, "pd.DataFrame"]):
    """A DataFrame for each module, made when it is asked for."""

    def __init__(self, counters: Counters) -> None:
        self._counters = counters

    def __getitem__(self, module: str) -> pd.DataFrame:
        records = self._counters.records.get(spelled(module) or "")
        if records is None:
            raise KeyError(f"there are no records of {module}, but of: {', '.join(self) or 'none'}")
        files, logs = self._counters.files, self._counters.logs
        sources = logs.source_labels if logs.many else None
        if not copies_on_write():
            return _frame(records, files, sources, copy=records.rows.words.nbytes <= LARGEST_COPY)
        # While this frame lives, pandas copies before it writes to any shallow copy of it.
        kept = self._counters.kept
        if records.module not in kept:
            kept[records.module] = _frame(records, files, sources, copy=False)
        return kept[records.module].copy(deep=False)

    def __contains__(self, module: object) -> bool:
        return spelled(module) in self._counters.records

    def __iter__(self) -> Iterator[str]:
        return iter(self._counters.records)

    def __len__(self) -> int:
        return len(self._counters.records)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name} {len(each):,}" for name, each in self._counters.records.items())
        return f"<the records of each module: {sizes or 'none'}>"
