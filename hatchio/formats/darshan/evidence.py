"""What counters and requests have in common: their jobs, and the recorder's files among theirs."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Self

import numpy as np

from ...base.arrays import Array
from ...base.objects import cached, light_dataclass
from ...table.model import Model
from ...table.selection import EVERYTHING, Selection
from .job import Jobs

_REGION_FILE = r"(?:^|/)rank[0-9]+-[^/]*-[0-9]+-[0-9]+\.regions$"


@light_dataclass(kw_only=True)
class Evidence(Model):
    """A table of I/O, with ``module``, ``rank`` and ``file``, and ``source`` for many logs."""

    jobs: Jobs
    is_selection: bool = False  # True if the user has left out a part of the jobs' I/O
    is_partial: bool = False  # True if the input itself lacks some of it

    @property
    def process_keys(self) -> list[str]:
        """Each log of a program without MPI calls itself rank 0, so a process has a log too."""
        return ["source", "rank"] if "source" in self.table.columns else ["rank"]

    @cached
    def log(self) -> Array:
        """The number of each row's log."""
        return self["source"] if "source" in self.columns else np.zeros(len(self), np.int8)

    def recorder_files(self) -> Array:
        """For each file, whether hatchio.tracing wrote it. Those writes tie the clocks together."""
        names = self.table.labels["file"].names
        own = [name.endswith(".regions") and bool(re.search(_REGION_FILE, name)) for name in names]
        return np.array(own, bool)

    def marked_by(self, selection: Selection) -> Self:
        """Note that the rows have passed a filter. One module of a job is still the whole job."""
        picks = replace(selection, modules=None) != EVERYTHING
        return replace(self, is_selection=self.is_selection or picks)
