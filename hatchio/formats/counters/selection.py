"""The modules, files and ranks that a user asks for, and which records those are."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.storing import State
from ...table.labels import Labels
from ...table.selection import Ranks, either, listed, rank_array
from ..darshan.job import SLOTS
from ..darshan.records import Records
from ..darshan.schema import TRACED, module_name
from ..dxt.filters import Files, Filter, Names, file_names

_WITHIN_FILES = ("H5D", "PNETCDF_VAR")  # their names are FILE:DATASET
_NOT_OF_FILES = ("HEATMAP", "APMPI", "APXC", "BG/Q")


@dataclass(frozen=True)
class Selection:
    """None stands for all."""

    modules: tuple[str, ...] | None = None
    files: tuple[str, ...] | None = None
    ranks: tuple[int, ...] | None = None

    @classmethod
    def of_options(cls, modules: Names, files: Files, ranks: Ranks) -> Selection:
        numbers = rank_array(ranks)
        return cls(
            modules=None if modules is None else tuple(map(module_name, listed(modules))),
            files=file_names(files),
            ranks=None if numbers is None else tuple(numbers.tolist()),
        )

    @classmethod
    def of(cls, filters: Mapping[str, Any]) -> Selection:
        """From a method's keyword arguments."""
        for name in filters:
            if name not in ("module", "modules", "files", "rank", "ranks"):
                raise TypeError(
                    f"unknown option {name!r}; the filters are modules, files and ranks"
                )
        if filters.get("module") is not None and filters.get("modules") is not None:
            raise TypeError("give module or modules, not both")
        modules = filters.get("modules") if filters.get("module") is None else filters["module"]
        ranks = either(filters.get("rank"), filters.get("ranks"))
        return cls.of_options(modules, filters.get("files"), ranks)

    @property
    def picks(self) -> bool:
        """Whether it leaves out a part of the job, and not only some views of it."""
        return self.files is not None or self.ranks is not None

    @property
    def slots(self) -> int:
        """A bit for each module that the engine should read."""
        names = SLOTS if self.modules is None else set(self.modules)
        return sum(1 << SLOTS.index(name) for name in names)

    def for_trace(self) -> Filter:
        """A module and its DXT twin both ask for its requests."""
        modules = None
        if self.modules is not None:
            modules = [TRACED.get(name, name) for name in self.modules]
            modules = [name for name in modules if name in TRACED.values()]
        return Filter(module=modules, ranks=self.ranks, files=self.files)

    def _wanted_files(self, files: Labels, modules: Mapping[str, Records]) -> Array:
        matcher = Filter(files=self.files)
        wanted = matcher.wanted_files(files.names)
        for name in _WITHIN_FILES:
            if name in modules:
                codes = np.unique(modules[name].file)
                holders = [holder_of(label) for label in files.array[codes].tolist()]
                distinct = list(dict.fromkeys(holders))
                matches = dict(zip(distinct, matcher.wanted_files(distinct).tolist()))
                wanted[codes] |= np.array([matches[holder] for holder in holders], bool)
        return wanted

    def apply(self, modules: Mapping[str, Records], files: Labels) -> dict[str, Records]:
        """The chosen records of each module that has any. A layout is that of all ranks."""
        wanted_files = None if self.files is None else self._wanted_files(files, modules)
        chosen = {}
        for name, records in modules.items():
            if self.modules is not None and name not in self.modules:
                continue
            keep = np.ones(len(records), bool)
            if wanted_files is not None:
                if name in _NOT_OF_FILES:
                    continue
                keep &= wanted_files[records.file]
            if self.ranks is not None and name != "LUSTRE":
                keep &= np.isin(records.rank, self.ranks)
            if keep.all() or keep.any():
                chosen[name] = records.where(keep)
        return chosen

    def state(self) -> State:
        return {"modules": self.modules, "files": self.files, "ranks": self.ranks}


def holder_of(name: str) -> str:
    """The file of a dataset or variable. A dataset's own path starts with a slash."""
    holder, found, _ = name.partition(":/")
    return holder if found else name.rpartition(":")[0] or name
