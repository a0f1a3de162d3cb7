"""The stays in regions, and the files that recorded them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ...base.arrays import Array, add_up, group, nest
from ...base.caching import cached
from ...base.storing import NOT_STORED, Storable
from ...table.model import Model
from ...table.table import Table


@dataclass
class Recording(Storable):
    """One process's file, and when each write to it began and ended."""

    name: str
    rank: int
    pid: int
    is_child: bool
    write_offset: Array
    write_began: Array
    write_ended: Array


@dataclass(eq=False, kw_only=True)
class Regions(Model):
    """The columns of a RegionTrace. Those that come from a DataFrame have no `recordings`."""

    recordings: list[Recording] = field(default_factory=list)
    # What the rows were taken from, which a clock is fitted to.
    whole: Regions | None = field(default=None, metadata=NOT_STORED)

    def take(self, rows: Array) -> Self:
        whole = replace(self) if self.whole is None else self.whole  # without its cache
        return replace(self, table=self.table.take(rows), whole=whole)

    def counted_from(self, origin: float) -> Self:
        """The same moments, on a clock that reads zero at another Unix time."""
        later = self.origin - origin
        times = {name: self[name] + later for name in ("start", "end")}
        recordings = [
            replace(
                each, write_began=each.write_began + later, write_ended=each.write_ended + later
            )
            for each in self.recordings
        ]
        table = Table(self.table.columns | times, self.table.labels)
        return replace(self, table=table, origin=origin, recordings=recordings, whole=None)

    @property
    def process_keys(self) -> list[str]:
        """The columns that tell one rank from all others."""
        return ["source", "rank"] if self.is_labelled else ["rank"]

    @cached
    def nested(self) -> tuple[Array, Array]:
        """An order with each stay before those inside it, and each one's parent in that order."""
        lane, _ = group(*(self[key] for key in self.process_keys), self["thread"])
        # Times taken by other means may be too coarse to tell a parent from its child.
        level = None if self.recordings else self["depth"]
        order, parent, _ = nest(lane, self["start"], self["end"], level)
        return order, parent

    def names_at(self, rows: Array) -> Array:
        """The code of each row's name. Row -1 is the outside, whose code follows all others."""
        outside = np.int32(len(self.table.labels["name"]))
        return np.append(self["name"].astype(np.int32), outside)[rows]

    def own_time_of_names(self) -> Array:
        """For each name, the seconds of its stays that no stay inside them took."""
        order, parent = self.nested
        time = (self["end"] - self["start"])[order]
        own = np.maximum(time - add_up(parent, time, len(time)), 0)
        return add_up(self["name"][order], own, len(self.table.labels["name"]))
