"""Fast readers for Darshan DXT, pstats and mprof files, and an MPI region tracer.

Each reader gives a result with three views: ``to_pandas()``, ``to_graphframe()`` and ``plot()``.
"""

# Names load on first use, since every rank of a large job imports the tracer.
from __future__ import annotations

from importlib import import_module

from .base import released as _released

__version__ = "0.1.0"
_released.install_stand_ins()

_HOMES = {
    "CallProfile": "formats.pstats.result",
    "DarshanLog": "formats.darshan.result",
    "DataWarning": "base.errors",
    "Finding": "formats.darshan.findings.result",
    "Findings": "formats.darshan.findings.result",
    "FormatError": "base.errors",
    "Graph": "graph.nodes",
    "GraphFrame": "graph.frame",
    "IOTrace": "formats.darshan.result",
    "Job": "formats.darshan.job",
    "MemoryProfile": "formats.mprofile.result",
    "Node": "graph.nodes",
    "RegionTrace": "formats.regions.result",
    "Run": "formats.run.result",
    "StackProfile": "formats.stacks.result",
    "read": "formats.dispatch",
    "read_darshan": "formats.darshan.reader",
    "read_dxt": "formats.darshan.reader",
    "read_mprofile": "formats.mprofile.reader",
    "read_pstats": "formats.pstats.reader",
    "read_regions": "formats.regions.reader",
    "read_run": "formats.run.reader",
    "read_stacks": "formats.stacks.reader",
    "timeline": "formats.timeline",
    "unify": "graph.frame",
}
_MODULES = ("compat", "dask", "examples", "tracing")

__all__ = [
    "CallProfile",
    "DarshanLog",
    "DataWarning",
    "Finding",
    "Findings",
    "FormatError",
    "Graph",
    "GraphFrame",
    "IOTrace",
    "Job",
    "MemoryProfile",
    "Node",
    "RegionTrace",
    "Run",
    "StackProfile",
    "read",
    "read_darshan",
    "read_dxt",
    "read_mprofile",
    "read_pstats",
    "read_regions",
    "read_run",
    "read_stacks",
    "timeline",
    "unify",
]

TYPE_CHECKING = False  # importing typing would triple what the tracer's import takes
if TYPE_CHECKING:
    from typing import Any

    from .base.errors import DataWarning, FormatError
    from .formats.darshan.findings.result import Finding, Findings
    from .formats.darshan.job import Job
    from .formats.darshan.reader import read_darshan, read_dxt
    from .formats.darshan.result import DarshanLog, IOTrace
    from .formats.dispatch import read
    from .formats.mprofile.reader import read_mprofile
    from .formats.mprofile.result import MemoryProfile
    from .formats.pstats.reader import read_pstats
    from .formats.pstats.result import CallProfile
    from .formats.regions.reader import read_regions
    from .formats.regions.result import RegionTrace
    from .formats.run.reader import read_run
    from .formats.run.result import Run
    from .formats.stacks.reader import read_stacks
    from .formats.stacks.result import StackProfile
    from .formats.timeline import timeline
    from .graph.frame import GraphFrame, unify
    from .graph.nodes import Graph, Node


def load_ipython_extension(shell: Any) -> None:
    """Add the ``%%hatchio`` magic. ``%load_ext hatchio`` calls this."""
    import_module(".ipython", __name__).register(shell)


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
    return value


def __dir__() -> list[str]:
    return sorted([*__all__, *_MODULES, "__version__"])
