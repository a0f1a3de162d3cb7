"""A run's I/O in all, with Darshan's count held against the kernel's."""

from __future__ import annotations

import numpy as np

from ....base.text import size
from ....table.result import model_of
from ...stacks.usage import is_compiled
from ..model import Recorded
from .blame import Witnesses
from .code import lines_of
from .traffic import BYTES, DONE, Traffic

# Darshan may lack so many bytes without a word: a tenth of its own, within these bounds.
_LEAST_MISSED, _MOST_MISSED = 4 << 20, 32 << 20
_MOST_LINES, _LEAST_SHARE = 3, 0.1


def missed(recorded: Recorded, traffic: Traffic) -> str:
    """The bytes that only the kernel counted and the code that moved them, if they are many."""
    if recorded.io is None:
        return ""
    log, lacking = model_of(recorded.io).asked(), {}
    stacks, is_program = traffic.stacks, is_compiled(traffic.stacks)
    for op, name in enumerate(BYTES):
        seen = log[name][log.counted].sum(dtype=float)
        if log.chosen_ranks is not None and log.has_trace:  # their counters lack shared files
            requests = log.counted_requests
            seen = max(seen, requests.moved[requests["op"] == op].sum(dtype=float))
        excess = traffic.moved[op].sum() - seen
        if is_program:  # what MPI_Init moves comes before Darshan starts
            excess -= stacks[name][stacks["start"] < recorded.io.origin - recorded.origin].sum()
        if excess >= np.clip(seen / 10, _LEAST_MISSED, _MOST_MISSED):
            lacking[op] = excess
    if not lacking:
        return ""
    witnesses = Witnesses(recorded, traffic)
    unseen = np.sum([witnesses.uncounted_bytes(log, op) for op in lacking], axis=0)
    lines = lines_of(stacks, unseen)[:_MOST_LINES]
    named = " and ".join(str(each) for each in lines if each.share >= _LEAST_SHARE)
    amounts = " and ".join(f"{size(excess)} {DONE[op]}" for op, excess in lacking.items())
    amounts += ", perhaps on pipes or devices" if is_program else ""
    return f"{amounts}, by {named}" if named else amounts
