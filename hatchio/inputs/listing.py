"""The inputs of one read, with their ranks and labels."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import field
from typing import TYPE_CHECKING, Any

from ..base.notes import Note
from ..base.objects import light_dataclass
from ..base.text import short_names
from .opening import Entry, File, is_path

if TYPE_CHECKING:
    from .runs import RunFolder

Files = File | Iterable[File]
Source = Files | Mapping[int, File] | Mapping[str, Files | Mapping[int, File]]


@light_dataclass()
class Listing:
    """The inputs of one read. `many` holds even for a list of one, so that columns are stable."""

    entries: list[Entry]
    many: bool
    notes: list[Note] = field(default_factory=list)
    may_repeat: bool = True  # two paths may lead to one file
    run: RunFolder | None = None  # if these are the files of one recorded run

    @classmethod
    def of_one(cls, file: Any) -> Listing:
        return cls([Entry(file)], many=False)

    @classmethod
    def of_run(cls, run: RunFolder, recording: str) -> Listing:
        """The files of one recording of a run, those of its children included."""
        entries = run.entries(recording)
        many = len(entries) > 1 if recording == "io" else len(run.processes) > 1
        return cls(entries, many=many, run=run)

    @property
    def is_labelled(self) -> bool:
        return self.entries[0].label is not None

    def as_runs(self) -> Listing:
        """Each file is a run, labelled by its name, unless the runs have labels already."""
        if self.is_labelled:
            return self
        labels = short_names([entry.name for entry in self.entries])
        pairs = zip(self.entries, labels)
        entries = [Entry(entry.file, entry.kind, label=label, run=label) for entry, label in pairs]
        return Listing(entries, many=True, notes=self.notes)

    def ranks(self) -> list[int] | None:
        """Each entry's rank as it was given, or else as the names tell it, or None."""
        given = [entry.rank for entry in self.entries if entry.rank is not None]
        if len(given) == len(self.entries):
            return given
        if self.is_labelled or len(self.entries) < 2:
            return None
        from .naming import ranks_in_names

        return ranks_in_names([entry.name for entry in self.entries])


def is_ordinary_file(source: Any) -> bool:
    """Whether it is the path of a file that cannot be a run's manifest."""
    return is_path(source) and os.path.isfile(source) and not os.fsdecode(source).endswith(".json")


def is_run(source: Any) -> bool:
    """Whether it names recorded runs. An ordinary file is told without the code that reads them."""
    if not is_path(source) or is_ordinary_file(source):
        return False
    from .runs import runs_at

    return bool(runs_at(source))
