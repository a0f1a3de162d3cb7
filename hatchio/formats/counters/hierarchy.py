"""The hierarchy of a DarshanLog: module, directory, file, op."""

from __future__ import annotations

import numpy as np

from ...graph.build import BYTES, COUNT, SECONDS
from ...graph.frame import GraphFrame
from ..dxt.hierarchy import Coded, of_files
from .model import Counters
from .totals import OP_NAMES, by_op


def graphframe(counters: Counters) -> GraphFrame:
    """A shared record belongs to the process of rank -1."""
    figures = by_op({"row": np.arange(len(counters))}, counters.columns)
    rows = figures["row"]
    return of_files(
        module=Coded(counters["module"][rows], counters.categories["module"]),
        file=Coded(counters["file"][rows], counters.files.array),
        op=Coded(figures["op"], OP_NAMES),
        process=counters.processes.of_row[rows],
        processes=counters.processes,
        exclusive={
            "time": (figures["time"], SECONDS),
            "bytes": (figures["bytes"], BYTES),
            "requests": (figures["requests"], COUNT),
        },
        metadata={"origin": counters.origin, "job": counters.job.id},
    )
