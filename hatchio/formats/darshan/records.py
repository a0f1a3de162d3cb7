"""The records of one module, as views of the engine's buffer, and Lustre's as layouts."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ... import _core
from ...base.arrays import Array, spans
from ...base.objects import cached, light_dataclass
from ...base.storing import State
from ...base.text import escape_bytes
from ...table.frames import shareable
from .schema import FieldRun, RowShape, schema_of

NUMBERS: dict[str, type] = {"int": np.int64, "uint": np.uint64, "real": np.float64}


def _as_text(raw: bytes) -> str:
    return escape_bytes(raw.partition(b"\0")[0])


def _as_uuid(raw: bytes) -> str:
    return "-".join(raw[a:b].hex() for a, b in ((0, 4), (4, 6), (6, 8), (8, 10), (10, 16)))


_TEXTS: dict[str, Callable[[bytes], str]] = {"text": _as_text, "uuid": _as_uuid}


@light_dataclass()
class Words:
    """A matrix of 8-byte words, whose columns are known by Darshan's names."""

    shape: RowShape
    words: Array

    @classmethod
    def over(cls, shape: RowShape, buffer: Array) -> Words:
        return cls(shape, buffer.reshape(len(buffer) // max(shape.words, 1), shape.words))

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, name: str) -> bool:
        return name in self.shape.places

    def __getitem__(self, name: str) -> Array:
        """One field of every row. Numbers are not copied."""
        run, at = self.shape.places[name]
        if run.type in NUMBERS:
            return self.words[:, at].view(NUMBERS[run.type])
        stored = np.ascontiguousarray(self.words[:, at : at + run.words])
        distinct, codes = np.unique(stored.view(f"V{8 * run.words}").ravel(), return_inverse=True)
        return np.array([_TEXTS[run.type](raw) for raw in distinct.tolist()], object)[codes]

    def block(self, run: FieldRun) -> Array:
        """A run of numbers as a matrix, without a copy."""
        return self.words[:, run.start : run.stop].view(NUMBERS[run.type])

    def gather(self, names: Sequence[str]) -> Array:
        """A copy of some fields of one type of number, as the columns of a matrix."""
        places = self.shape.places
        words = self.words.take([places[name][1] for name in names], axis=1)
        return words.view(NUMBERS[places[names[0]][0].type])

    def take(self, rows: Array) -> Words:
        return Words(self.shape, self.words[rows])


@light_dataclass()
class Lists:
    """A list for each record: all their `items` back to back, and how many each has."""

    items: Words
    lengths: Array

    @cached
    def starts(self) -> Array:
        return np.cumsum(self.lengths, dtype=np.int64) - self.lengths

    @property
    def values(self) -> Array:
        """The items of a list of plain integers."""
        return self.items["value"]

    def take(self, rows: Array) -> Lists:
        lengths = self.lengths[rows]
        return Lists(self.items.take(spans(self.starts[rows], lengths)), lengths)


@light_dataclass(kw_only=True)
class Records:
    """One module's records from all logs, in order. ``records["POSIX_OPENS"]`` is a column.

    Every version has the newest one's fields, with -1 in those that it lacks. `file` is a code
    into the model's names, and `log` the number of the log. `oldest` is the lowest version here.
    """

    module: str
    rows: Words
    file: Array
    log: Array
    lists: dict[str, Lists]
    headers: Words
    header_log: Array
    oldest: int

    @classmethod
    def of_engine(cls, module: str, raw: _core.ModuleRecords, sections: Array) -> Records:
        """`sections` are those that the records were read from."""
        schema = schema_of(module)
        lists = {
            name: Lists(Words.over(shape, items), lengths)
            for (name, shape), items, lengths in zip(
                schema.lists.items(), raw["items"], raw["lengths"]
            )
        }
        headers = Words.over(schema.header, raw["headers"])
        records = cls(
            module=module,
            rows=Words.over(schema.record, shareable(raw["words"])),
            file=raw["files"],
            log=np.repeat(sections["log"], sections["records"]),
            lists=lists,
            headers=headers,
            header_log=sections["log"][: len(headers)].copy(),
            oldest=int(sections["version"].min()),
        )
        if module == "PNETCDF_FILE":
            records._add_up_old_opens()
        records.rows.words.flags.writeable = False
        return records

    @classmethod
    def empty(cls, module: str) -> Records:
        """Of the newest version."""
        schema = schema_of(module)
        words, codes = np.zeros(0, np.int64), np.zeros(0, np.int32)
        lists = {name: Lists(Words.over(each, words), codes) for name, each in schema.lists.items()}
        return cls(
            module=module,
            rows=Words.over(schema.record, words),
            file=codes,
            log=codes,
            lists=lists,
            headers=Words.over(schema.header, words),
            header_log=codes,
            oldest=schema.newest,
        )

    def _add_up_old_opens(self) -> None:
        """Before version 3, PnetCDF counted two kinds of opens and not their sum."""
        independent, collective = self["PNETCDF_INDEP_OPENS"], self["PNETCDF_COLL_OPENS"]
        old = independent >= 0
        self["PNETCDF_FILE_OPENS"][old] = (independent + collective)[old]

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, name: str) -> bool:
        return name in self.rows

    def __getitem__(self, name: str) -> Array:
        return self.rows[name]

    @cached
    def rank(self) -> Array:
        """It is -1 in a record that all ranks share."""
        return self["rank"].astype(np.int32)

    def take(self, rows: Array) -> Records:
        return replace(
            self,
            rows=self.rows.take(rows),
            file=self.file[rows],
            log=self.log[rows],
            lists={name: each.take(rows) for name, each in self.lists.items()},
        )

    def where(self, keep: Array) -> Records:
        """These very records if the mask keeps them all."""
        return self if keep.all() else self.take(keep)

    def state(self) -> State:
        """The fields are named, so that a later table of fields can still place them."""
        return {
            "fields": list(self.rows.shape.places),
            "words": self.rows.words,
            "file": self.file,
            "log": self.log,
            "lists": {name: (each.items.words, each.lengths) for name, each in self.lists.items()},
            "headers": self.headers.words,
            "header_log": self.header_log,
            "oldest": self.oldest,
        }

    @classmethod
    def from_state(cls, module: str, state: State) -> Records:
        schema = schema_of(module)
        if state["fields"] != list(schema.record.places):
            raise pickle.UnpicklingError(f"another hatchio stored other counters of {module}")
        lists = {
            name: Lists(Words(schema.lists[name], items), lengths)
            for name, (items, lengths) in state["lists"].items()
        }
        return cls(
            module=module,
            rows=Words(schema.record, shareable(state["words"])),
            file=state["file"],
            log=state["log"],
            lists=lists,
            headers=Words(schema.header, state["headers"]),
            header_log=state["header_log"],
            oldest=state["oldest"],
        )


