"""Putting requests on the clock of the regions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import _core
from ...base.arrays import Array, add_up, cpus
from ...base.notes import Note
from ...base.text import seconds
from ...table.frames import frame
from ...table.result import model_of
from ..dxt.model import Requests
from ..dxt.result import IOTrace
from . import doubts, fitting
from .bounds import bounds_of
from .fitting import Fitted
from .model import Regions
from .owners import Owners

if TYPE_CHECKING:
    import pandas as pd

Offset = float | Mapping[Any, float] | Sequence[float] | None


def requests_of(source: Any) -> Requests:
    """The model of an IOTrace, or of a DarshanLog's trace."""
    trace = getattr(source, "trace", source)
    if not isinstance(trace, IOTrace):
        raise TypeError(f"expected an IOTrace or a DarshanLog, not {type(source).__name__}")
    return model_of(trace)


def given_offsets(offset: Offset, levels: dict[str, Array]) -> list[float]:
    """One for each process."""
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


def _places(part: Requests, whole: Requests) -> Array:
    """The number that each process of a selection has in its whole trace."""
    number = {key: i for i, key in enumerate(zip(*whole.levels.values()))}
    return np.array([number[key] for key in zip(*part.levels.values())], np.intp)


class Clock:
    """The offset of each process of a trace against some regions, and where that puts each request.

    Offsets are fitted to the whole trace and to all the regions, whatever was selected of either.

    Attributes
    ----------
    owner : array
        For each process, whose regions it goes with, or -1.
    found : array
        For each request, the row of its innermost stay. It is -1 outside all, and for `own`.
    own : array or None
        A mask of the recorder's own writes.
    at_risk, doubts : array
        For each process, the share of its requests that is expected to be misplaced, and why its
        offset is in doubt if it is.
    """

    def __init__(self, regions: Regions, trace: Requests, offset: Offset) -> None:
        self.regions, self.requests, self.owners = regions, trace.filtered(), Owners(regions)
        requests, count = self.requests, self.requests.process_count
        self.own = requests.own_writes()
        self._base = trace.origin - regions.origin
        self._lines = self.owners.lines(regions)
        whole = requests if trace.whole is None else replace(trace.whole)
        rounding = fitting.rounding_of(whole.jobs)[fitting.jobs_of(whole)]
        bounds = bounds_of(whole, regions.recordings, self._base, rounding)
        owner = fitting.owners_of(whole, self.owners, bounds)
        places = np.arange(count) if trace.whole is None else _places(requests, whole)
        self.owner = owner[places]
        self.at_risk, self.doubts = np.zeros(count), np.full(count, "", object)
        self.notes: list[Note] = []
        if offset is not None:
            self.fitted = Fitted.given(given_offsets(offset, requests.levels))
            self.found, _ = self._place(None)
            return
        lines = self._lines if regions.whole is None else self.owners.lines(regions.whole)
        fitted = fitting.fit(whole, lines, owner, bounds, self._base)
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

    def stays_at(self, process: Array, time: Array) -> Array:
        """The innermost stay of some processes at moments of Darshan's clock, or -1."""
        moments = process, time, time
        fits = self.fitted.fits
        return _core.place_requests(self._lines, moments, self.owner, self._base, fits, None, 1)[0]

    def _judge(self, risk: Array | None, *, any_is_sure: bool) -> None:
        process, count = self.requests.process, self.requests.process_count
        if self.own is not None:
            process = np.where(self.own, np.int32(-1), process)
        made = add_up(process, None, count)
        self.at_risk = add_up(process, risk, count) / np.maximum(made, 1)
        everything = self.regions if self.regions.whole is None else self.regions.whole
        if len(everything) == 0:
            return
        regions = add_up(self.owners.of_rows(everything), None, len(self.owners))
        has_regions = (self.owner >= 0) & (regions[self.owner] > 0)
        self.doubts = doubts.doubts_of(self.fitted, self.at_risk, has_regions, any_is_sure)
        self.notes = doubts.notes_on(self.doubts, self.ranks, self.at_risk, made)

    @property
    def offsets(self) -> Array:
        return self.fitted.fits["offset"]

    @property
    def ranks(self) -> Array:
        """The rank of each process, as its regions know it if it has any."""
        known = np.array([*self.owners.rank_of, -1], np.int32)[self.owner]
        return np.where(self.owner >= 0, known, self.requests.levels["rank"])

    def table(self) -> pd.DataFrame:
        fits, levels = self.fitted.fits, self.requests.levels
        columns = {name: fits[name] for name in ("offset", "low", "high")} | {
            "method": self.fitted.method,
            "inside": fits["inside"],
            "doubt": self.doubts,
            "at_risk": self.at_risk,
        }
        return frame(levels | columns).set_index(list(levels))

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
