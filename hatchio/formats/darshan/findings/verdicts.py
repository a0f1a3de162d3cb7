"""What a test is given and what it returns. docs/analysis.md has each threshold's reason."""

from __future__ import annotations

import enum
from dataclasses import dataclass

from ....base.arrays import Array
from ....base.text import percent, shorten


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    small: int
    min_requests: int
    min_share: float
    min_seconds: float
    imbalance: float
    stripe_size: int | None

    @property
    def few_requests(self) -> int:
        """The least for a fault of large requests, of which a job makes fewer."""
        return self.min_requests // 10

    def floor(self, slowest: float, run_time: float) -> float:
        """The least seconds that are worth a reader's attention."""
        return max(self.min_seconds, self.min_share * slowest, self.min_share / 10 * run_time)


class Way(enum.Enum):
    """How a job reaches a file, which decides what it can change."""

    ALONE = enum.auto()  # no other rank of an MPI job uses it
    POSIX = enum.auto()  # ranks share it, without MPI-IO
    MPIIO = enum.auto()  # a trace does not record which of the next two it is
    INDEPENDENT = enum.auto()
    COLLECTIVE = enum.auto()


@dataclass(frozen=True)
class Place:
    """The file and op in which a fault costs most."""

    log: int
    file: str
    op: int
    way: Way
    is_hdf5: bool = False


@dataclass(kw_only=True)
class Fault:
    """`mask` picks the rows that show it. `cause` narrows the kind down, for the advice."""

    kind: str
    seconds: float
    summary: str
    figures: dict[str, float]
    mask: Array
    place: Place
    cause: str = ""


def where(file: str, files: int, count: int, share: float) -> str:
    """`file` is the costliest of so many `files`, with `count` requests and a share of the cost."""
    name = shorten(file, 60)
    if files == 1:
        return f"in {name}"
    return f"in {files:,} files; {name} has {count:,} of them and {percent(share)} of their cost"
