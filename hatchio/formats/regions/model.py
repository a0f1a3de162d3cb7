"""The stays in regions, and the files that recorded them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Self

from ...base.arrays import Array, group, nest
from ...base.caching import cached
from ...base.storing import State
from ...table.model import Model


@dataclass
class Recording:
    """One process's file, and when each write to it began and ended."""

    name: str
    rank: int
    pid: int
    is_child: bool
    write_offset: Array
    write_began: Array
    write_ended: Array


@dataclass(eq=False, kw_only=True)
class Stays(Model):
    """The columns of a RegionTrace. Those that come from a DataFrame have no `recordings`."""

    recordings: list[Recording] = field(default_factory=list)

    def state(self) -> State:
        return super().state() | {"recordings": [vars(each) for each in self.recordings]}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            **cls.common_fields(state),
            recordings=[Recording(**each) for each in state["recordings"]],
        )

    @cached
    def nested(self) -> tuple[Array, Array]:
        """An order with each stay before those inside it, and each one's parent in that order."""
        lane, _ = group(self["rank"], self["thread"])
        # Times taken by other means may be too coarse to tell a parent from its child.
        level = None if self.recordings else self["depth"]
        order, parent, _ = nest(lane, self["start"], self["end"], level)
        return order, parent
