"""The labels behind a column of codes. They become Python strings only when asked for."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from .. import _core
from ..base.arrays import Array, code_type, cpus
from ..base.objects import cached, light_dataclass
from ..base.storing import Storable
from ..base.text import escape_bytes, escape_surrogates

if TYPE_CHECKING:
    import pandas as pd

ID_SIZE = 8
Packed = tuple[bytes, Array]  # byte strings as the engine holds them: back to back, and their ends


def pack(strings: Iterable[bytes]) -> Packed:
    strings = list(strings)
    ends = itertools.accumulate(map(len, strings))
    return b"".join(strings), np.fromiter(ends, np.int64, len(strings))


def unpack(packed: Packed) -> list[bytes]:
    data, ends = packed
    stops = ends.tolist()
    return [data[start:stop] for start, stop in zip([0, *stops], stops)]


def label_of(raw: bytes) -> str:
    """The text for a name, with an escape for each byte that is not UTF-8.

    Python writes such a byte as a surrogate, and other programs write it raw.
    """
    try:
        return escape_surrogates(raw.decode("utf-8", "surrogatepass"))
    except UnicodeDecodeError:
        return escape_bytes(raw)


def file_label(name: bytes, file_id: int) -> str:
    return label_of(name) or f"(file {file_id})"


def _tell_apart(labels: list[str], tags: Sequence[str] | None, exact: Sequence[bool]) -> list[str]:
    """Give equal labels a suffix. The first that is `exact`, having no escape, keeps its name."""
    counts = Counter(labels)
    if len(counts) == len(labels):
        return labels
    taken, keepers = set(counts), set()
    for i in sorted(range(len(labels)), key=lambda i: not exact[i]):
        label = labels[i]
        if label not in keepers:
            keepers.add(label)
            continue
        counts[label] -= 1
        labels[i] = f"{label} ({tags[i] if tags else counts[label] + 1})"
        while labels[i] in taken:
            labels[i] += "'"
        taken.add(labels[i])
    return labels


@light_dataclass()
class Labels(Storable):
    """The distinct names of a column, as bytes. A row's code is the number of its name.

    With `has_ids`, each opens with the 8 bytes of a Darshan record id. With `keep_order`, pandas
    gets them in this order, and otherwise sorted.
    """

    packed: Packed
    has_ids: bool = False
    keep_order: bool = False

    @classmethod
    def fixed(cls, names: Iterable[str]) -> Labels:
        """Labels whose order means something, and which pandas therefore keeps."""
        return cls(pack(name.encode() for name in names), keep_order=True)

    @classmethod
    def of_column(cls, frame: pd.DataFrame, name: str, default: str) -> tuple[Array, Labels]:
        """Codes and labels for a column of pandas; all `default` if there is no such column."""
        import pandas as pd

        if name not in frame.columns:
            return np.zeros(len(frame), np.int8), cls(pack([default.encode()]))
        codes, distinct = pd.factorize(frame[name], use_na_sentinel=False)
        names = ["(unknown)" if pd.isna(value) else str(value) for value in distinct]
        merged, [remap] = cls.join(
            [cls(pack(name.encode("utf-8", "surrogatepass") for name in names))]
        )
        return remap[codes], merged

    @classmethod
    def join(cls, parts: Sequence[Labels]) -> tuple[Labels, list[Array]]:
        """The union, and for each part the map from its codes to those of the union."""
        codes: dict[bytes, int] = {}
        maps = [[codes.setdefault(raw, len(codes)) for raw in unpack(p.packed)] for p in parts]
        union = cls(pack(codes), has_ids=parts[0].has_ids, keep_order=parts[0].keep_order)
        return union, [np.array(each, code_type(len(codes))) for each in maps]

    def __len__(self) -> int:
        return len(self.packed[1])

    def raw(self) -> list[bytes]:
        return (
            [each[ID_SIZE:] for each in unpack(self.packed)]
            if self.has_ids
            else unpack(self.packed)
        )

    @cached
    def ids(self) -> Array:
        data, ends = self.packed
        starts = np.concatenate([[0], ends])[:-1].astype(np.int64)
        return np.frombuffer(data, np.uint8)[starts[:, None] + np.arange(ID_SIZE)].view("<u8")[:, 0]

    @property
    def _may_repeat(self) -> bool:
        return self.has_ids or self.keep_order

    @cached
    def _decoded(self) -> list[str] | None:
        """The labels, unless any needs an escape or a suffix."""
        try:
            names = _core.decode(*self.packed, ID_SIZE * self.has_ids)
        except UnicodeDecodeError:
            return None
        if self._may_repeat and not (all(names) and len(set(names)) == len(names)):
            return None
        return names

    @cached
    def names(self) -> list[str]:
        if self._decoded is not None:
            return self._decoded
        raws = self.raw()
        if self.has_ids:
            ids = self.ids.tolist()
            names, tags = list(map(file_label, raws, ids)), [f"id {each}" for each in ids]
        else:
            names, tags = list(map(label_of, raws)), None
        return _tell_apart(names, tags, [name.encode() == raw for name, raw in zip(names, raws)])

    @cached
    def array(self) -> Array:
        array = np.fromiter(self.names, object, len(self))
        array.flags.writeable = False
        return array

    @cached
    def _utf8(self) -> tuple[bytes, Array, int]:
        """The packed names, and the bytes before each that are no part of it."""
        data, ends = self.packed
        if (not self._may_repeat and data.isascii()) or self._decoded is not None:
            return data, ends, ID_SIZE * self.has_ids
        return *pack(map(str.encode, self.names)), 0

    @cached
    def order(self) -> Array:
        """The codes in the order of their labels."""
        return np.arange(len(self)) if self.keep_order else _core.sort_labels(*self._utf8)

    @cached
    def places(self) -> Array:
        """Each code's place in `order`."""
        places = np.empty(len(self), code_type(len(self)))
        places[self.order] = np.arange(len(self))
        return places

    def places_of(self, codes: Array) -> Array:
        """A new array of each code's place in `order`."""
        codes = np.ascontiguousarray(codes, code_type(len(self)))
        is_sorted = np.array_equal(self.order, np.arange(len(self)))
        return _core.copy_columns((codes,), (None if is_sorted else self.places,), cpus())[0]

    def _categories(self, codes: Array) -> pd.CategoricalDtype:
        import pandas as pd

        data, ends = _core.take_labels(*self._utf8, codes)
        dtype = pd.api.types.pandas_dtype(str)
        if isinstance(dtype, pd.StringDtype):  # pandas 3, which needs no Python strings
            from ..export.arrow import packed_strings

            return pd.CategoricalDtype(pd.Index(pd.array(packed_strings(data, ends), dtype=dtype)))
        names = np.fromiter(_core.decode(data, ends, 0), object, len(ends))
        return pd.CategoricalDtype(pd.Index(names, dtype=object))

    @cached
    def categories(self) -> pd.CategoricalDtype:
        """The labels for pandas. They are sorted, so that sorting and grouping go by name."""
        return self._categories(self.order)

    def categorical(self, codes: Array) -> pd.Categorical:
        """A new column of pandas, with the label of each code."""
        import pandas as pd

        return pd.Categorical.from_codes(
            self.places_of(codes), dtype=self.categories, validate=False
        )

    def categorical_of_used(self, codes: Array) -> pd.Categorical:
        """As `categorical`, without the categories that no row has."""
        import pandas as pd

        is_used = np.zeros(len(self), bool)
        is_used[codes] = True
        used = self.order[is_used[self.order]]
        places = np.zeros(len(self), code_type(len(used)))
        places[used] = np.arange(len(used))
        return pd.Categorical.from_codes(
            places[codes], dtype=self._categories(used), validate=False
        )
