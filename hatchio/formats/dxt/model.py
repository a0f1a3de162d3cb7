"""The requests that a question is about."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ...base.arrays import Array, group
from ...base.caching import cached

POSIX, MPIIO = 0, 1
READ, WRITE = 0, 1


@dataclass
class Requests:
    """Columns as an IOTrace has them, and what its file system knows about them."""

    columns: Mapping[str, Array]
    labels: Mapping[str, Array]
    stripes: Callable[[], tuple[Array, Array] | None]  # size and count at each request, or 0
    ost_parts: Callable[[], Iterator[tuple[Array, Array, Array]]]  # request, OST, bytes; in batches

    def __len__(self) -> int:
        return len(self.columns["rank"])

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    @cached
    def seconds(self) -> Array:
        seconds = self["end"] - self["start"]
        return np.maximum(seconds, 0, out=seconds)

    @property
    def process_keys(self) -> list[str]:
        """Each log of a program without MPI calls itself rank 0, so a process has a log too."""
        return ["source", "rank"] if "source" in self.columns else ["rank"]

    @cached
    def _processes(self) -> tuple[Array, Array]:
        return group(*(self[key] for key in self.process_keys))

    @property
    def process(self) -> Array:
        """Each request's process, numbered from 0."""
        return self._processes[0]

    @property
    def process_count(self) -> int:
        return len(self._processes[1])

    @cached
    def levels(self) -> dict[str, Array]:
        """The source and rank of each process."""
        return self.values(self.process_keys, self._processes[1])

    def values(self, keys: list[str], rows: Array) -> dict[str, Array]:
        """Some rows of some columns, with text in the place of codes."""
        return {
            key: self.labels[key][self[key][rows]] if key in self.labels else self[key][rows]
            for key in keys
        }

    def span(self) -> tuple[float, float]:
        if len(self) == 0:
            return 0.0, 0.0
        return float(self["start"].min()), float(max(self["end"].max(), self["start"].max()))
