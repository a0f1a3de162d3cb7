"""Whether a fault costs enough to be named, and where it lies. Both kinds of evidence use this.

docs/analysis.md has the reason for each threshold.
"""

from __future__ import annotations

import abc
import enum
from collections.abc import Callable
from dataclasses import field

import numpy as np

from ....base.arrays import Array, add_up, median, ratio
from ....base.objects import light_dataclass
from ....base.text import percent, plural, seconds, shorten, size
from ..evidence import Evidence
from ..modules import READ, WRITE

SEEK_MATTERS = 4 << 20  # a larger request takes longer than the seek before it
_RANKS_OF_A_NODE = 256  # an aggregator for each node is normal, and few nodes hold more


@light_dataclass(kw_only=True)
class Thresholds:
    """The options of ``findings()``, whose docstring explains them."""

    small: int
    min_requests: int
    min_share: float
    min_seconds: float
    imbalance: float
    stripe_size: int | None

    @property
    def few_requests(self) -> int:
        """How many large requests make a fault. A job makes fewer of those than of small ones."""
        return self.min_requests // 10

    def is_straggler(self, time: Array | float, usual: Array | float, requests: Array) -> Array:
        """Whether a rank is too slow. A few slow requests are chance, unless they are very slow."""
        is_no_chance = (time - usual >= 1) | (requests >= self.few_requests)
        return (time >= self.imbalance * usual) & is_no_chance


class Way(enum.Enum):
    """How a job reaches a file, which decides what it can change."""

    ALONE = enum.auto()  # no other rank of an MPI job uses it
    POSIX = enum.auto()  # ranks share it, without MPI-IO
    MPIIO = enum.auto()  # a trace does not record which of the next two it is
    INDEPENDENT = enum.auto()
    COLLECTIVE = enum.auto()


@light_dataclass()
class Place:
    """The file and op in which a fault costs most."""

    log: int
    file: str
    op: int
    way: Way
    is_hdf5: bool = False


@light_dataclass(kw_only=True)
class IOFault:
    """What a test found. `mask` picks the rows that show it, and `cause` chooses the advice.

    `what` is the summary without the place. If `is_traced`, the rows are a trace's requests.
    """

    kind: str
    seconds: float
    summary: str
    figures: dict[str, float]
    mask: Array
    place: Place
    cause: str = ""
    what: str = ""
    is_traced: bool = False


@light_dataclass(kw_only=True)
class Blame:
    """The rows that a test suspects, with the seconds and the calls that it puts down to them."""

    mask: Array
    by_process: Array
    by_file_and_op: Array  # a row for each file, and a column for each op
    calls_by_file: Array
    figures: dict[str, float] = field(default_factory=dict)

    @property
    def costliest_file(self) -> int:
        return int(self.by_file_and_op.sum(axis=1).argmax())


class Inspection(abc.ABC):
    """The `rows` that tests look at, and the scale on which their faults are weighed.

    `file` numbers each row's file. For each process, `summed` is its rows' seconds added up, `busy`
    is how long it did any I/O, and `longest` is the most that a fault can cost it.
    """

    file: Array

    def __init__(
        self, rows: Evidence, limits: Thresholds, summed: Array, busy: Array, longest: Array | float
    ) -> None:
        self.rows, self.limits, self.busy, self.longest = rows, limits, busy, longest
        # Concurrent calls of one process share its time.
        self.concurrency = np.nan_to_num(ratio(summed, busy), nan=1.0)
        # The job's size and length say nothing about a part that the user has picked.
        self.is_one_job = len(rows.jobs) == 1 and not rows.is_selection
        run_time = float(np.nan_to_num(rows.jobs.run_time[0])) if self.is_one_job else 0.0
        # The fewest seconds that are worth a reader's attention.
        self.floor = max(
            limits.min_seconds,
            limits.min_share * float(busy.max()),
            limits.min_share / 10 * run_time,
        )

    @abc.abstractmethod
    def way_at(self, row: int, op: int) -> Way:
        """How the job reaches a row's file."""

    def file_name(self, row: int) -> str:
        return self.rows.table.labels["file"].names[self.rows["file"][row]]

    def is_hdf5(self, row: int) -> bool:
        return self.file_name(row).endswith((".h5", ".hdf5", ".h5part"))

    def in_log(self, log: int) -> str:
        """A sentence that names the log of a file, where files are kept apart by log."""
        return ""

    def place_at(self, row: int, op: int) -> Place:
        log, name = int(self.rows.log[row]), self.file_name(row)
        return Place(log, name, op, self.way_at(row, op), self.is_hdf5(row))

    def place_of(self, blame: Blame) -> Place:
        """The file that has most of the blame, and its costlier op."""
        file = blame.costliest_file
        costs = blame.by_file_and_op[file]
        row = int((blame.mask & (self.file == file)).argmax())
        return self.place_at(row, READ if costs[READ] > costs[WRITE] else WRITE)

    def is_worth_naming(self, stake: float) -> bool:
        return stake >= self.floor and stake > 0

    def stake(self, by_process: Array) -> float | None:
        """The seconds of the process that has most, or None if they are too few to name."""
        stake = float(np.minimum(by_process / self.concurrency, self.longest).max())
        return stake if self.is_worth_naming(stake) else None

    def fault(
        self,
        kind: str,
        blame: Blame,
        what: str,
        *,
        least: float,
        cause: str = "",
        figures: dict[str, float] | None = None,
    ) -> IOFault | None:
        """The fault, if at `least` so many calls show it and they cost enough.

        `what` begins its summary, which goes on to say where.
        """
        calls = blame.calls_by_file.sum()
        if calls < least or (stake := self.stake(blame.by_process)) is None:
            return None
        place, top = self.place_of(blame), blame.costliest_file
        names = len(self.rows.table.labels["file"])
        files = int(np.count_nonzero(add_up(self.rows["file"][blame.mask], None, names)))
        where = shorten(place.file, 60)
        if files > 1:
            share = blame.by_file_and_op[top].sum() / blame.by_file_and_op.sum()
            where = (
                f"{files:,} files; {where} has {round(blame.calls_by_file[top]):,} of them and "
                f"{percent(share)} of their cost"
            )
        return IOFault(
            kind=kind,
            seconds=stake,
            summary=f"{what}, in {where}.{self.in_log(place.log)}",
            figures={"requests": round(calls), "files": files} | blame.figures | (figures or {}),
            mask=blame.mask,
            place=place,
            cause=cause,
            what=what,
        )