_OF_VERSION_1 = {
    "LUSTRE_COMP_STRIPE_SIZE": "LUSTRE_STRIPE_SIZE",
    "LUSTRE_COMP_STRIPE_COUNT": "LUSTRE_STRIPE_WIDTH",
}


@light_dataclass(kw_only=True)
class Layouts:
    """A row for each component of each record. ``layouts["LUSTRE_COMP_STRIPE_COUNT"]`` is a column.

    `record` is the component's row in the module's records, whose `file`, `log` and `rank` are
    repeated here. Its OSTs are the `ost_count` values of `ost_ids` from `first_ost` on. One file
    can have a record for each rank, and a component with a stripe size of -1 is unused.
    """

    components: Words
    record: Array
    file: Array
    log: Array
    rank: Array
    first_ost: Array
    ost_count: Array
    ost_ids: Array

    def __len__(self) -> int:
        return len(self.record)

    def __getitem__(self, name: str) -> Array:
        return self.components[name]


def layouts_of(records: Records) -> Layouts:
    stored, osts = records.lists["components"], records.lists["ost_ids"]
    is_old = records["LUSTRE_STRIPE_WIDTH"] >= 0
    counts = np.where(is_old, 1, stored.lengths)
    record = np.repeat(np.arange(len(records)), counts)

    shape = schema_of("LUSTRE").lists["components"]
    components = Words(shape, np.zeros((len(record), shape.words), np.int64))
    old = is_old[record]
    components.words[~old] = stored.items.words
    for name in ("STRIPE_PATTERN", "FLAGS", "EXT_END", "MIRROR_ID"):
        components[f"LUSTRE_COMP_{name}"][old] = -1
    for name, source in _OF_VERSION_1.items():
        components[name][old] = records[source][is_old]

    # Each component takes its record's next OSTs, as far as there are any.
    available = osts.lengths[record]
    wanted = components["LUSTRE_COMP_STRIPE_COUNT"].clip(0, available)
    before = np.cumsum(wanted) - wanted
    firsts = np.cumsum(counts) - counts
    within = np.minimum(before - before[firsts[record]], available)
    return Layouts(
        components=components,
        record=record,
        file=records.file[record],
        log=records.log[record],
        rank=records.rank[record],
        first_ost=osts.starts[record] + within,
        ost_count=np.minimum(wanted, available - within),
        ost_ids=osts.values,
    )
