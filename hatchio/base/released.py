"""The migration of pickles without a version, which name private classes by their old modules.

Importing ``hatchio`` puts stand-ins for those modules into ``sys.modules``. Such a pickle then
builds each private object as a bag of attributes, and `upgrade` turns the bags into plain data.
"""

from __future__ import annotations

import sys
from importlib import import_module
from types import ModuleType

TYPE_CHECKING = False  # importing typing would slow the tracer's import
if TYPE_CHECKING:
    from typing import Any

# These still exist: where each is now.
_MOVED = {
    "Job": "hatchio",
    "Findings": "hatchio",
    "_Unbound": "hatchio.tracing.decorating",
    "Graph": "hatchio.graph.nodes",
    "Node": "hatchio.graph.nodes",
    "Frame": "hatchio.graph.nodes",
    "Tree": "hatchio.graph.display",
    "decorate": "hatchio.tracing.decorating",
}
_BAGS = ("Labels", "Storage", "Recording", "Edges", "Rows")
_MODULES = (
    "_decorating",
    "analysis.findings",
    "graph.printer",
    "graph.rows",
    "graph.structure",
    "sources.job",
    "sources.labels",
    "sources.regiontrace",
    "sources.result",
    "sources.storage",
)


class _Bag:
    """The attributes of an object whose class is gone."""


def _table(columns: object, labels: object) -> _Bag:
    bag = _Bag()
    vars(bag).update(columns=columns, labels=labels)
    return bag


class _StandIn(ModuleType):
    def __getattr__(self, name: str) -> object:
        if name in _MOVED:
            return getattr(import_module(_MOVED[name]), name)
        if name in _BAGS:
            return _Bag
        if name == "Table":
            return _table
        raise AttributeError(name)


def install_stand_ins() -> None:
    for name in _MODULES:
        sys.modules[f"hatchio.{name}"] = _StandIn(f"hatchio.{name}")


def _plain(value: object) -> object:
    if isinstance(value, _Bag):
        return _plain(vars(value))
    if type(value) is dict:
        return {key: _plain(each) for key, each in value.items()}
    if type(value) is list:
        return [_plain(each) for each in value]
    return value


def _metric(name: str) -> dict[str, object]:
    """A format's column, whose name used to decide its unit and how it combines."""
    if name.endswith(".imbalance"):
        unit = "ratio"
    elif "time" in name:
        unit = "s"
    elif "bytes" in name:
        unit = "bytes"
    elif name.startswith(("growth", "peak")):
        unit = "MiB"
    else:
        unit = "count"
    return {"unit": unit, "combine": "max" if name == "peak" else "sum"}


def _upgrade_frame(state: dict[str, Any]) -> dict[str, object]:
    rows = state.pop("arrays")
    made = [*state["exc_metrics"], *state["inc_metrics"], "peak"]
    made += [name + ending for name in made for ending in (".mean", ".max", ".imbalance")]
    rows["metrics"] = {name: _metric(name) for name in made if name in rows["columns"]}
    return state | {"rows": rows, "calls": [], "labelled": False}


def respell_mpiio(columns: Any) -> bool:
    """Change "MPI-IO" to "MPIIO" in the columns of a stored graph or its rows. True if it did."""
    if "module" not in columns or not (is_old := columns["module"] == "MPI-IO").any():
        return False
    for key in {"module", "name"}.intersection(columns):
        values = columns[key].copy()
        values[is_old & (values == "MPI-IO")] = "MPIIO"
        columns[key] = values
    return True


def upgrade(attributes: Any) -> dict[str, object]:
    """The state of version 1, whose keys are the old attributes without their underscores."""
    if isinstance(attributes, tuple):  # a Node, which has slots
        return {"graph": attributes[1]["_graph"], "number": attributes[1]["_hatchet_nid"]}
    state = {name.removeprefix("_"): _plain(value) for name, value in attributes.items()}
    return _upgrade_frame(state) if "exc_metrics" in state else state