def out_of(count: float, total: float) -> str:
    """Such as "40 of 368 requests"."""
    return f"{round(count):,} of {plural(round(total), 'request')}"


# ---- Ranks against each other


@light_dataclass(kw_only=True)
class Loads:
    """The time, bytes, requests and rank of each process.

    `company` gives a mask of the processes that ran at the same time as one, and their number with
    the idle ones. `blame` gives all the rows of some processes. `other_bytes` are those that cannot
    be put down to a process.
    """

    time: Array
    moved: Array
    requests: Array
    rank: Array
    name: Callable[[int], str]
    company: Callable[[int], tuple[Array, int]]
    blame: Callable[[Array], Blame]
    other_bytes: float = 0


def _single_rank(inspection: Inspection, loads: Loads) -> IOFault | None:
    moved = loads.moved
    company, ranks = loads.company(int(moved.argmax()))
    order = np.argsort(-moved * company, kind="stable")
    total = float(moved[company].sum()) + loads.other_bytes
    count = int(np.searchsorted(np.cumsum(moved[order]), 0.9 * total)) + 1
    if ranks < 2 or total <= 0 or count > len(order):
        return None
    if count > 1 and _RANKS_OF_A_NODE * count > ranks:
        return None
    doers = order[:count]
    time, part = float(loads.time[doers].max()), int(moved[doers].sum())
    stake = time * (1 - count / ranks)
    if not inspection.is_worth_naming(stake):
        return None
    who = loads.name(doers[0])
    if count > 1:
        who += f" and {count - 1} more"
    blame = loads.blame(doers)
    return IOFault(
        kind="single rank",
        seconds=stake,
        summary=f"{who} of {ranks:,} moved {percent(part / total)} of the bytes: "
        f"{size(part)} in {seconds(time)}.",
        figures={
            "rank": int(loads.rank[doers[0]]),
            "time": float(loads.time[doers[0]]),
            "bytes": part,
        },
        mask=blame.mask,
        place=inspection.place_of(blame),
    )


def _straggler(inspection: Inspection, loads: Loads) -> IOFault | None:
    moved, slowest = loads.moved, int(loads.time.argmax())
    others = loads.company(slowest)[0] & (np.arange(len(moved)) != slowest)
    if not others.any():
        return None
    # Ranks that hardly take part, such as those that do not aggregate, are no measure.
    peers = others & (moved >= moved[slowest] / 100)
    if not peers.any():
        peers = others
    time, usual = float(loads.time[slowest]), median(loads.time[peers])
    usual_bytes, stake = median(moved[peers]), time - usual
    is_straggler = inspection.limits.is_straggler(time, usual, loads.requests[slowest])
    if not (is_straggler and inspection.is_worth_naming(stake)):
        return None
    blame = loads.blame(np.array([slowest]))
    return IOFault(
        kind="straggler",
        seconds=stake,
        summary=f"{loads.name(slowest)} spends {seconds(time)} on {size(moved[slowest])}; "
        f"the median rank spends {seconds(usual)} on {size(usual_bytes)}.",
        figures={
            "rank": int(loads.rank[slowest]),
            "time": time,
            "bytes": int(moved[slowest]),
            "median_time": usual,
            "median_bytes": usual_bytes,
        },
        mask=blame.mask,
        place=inspection.place_of(blame),
        cause="more data" if moved[slowest] >= 1.5 * usual_bytes else "slower",
    )


def imbalance(inspection: Inspection, loads: Loads) -> IOFault | None:
    """The fault of one process that moves nearly all the bytes, or else of one that is slow."""
    return _single_rank(inspection, loads) or _straggler(inspection, loads)
