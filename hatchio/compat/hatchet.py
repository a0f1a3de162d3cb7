"""A drop-in for hatchet's cProfile reader."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..base.errors import require
from ..formats.pstats.reader import read_pstats
from ..graph import bridge
from ..graph.model import GraphModel
from ..graph.table import NodeRows
from ..graph.topology import Edges, connect, texts
from ..table.labels import Labels
from ..table.result import model_of

__all__ = ["CProfileReader", "from_cprofile", "install"]


def _as_python_names(labels: Labels) -> Any:
    """With the surrogates that Python's own reader leaves in names, if pandas can hold them."""
    if b"\xed" not in labels.packed[0]:
        return labels.array
    import pandas as pd

    try:
        names = texts([raw.decode("utf-8", "surrogatepass") for raw in labels.raw()])
        pd.Series(names)
    except UnicodeError:
        return labels.array
    return names


def from_cprofile(filename: Any) -> Any:
    """A ``hatchet.GraphFrame`` with the columns and values that hatchet's reader gives.

    As there, ``numcalls`` holds the primitive calls and ``nativecalls`` all calls.
    """
    profile = read_pstats(filename)
    profile = profile.merge() if "source" in profile.columns else profile
    columns, edges = profile.columns, model_of(profile).edges.columns
    file, name = (
        _as_python_names(model_of(profile).table.labels[key])[columns[key]]
        for key in ("file", "name")
    )
    counts = (
        ("calls", "primitive_calls")
        if model_of(profile).writers == ["yappi"]
        else ("primitive_calls", "calls")
    )
    table = {"file": file, "line": columns["line"], "name": name}
    table |= {"numcalls": columns[counts[0]], "nativecalls": columns[counts[1]]}
    table |= {key: columns[key] for key in ("time (inc)", "time")}
    attrs = {"type": texts("function", len(profile)), "name": name}
    topology, number = connect(
        attrs, Edges(edges["caller"], edges["callee"]), merit=columns["time (inc)"]
    )
    rows = NodeRows(number, np.zeros(len(number), np.int32), table).combined()
    return bridge.to_hatchet(GraphModel(topology, rows, ["time"], ["time (inc)"], {}))


class CProfileReader:
    """As ``hatchet.readers.cprofile_reader.CProfileReader``."""

    def __init__(self, filename: Any) -> None:
        self.pstats_file = filename

    def read(self) -> Any:
        """See :func:`from_cprofile`."""
        return from_cprofile(self.pstats_file)


def install() -> None:
    """Make ``hatchet.GraphFrame.from_cprofile`` read through hatchio."""
    require("hatchet.graphframe", "hatchet").GraphFrame.from_cprofile = staticmethod(from_cprofile)
    require("hatchet.readers.cprofile_reader", "hatchet").CProfileReader = CProfileReader
