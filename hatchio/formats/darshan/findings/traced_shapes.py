"""Faults in the size, the place and the order of single requests."""

from __future__ import annotations

import numpy as np

from .... import _core
from ....base.arrays import add_up
from ....base.text import size
from ..patterns import patterns
from .traced import Inspection
from .verdicts import Fault

SEEK_MATTERS = 4 << 20  # a larger request takes longer than the seek before it


def small(inspection: Inspection) -> Fault | None:
    length, limits = inspection.length, inspection.limits
    mask = (length < limits.small) & (length > 0)
    mean = float(add_up(mask.view(np.int8), length, 2)[1] / max(np.count_nonzero(mask), 1))
    fault = inspection.fault(
        "small requests",
        mask,
        f"are under {size(limits.small)} ({size(mean)} on average)",
        least=limits.min_requests,
        figures={"mean_size": mean},
    )
    if fault and 2 * np.count_nonzero(mask & inspection.rereads) > np.count_nonzero(mask):
        fault.cause = "repeated"
    return fault


def misaligned(inspection: Inspection) -> Fault | None:
    if inspection.stripes is None:
        return None
    stripe, count = inspection.stripes
    offset = inspection.requests["offset"]
    mask = (count > 1) & (inspection.length >= inspection.limits.small) & (offset >= 0)
    stripe, length = stripe[mask], inspection.length[mask]
    whole, rest = np.divmod(length - 1, stripe)
    spills = offset[mask] % stripe + rest >= stripe
    mask[mask] = spills
    return inspection.fault(
        "misaligned",
        mask,
        "touch one more stripe than their size needs",
        least=inspection.limits.few_requests,
        share=1 / (whole[spills] + 2),
    )


def random(inspection: Inspection) -> Fault | None:
    stream, pattern = patterns(inspection.requests)
    is_backward = pattern == _core.ACCESS_BACKWARD
    mask = is_backward | (pattern == _core.ACCESS_FORWARD)
    if np.count_nonzero(mask) < inspection.limits.min_requests:
        return None
    streams = int(stream.max()) + 1
    if streams == 0:
        return None
    requests = add_up(stream, None, streams)
    jumps, back = add_up(stream, mask, streams), add_up(stream, is_backward, streams)
    # Skipping forward is no random access, and neither are a few jumps between long runs.
    is_random = (jumps >= 8) & (2 * jumps >= requests) & (4 * back >= jumps)
    mask &= is_random[stream] & (inspection.length < SEEK_MATTERS)
    if 100 * np.count_nonzero(mask & inspection.rereads) > 99 * np.count_nonzero(mask):
        return None  # the cure is not to read them again, in whatever order
    return inspection.fault(
        "random access",
        mask,
        "jump back and forth without a pattern",
        least=inspection.limits.min_requests,
    )
