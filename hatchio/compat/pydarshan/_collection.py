"""A drop-in for PyDarshan's collection of one module's records."""

from __future__ import annotations

import copy
import json
from collections.abc import Iterator, MutableSequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.arrays import Array
from ...formats.darshan.modules import TRACERS
from ._records import PendingRecords, Record, counter_names, labelled

if TYPE_CHECKING:
    import pandas as pd

_WITHOUT_PLAIN_COUNTERS = (*TRACERS, "LUSTRE", "APMPI", "APXC")


def as_json(data: Any) -> str:
    def plain(value: Any) -> Any:
        return value.isoformat() if isinstance(value, datetime) else value.tolist()

    return json.dumps(data, default=plain)


def _values(counters: Any) -> Array:
    """Those of a record, whether it was read as "numpy" or as "dict"."""
    return np.array(list(counters.values())) if isinstance(counters, dict) else counters


class DarshanRecordCollection(MutableSequence[Any]):
    """The records of one module. Each of its items is a collection of one, which takes keys."""

    rank = id = None  # PyDarshan never sets them

    def __init__(
        self,
        mod: str,
        content: PendingRecords | list[Record],
        report: Any = None,
        *,
        is_one: bool = False,
    ) -> None:
        self.mod, self.report = mod, report
        self._content = content
        self._is_one = is_one

    @property
    def _records(self) -> list[Record]:
        """The dicts, which are made on first use. From then on, changes to them count."""
        if not isinstance(self._content, list):
            self._content = self._content.dicts()
        return self._content

    def __len__(self) -> int:
        return len(self._content) if isinstance(self._content, list) else self._content.size

    def __getitem__(self, key: Any) -> Any:
        if self._is_one and isinstance(key, str):
            return self._records[0][key]
        if isinstance(key, slice):
            return DarshanRecordCollection(self.mod, self._records[key], self.report)
        return DarshanRecordCollection(self.mod, [self._records[key]], self.report, is_one=True)

    def __contains__(self, key: object) -> bool:
        if self._is_one and isinstance(key, str):
            return key in self._records[0]
        return super().__contains__(key)

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self._records)))

    def __setitem__(self, key: Any, value: Any) -> None:
        if self._is_one and isinstance(key, str):
            self._records[0][key] = value
        else:
            self._records[key] = value

    def __delitem__(self, key: Any) -> None:
        del self._records[key]

    def insert(self, index: int, value: Any) -> None:
        self._records.insert(index, value)

    def __repr__(self) -> str:
        if self._is_one:
            return repr(self._records[0])
        return f"<DarshanRecordCollection: {len(self):,} of {self.mod}>"

    def info(self) -> None:
        """Print how many records there are, and of which ranks and files."""
        facts = {"Module": self.mod, "Records": len(self)}
        facts["Ranks"] = {record["rank"] for record in self._records}
        facts["Name Records"] = {record["id"] for record in self._records}
        for name, value in facts.items():
            print(f"{name + ':':<14}{value}")

    def to_numpy(self) -> list[Record]:
        """A copy of the records."""
        if isinstance(self._content, list):
            return copy.deepcopy(self._content)
        return self._content.dicts()

    def _with_counters_as(self, convert: Any) -> list[Record]:
        if self.mod in _WITHOUT_PLAIN_COUNTERS:
            raise NotImplementedError(f"the records of {self.mod} have only to_numpy()")
        records = self.to_numpy()
        for key, names in counter_names(self.mod).items():
            for record in records:
                record[key] = convert(names, _values(record[key]))
        return records

    def to_list(self) -> list[Record]:
        """The records, with their counters as lists."""
        return self._with_counters_as(lambda names, values: values.tolist())

    def to_dict(self) -> list[Record]:
        """The records, with their counters by name."""
        if self.mod in TRACERS:
            return self.to_numpy()
        return self._with_counters_as(lambda names, values: dict(zip(names, values)))

    def to_json(self) -> str:
        return as_json(self.to_list())

    def _frame(self, key: str, owners: list[Record], parts: list[Record], attach: Any) -> Any:
        names = counter_names(self.mod)[key]
        values = np.zeros((len(parts), len(names)), float if key == "fcounters" else np.int64)
        if parts:
            values = np.stack([_values(part[key]) for part in parts])
        ids, ranks = ([owner[name] for owner in owners] for name in ("id", "rank"))
        return labelled(values, names, ids, ranks, attach)

    def _components(self, attach: Any) -> pd.DataFrame:
        import pandas as pd

        records = self.to_numpy()
        owners = [record for record in records for _ in record["components"]]
        components = [component for record in records for component in record["components"]]
        frame = self._frame("counters", owners, components, attach)
        frame["LUSTRE_POOL_NAME"] = [each["pool_name"] for each in components]
        frame["LUSTRE_OST_IDS"] = pd.Series([each["ost_ids"] for each in components], dtype=object)
        return frame

    def _traced_frames(self) -> list[Record]:
        import pandas as pd

        keys = ("write_segments", "read_segments")
        return [
            record | {key: pd.DataFrame(record[key], copy=True) for key in keys}
            for record in self._records
        ]

    def to_df(self, attach: Any = "default") -> Any:
        """The frames ``counters`` and ``fcounters``, with the columns that `attach` names first.

        Lustre has ``components`` instead. For DXT it is the records, with frames for segments.
        """
        attach = ("id", "rank") if attach == "default" else attach or ()
        if isinstance(self._content, PendingRecords) and self._content.frames:
            return self._content.frames(attach)
        if self.mod in TRACERS:
            return self._traced_frames()
        if self.mod == "LUSTRE":
            return {"components": self._components(attach)}
        if self.mod in _WITHOUT_PLAIN_COUNTERS:
            raise NotImplementedError(f"the records of {self.mod} have only to_numpy()")
        records = self._records
        return {
            key: self._frame(key, records, records, attach) for key in ("counters", "fcounters")
        }
