"""Each module's records as a DataFrame."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.arrays import Array
from ...table.labels import Labels
from ...table.table import copies_on_write
from .layouts import layouts_of
from .model import Counters
from .records import NUMBERS, Records, Rows
from .schema import spelled

if TYPE_CHECKING:
    import pandas as pd

# Where pandas has no copy-on-write, counters up to this size are copied, to be editable.
LARGEST_COPY = 32 << 20


def used_labels(labels: Labels, codes: Array) -> pd.Categorical:
    """Sorted categories, without those that no row has."""
    import pandas as pd

    is_used = np.zeros(len(labels), bool)
    is_used[codes] = True
    used = labels.order[is_used[labels.order]]
    places = np.zeros(len(labels), np.int32)
    places[used] = np.arange(len(used))
    dtype = pd.CategoricalDtype(pd.Index(labels.array[used], dtype=str))
    return pd.Categorical.from_codes(places[codes], dtype=dtype, validate=False)


def _arrays(values: Array, starts: Array, lengths: Array) -> Array:
    """An array of objects, each of which is a read-only stretch of the values."""
    values = values.view()
    values.flags.writeable = False
    stretches = (values[a:b] for a, b in zip(starts.tolist(), (starts + lengths).tolist()))
    return np.fromiter(stretches, object, len(starts))


def _blocks(rows: Rows, oldest: int, copy: bool) -> Iterator[pd.DataFrame]:
    """The fields other than id and rank. Each run of numbers is one matrix, as pandas holds it."""
    import pandas as pd

    for run in rows.shape.runs:
        if run.until and oldest > run.until:
            continue
        if run.type not in NUMBERS:
            yield pd.DataFrame({name: rows[name] for name in run.names})
            continue
        skipped = int(run.names[0] in ("id", "rank"))
        if len(run.names) > skipped:
            block = rows.block(run)[:, skipped:]
            yield pd.DataFrame(block, columns=run.names[skipped:], copy=copy)


def _joined(parts: list[pd.DataFrame]) -> pd.DataFrame:
    import pandas as pd

    options: dict[str, Any] = {} if copies_on_write() else {"copy": False}
    return pd.concat(parts, axis=1, **options)


def _frame(counters: Counters, records: Records, copy: bool) -> pd.DataFrame:
    import pandas as pd

    rows: Any = slice(None)
    last: dict[str, Any] = {}
    if records.module == "LUSTRE":
        layouts = layouts_of(records)
        rows = layouts.record
        blocks = list(_blocks(layouts.components, records.oldest, copy))
        last["ost_ids"] = _arrays(layouts.ost_ids, layouts.first_ost, layouts.ost_count)
        if records.oldest == 1:
            last |= {name: records[name][rows] for name in records.rows.shape.runs[-1].names}
    else:
        blocks = list(_blocks(records.rows, records.oldest, copy))
        for name, lists in records.lists.items():
            last[name] = _arrays(lists.values, lists.starts, lists.lengths)
        if len(records.headers):
            headers = records.headers.take(np.searchsorted(records.header_log, records.log))
            blocks += _blocks(headers, records.oldest, copy=False)
    if counters.logs.many:
        last["source"] = counters.logs.source_labels.categorical(records.log[rows].copy())
    first = {
        "rank": records.rank[rows].copy(),
        "id": records["id"][rows].copy(),
        "file": used_labels(counters.files, records.file[rows]),
    }
    parts = [pd.DataFrame(first, copy=False), *blocks]
    if last:
        parts.append(pd.DataFrame(last, copy=False))
    return _joined(parts)


class CounterFrames(Mapping[str, "pd.DataFrame"]):
    """A DataFrame for each module, made when it is asked for."""

    def __init__(self, counters: Counters) -> None:
        self._counters = counters

    def __getitem__(self, module: str) -> pd.DataFrame:
        records = self._counters.records.get(spelled(module) or "")
        if records is None:
            raise KeyError(f"there are no records of {module}, but of: {', '.join(self) or 'none'}")
        if not copies_on_write():
            return _frame(self._counters, records, copy=records.rows.words.nbytes <= LARGEST_COPY)
        # While this frame lives, pandas copies before it writes to any shallow copy of it.
        kept = self._counters.kept
        if records.module not in kept:
            kept[records.module] = _frame(self._counters, records, copy=False)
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
