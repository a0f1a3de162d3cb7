"""Faults of bytes that are moved twice, and of stripes that two ranks want at once."""

from __future__ import annotations

import numpy as np

from .... import _core
from ....base.text import size
from ..modules import READ, WRITE
from .traced import Inspection
from .verdicts import Fault


def repeated_reads(inspection: Inspection) -> Fault | None:
    mask = inspection.rereads
    repeated = inspection.overlaps[0][mask]
    total = int(repeated.sum())
    return inspection.fault(
        "repeated reads",
        mask,
        f"read {size(total)} that other requests read too",
        least=1,
        share=repeated / inspection.length[mask],
        figures={"repeated_bytes": total},
    )


def read_modify_write(inspection: Inspection) -> Fault | None:
    if inspection.sieving is None:
        return None
    mask = ~np.isnan(inspection.sieving) & (inspection.requests["op"] == READ)
    return inspection.fault(
        "read-modify-write",
        mask,
        f"read {size(inspection.length[mask].sum())} inside MPI-IO calls that write",
        least=1,
        cost=inspection.sieving[mask],
    )


def shared_stripes(inspection: Inspection) -> Fault | None:
    if inspection.stripes is None:
        return None
    mask = (inspection.overlaps[1] == _core.SHARES_STRIPE) & (inspection.requests["op"] == WRITE)
    # A long write holds the contested lock for its first or last stripe alone.
    share = np.minimum(inspection.stripes[0][mask] / inspection.length[mask], 1.0)
    return inspection.fault(
        "shared stripes",
        mask,
        "write a stripe that another rank writes at about the same time",
        least=inspection.limits.few_requests,
        share=share,
    )


def overlapping_writes(inspection: Inspection) -> Fault | None:
    mask = (inspection.overlaps[1] >= _core.SHARES_BYTES) & (inspection.requests["op"] == WRITE)
    return inspection.fault(
        "overlapping writes", mask, "write bytes that another rank writes too", least=2
    )
