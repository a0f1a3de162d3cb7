"""Running every test on a trace, and saying what the tests could not see."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ....base.arrays import Array
from ....base.text import plural, seconds
from ....table.table import Table
from ..model import Log
from ..modules import MPIIO, in_prose
from ..patterns import sieving_costs
from ..requests import Requests
from . import traced_balance as balance
from . import traced_shapes as shapes
from . import traced_sharing as sharing
from .traced import Inspection
from .verdicts import Fault, Thresholds

_TESTS = (
    shapes.small,
    shapes.misaligned,
    shapes.random,
    sharing.repeated_reads,
    sharing.read_modify_write,
    balance.uneven_ranks,
    balance.overloaded_ost,
    sharing.shared_stripes,
    sharing.overlapping_writes,
)


def _sieving_costs(log: Log, whole: Requests) -> Array | None:
    """`sieving_costs`, for the log's counted requests."""
    costs = sieving_costs(whole)
    if costs is None:
        return None
    costly = replace(whole, table=Table(whole.table.columns | {"cost": costs}, whole.table.labels))
    return Log.of(costly).asked(log.question).requests_of(log.traced_module)["cost"]


def examine(log: Log, limits: Thresholds) -> tuple[Requests, list[Fault]]:
    """The requests of one module, and their faults."""
    requests, whole = log.counted_requests, (log.asked_of or log).requests.uncached()
    if len(requests) == 0:
        return requests, []
    inspection = Inspection(requests, whole, _sieving_costs(log, whole), limits)
    return requests, [fault for test in _TESTS if (fault := test(inspection))]


def described(requests: Requests) -> str:
    """Such as "368 POSIX requests, which took 48 ms"."""
    if len(requests) == 0:
        return "no requests"
    took = seconds(float(requests.seconds.sum()))
    return (
        f"{plural(len(requests), f'{in_prose(requests.layer)} request')}, which took {took} in all"
    )


def blind_spots(requests: Requests, limits: Thresholds) -> list[str]:
    """What keeps some tests from judging these requests."""
    if len(requests) == 0:
        return []
    spots = []
    if requests["module"][0] == MPIIO:
        spots.append(
            "An MPI-IO offset proves no extent, so overlaps, repeats and stripes were not judged."
        )
    elif not limits.stripe_size and len(requests.storage.components) == 0:
        spots.append("No file has a Lustre layout, so stripes were not judged.")
    if wrapped := int(np.count_nonzero(requests["length"] < 0)):
        spots.append(f"The bytes of {plural(wrapped, 'request')} of negative length are left out.")
    return spots
