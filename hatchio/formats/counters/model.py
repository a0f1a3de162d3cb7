"""The model of a DarshanLog."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ...base.arrays import Array
from ...base.caching import cached
from ...base.notes import Note
from ...base.storing import State
from ...table.labels import Labels
from ...table.model import Model
from ..darshan.job import Job
from ..darshan.own import recorder_files
from ..darshan.records import Records
from ..dxt.model import Requests
from .common import common_table
from .layouts import Layouts, layouts_of
from .logs import Logs
from .selection import Selection


@dataclass(eq=False, kw_only=True)
class Counters(Model):
    """The records of every module that was read, and the logs that they came from.

    The table has the common columns of the modules that move bytes, with 0 for what is not
    measured. ``places[module]`` are that module's rows in it, in the order of its records. Every
    code of a file, here and in the records, is one into `files`.
    """

    records: dict[str, Records]
    places: dict[str, slice]
    files: Labels
    logs: Logs
    later_selections: tuple[Selection, ...] = ()

    @classmethod
    def of(
        cls,
        records: dict[str, Records],
        files: Labels,
        logs: Logs,
        *,
        origin: float,
        notes: list[Note],
        is_labelled: bool,
        later_selections: tuple[Selection, ...] = (),
    ) -> Self:
        table, places = common_table(records, files, logs.source_labels if logs.many else None)
        return cls(
            table=table,
            origin=origin,
            notes=notes,
            is_labelled=is_labelled,
            records=records,
            places=places,
            files=files,
            logs=logs,
            later_selections=later_selections,
        )

    @property
    def jobs(self) -> list[Job]:
        return self.logs.jobs

    @cached
    def job(self) -> Job:
        """The one that started first."""
        return self.logs.job(int(self.logs.start.argmin()))

    @cached
    def log(self) -> Array:
        """The number of each row's log."""
        return self["source"] if self.logs.many else np.zeros(len(self), np.int8)

    @property
    def process_keys(self) -> list[str]:
        return ["source", "rank"]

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

    @property
    def selections(self) -> tuple[Selection, ...]:
        return (self.logs.selection, *self.later_selections)

    @property
    def is_selection(self) -> bool:
        """Whether files or ranks were left out, so that the job's totals say little about it."""
        return any(selection.picks for selection in self.selections)

    @property
    def has_trace(self) -> bool:
        """Whether any log has DXT data. Asking opens no file."""
        return bool(self.logs.is_traced.any())

    @cached
    def trace(self) -> Requests:
        """The DXT requests, under the same selections. The logs are read again for them."""
        requests = replace(self.logs.trace, is_labelled=self.is_labelled)
        for selection in self.later_selections:
            requests = requests.selected(selection.for_trace())
        return requests

    @cached
    def kept(self) -> dict[str, Any]:
        """What views have made of this model, and hand out again."""
        return {}

    def select(self, selection: Selection) -> Self:
        """This very model if the selection is of everything."""
        if selection == Selection():
            return self
        chosen = selection.apply(self.records, self.files)
        return self._with(chosen, (*self.later_selections, selection))

    def of_program(self) -> Self:
        """Without the files that hatchio's recorder wrote, unless files were chosen by name."""
        if any(selection.files is not None for selection in self.selections):
            return self
        is_own = recorder_files(self.files.names)
        if not is_own.any():
            return self
        chosen = {name: each.where(~is_own[each.file]) for name, each in self.records.items()}
        left = {name: each for name, each in chosen.items() if len(each)}
        return self._with(left, self.later_selections)

    def _with(self, records: dict[str, Records], later_selections: tuple[Selection, ...]) -> Self:
        return self.of(
            records,
            self.files,
            self.logs,
            origin=self.origin,
            notes=self.notes,
            is_labelled=self.is_labelled,
            later_selections=later_selections,
        )

    def state(self) -> State:
        return {
            "origin": self.origin,
            "is_labelled": self.is_labelled,
            "records": {name: records.state() for name, records in self.records.items()},
            "files": self.files.state(),
            "logs": self.logs.state(),
            "selections": [selection.state() for selection in self.later_selections],
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls.of(
            {name: Records.from_state(name, each) for name, each in state["records"].items()},
            Labels.from_state(state["files"]),
            Logs.from_state(state["logs"]),
            origin=state["origin"],
            notes=[],
            is_labelled=state["is_labelled"],
            later_selections=tuple(Selection(**each) for each in state["selections"]),
        )
