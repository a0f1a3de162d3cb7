"""Putting requests on the clock of the regions, and saying when that is in doubt."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import _core
from ...base.arrays import Array, add_up, cpus
from ...base.errors import warn
from ...base.notes import Note
from ...base.text import percent, seconds
from ...table.frames import frame
from ...table.result import model_of
from ...table.selection import EVERYTHING, Selection
from ..darshan.requests import Requests
from ..darshan.result import DarshanLog, IOTrace
from . import fitting
from .fitting import OWN_WRITES, Fitted, bounds_of
from .model import Regions, name_ranks

if TYPE_CHECKING:
    import pandas as pd

Offset = float | Mapping[Any, float] | Sequence[float] | None

_MOST_AT_RISK = 0.005  # of a process's requests, as the share that is expected to be misplaced

_RIVALS = "several shifts fit about equally well"
_COARSE = "the regions are too short for what is known of the shift"
_FLAT = "all shifts fit equally well, as no request is near a region's edge"
_NOWHERE = "no shift puts a request inside a region"
_OUTSIDE = "even the best shift leaves most requests outside the regions"


def requests_of(source: Any) -> Requests:
    """The requests of an IOTrace or a DarshanLog."""
    if not isinstance(source, IOTrace | DarshanLog):
        raise TypeError(f"expected an IOTrace or a DarshanLog, not {type(source).__name__}")
    return model_of(getattr(source, "trace", source)).requests


def given_offsets(offset: Offset, levels: dict[str, Array]) -> list[float]:
    """What a user gave as ``offset=``, as a number for each process."""
    ranks = levels["rank"].tolist()
    if isinstance(offset, Real):
        offsets = [float(offset)] * len(ranks)
    else:
        table: Any = getattr(offset, "offset", offset)  # the table of `align` will do too
        known = dict(table.items() if hasattr(table, "items") else enumerate(table))
        pairs = zip(levels.get("source", ranks), ranks)
        offsets = [known.get(pair, known.get(pair[1], np.nan)) for pair in pairs]
    if bad := [rank for rank, each in zip(ranks, offsets) if not np.isfinite(each)]:
        raise ValueError(f"offset has no number for rank {bad[0]}")
    return offsets


def _places(part: Requests, unfiltered: Requests) -> Array:
    """The number that each process of a selection has in its unfiltered trace."""
    number = {key: i for i, key in enumerate(zip(*unfiltered.processes.levels.values()))}
    return np.array([number[key] for key in zip(*part.processes.levels.values())], np.intp)


class Clock:
    """The offset of each process of a trace against some regions, and where that puts each request.

    Offsets are fitted to the unfiltered trace and regions, whatever was selected of either.

    Attributes
    ----------
    owner : array
        For each process, whose regions it goes with, or -1.
    found : array
        For each request, the row of its innermost call. It is -1 outside all, and for `own`.
    own : array or None
        A mask of the recorder's own writes.
    at_risk, doubts : array
        For each process, the share of its requests that is expected to be misplaced, and why its
        offset is in doubt if it is.
    """

    def __init__(self, regions: Regions, trace: Requests, offset: Offset) -> None:
        self.regions, self.requests, self.owners = regions, trace.uncached(), regions.owners
        requests, count = self.requests, len(self.requests.processes)
        self.own = requests.own_writes()
        self._base = trace.origin - regions.origin
        self._lines = self.owners.lines(regions)
        unfiltered = requests if trace.unfiltered is None else trace.unfiltered.uncached()
        rounding = fitting.rounding_of(unfiltered.jobs)[unfiltered.processes.source]
        bounds = bounds_of(unfiltered, regions.recordings, self._base, rounding)
        owner = fitting.owners_of(unfiltered, self.owners, bounds)
        places = np.arange(count) if trace.unfiltered is None else _places(requests, unfiltered)
        self.owner = owner[places]
        self.at_risk, self.doubts = np.zeros(count), np.full(count, "", object)
        self.notes: list[Note] = []
        if offset is not None:
            self.fitted = Fitted.given(given_offsets(offset, requests.processes.levels))
            self.found, _ = self._place(None)
            return
        lines = self._lines if regions.unfiltered is None else self.owners.lines(regions.unfiltered)
        fitted = fitting.fit(unfiltered, lines, owner, bounds, self._base)
        self.fitted = Fitted(fitted.fits[places], fitted.method[places])
        self.found, risk = self._place(rounding[places])
        self._judge(risk, any_is_sure=bool(fitted.is_narrow.any()))

    def _place(self, rounding: Array | None) -> tuple[Array, Array | None]:
        requests = self.requests
        found, risk = _core.place_requests(
            self._lines,
            (requests.process, requests["start"], requests["end"]),
            self.owner,
            self._base,
            self.fitted.fits,
            rounding,
            cpus(),
        )
        if self.own is not None:
            found[self.own] = -1
        return found, risk

    def _judge(self, risk: Array | None, *, any_is_sure: bool) -> None:
        process, count = self.requests.process, len(self.requests.processes)
        if self.own is not None:
            process = np.where(self.own, np.int32(-1), process)
        made = add_up(process, None, count)
        self.at_risk = add_up(process, risk, count) / np.maximum(made, 1)
        everything = self.regions.unfiltered_or_self()
        if len(everything) == 0:
            return
        regions = add_up(self.owners.of_rows(everything), None, len(self.owners))
        has_regions = (self.owner >= 0) & (regions[self.owner] > 0)
        self.doubts = _doubts_of(self.fitted, self.at_risk, has_regions, any_is_sure)
        self.notes = _notes_on(self.doubts, self.ranks, self.at_risk, made)

    @property
    def offsets(self) -> Array:
        return self.fitted.fits["offset"]

    @property
    def ranks(self) -> Array:
        """The rank of each process, as its regions know it if it has any."""
        known = np.array([*self.owners.rank_of, -1], np.int32)[self.owner]
        return np.where(self.owner >= 0, known, self.requests.processes.rank)

    def mask(self, selection: Selection) -> Array:
        """The requests of the wanted ranks whose midpoints lie in the wanted time."""
        requests = self.requests
        mask = self._of_ranks(selection)[requests.process]
        if selection.time is not None:
            shift = self._base + self.offsets[requests.process]
            middle = (requests["start"] + requests["end"]) / 2 + shift
            mask &= selection.overlaps(middle, middle)
        return mask

    def _of_ranks(self, selection: Selection) -> Array:
        return np.isin(self.ranks, self.ranks if selection.ranks is None else selection.ranks)

    def table(self, selection: Selection) -> pd.DataFrame:
        fits, levels = self.fitted.fits, self.requests.processes.levels
        columns = {name: fits[name] for name in ("offset", "low", "high")} | {
            "method": self.fitted.method,
            "inside": fits["inside"],
            "doubt": self.doubts,
            "at_risk": self.at_risk,
        }
        return frame(levels | columns).set_index(list(levels))[self._of_ranks(selection)]

    def describe(self) -> str:
        fits = self.fitted.fits
        if len(fits) == 0:
            return "no requests"
        extremes = self.offsets.min(), self.offsets.max()
        shifts = " to ".join(dict.fromkeys(f"{each * 1e3:+.2f}" for each in extremes))
        methods = [fitting.BEST_FIT if m == fitting.GUIDED else m for m in self.fitted.method]
        how = " and ".join(dict.fromkeys(methods))
        error = np.maximum(fits["high"] - self.offsets, self.offsets - fits["low"]).max()
        if self.notes:
            how += ", in doubt"
        elif error > 0:
            how += f", within {seconds(error)}"
        return f"I/O shifted by {shifts} ms ({how})"


def calls_at(regions: Regions, owner: Array, time: Array) -> Array:
    """The innermost call of each owner at a moment of the regions' own clock, or -1."""
    owners = regions.owners
    every, fits = np.arange(len(owners), dtype=np.int32), Fitted.given([0.0] * len(owners)).fits
    lines = owners.lines(regions)
    return _core.place_requests(lines, (owner, time, time), every, 0.0, fits, None, cpus())[0]


