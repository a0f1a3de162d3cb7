"""The Lustre layout of each record's file, as far as the job used it."""

from __future__ import annotations

import numpy as np

from ....base.arrays import Array, largest
from .counted import Inspection


def stripes_of(inspection: Inspection) -> tuple[Array, Array]:
    """At each row, the largest stripe size and count within its file's extent, or 0."""
    counters, firsts = inspection.counters, inspection.file_firsts
    layouts = counters.layouts
    if layouts is None:
        return np.zeros(len(counters)), np.zeros(len(counters))
    file = inspection.files_at(layouts.log, layouts.file)
    size, count = layouts["LUSTRE_COMP_STRIPE_SIZE"], layouts["LUSTRE_COMP_STRIPE_COUNT"]
    used = (file >= 0) & (size > 0) & (count > 0)
    used &= layouts["LUSTRE_COMP_EXT_START"] < inspection.extent[firsts][file]
    size, count = (
        np.nan_to_num(largest(file[used], values[used], len(firsts)))[inspection.file]
        for values in (size, count)
    )
    return size, count
