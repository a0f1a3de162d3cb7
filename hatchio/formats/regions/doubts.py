"""When an offset is too uncertain for the regions at hand, and how that is said."""

from __future__ import annotations

import numpy as np

from ... import _core
from ...base.arrays import Array
from ...base.notes import Note
from .fitting import OWN_WRITES, Fitted
from .owners import name_ranks

_MOST_AT_RISK = 0.005  # of a process's requests, as the share that is expected to be misplaced

_RIVALS = "several shifts fit about equally well"
_COARSE = "the regions are too short for what is known of the shift"
_FLAT = "all shifts fit equally well, as no request is near a region's edge"
_NOWHERE = "no shift puts a request inside a region"
_OUTSIDE = "even the best shift leaves most requests outside the regions"


def doubts_of(fitted: Fitted, at_risk: Array, has_regions: Array, any_is_sure: bool) -> Array:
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


def percent(share: float) -> str:
    if 0 < share < 0.001:
        return "under 0.1%"
    return f"{share:.1%}" if 0 < share < 0.095 else f"{share:.0%}"


def notes_on(doubts: Array, ranks: Array, at_risk: Array, requests: Array) -> list[Note]:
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