def clock_of(
    regions: Regions, requests: Requests, offset: Offset, selection: Selection = EVERYTHING
) -> Clock:
    """The clock of the regions and the requests that pass. It warns of its doubts."""
    clock = Clock(regions, requests, offset)
    if selection != EVERYTHING:
        clock = Clock(regions.select(selection), requests.take(clock.mask(selection)), offset)
    warn(clock.notes)
    return clock


def _doubts_of(fitted: Fitted, at_risk: Array, has_regions: Array, any_is_sure: bool) -> Array:
    """For each process, why its offset is in doubt, or the empty string."""
    outcome, is_bounded = fitted.fits["outcome"], fitted.method == OWN_WRITES
    doubts = np.full(len(outcome), "", object)
    doubts[has_regions & ~is_bounded & (fitted.fits["inside"] < 0.5)] = _OUTSIDE
    doubts[(at_risk > _MOST_AT_RISK) | (outcome == _core.FIT_TOO_MANY)] = _RIVALS
    doubts[(at_risk > _MOST_AT_RISK) & is_bounded] = _COARSE
    if not any_is_sure:  # or else the trace is known to be of this run, and on its clock
        doubts[(outcome == _core.FIT_FLAT) & (doubts == "")] = _FLAT
    doubts[(outcome == _core.FIT_NOWHERE) & (has_regions | (not any_is_sure))] = _NOWHERE
    return doubts


def _notes_on(doubts: Array, ranks: Array, at_risk: Array, requests: Array) -> list[Note]:
    """`requests` is the number that each process made."""
    notes = []
    for doubt in dict.fromkeys(doubts[doubts != ""]):
        mine = doubts == doubt
        # A request that fits nowhere may be in any region.
        in_doubt = requests[mine].sum() if doubt == _NOWHERE else at_risk[mine] @ requests[mine]
        share = percent(in_doubt / max(requests.sum(), 1))
        notes.append(
            Note(
                f"no shift of Darshan's clock is clearly best: {doubt}, for "
                f"{name_ranks(ranks[mine].tolist())}. That leaves {share} of the requests in "
                "doubt. See regions.align(trace), or give offset="
            )
        )
    return notes
