"""Fast readers for Darshan DXT, pstats and mprof files, and an MPI region tracer.

Each reader gives a result with three views: ``to_pandas()``, ``to_graphframe()`` and ``plot()``.
"""

# Names load on first use, since every rank of a large job imports the tracer.
from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_HOMES = {
    "CallProfile": "sources.callprofile",
    "DataWarning": "_errors",
    "Finding": "analysis.findings",
    "FormatError": "_errors",
    "GraphFrame": "graph.frame",
    "IOTrace": "sources.iotrace",
    "Job": "sources.job",
    "MemoryProfile": "sources.memoryprofile",
    "RegionTrace": "sources.regiontrace",
    "read": "sources.anything",
    "read_dxt": "sources.dxt",
    "read_mprofile": "sources.mprofile",
    "read_pstats": "sources.pstats",
    "read_regions": "sources.regions",
    "timeline": "sources.together",
}
_MODULES = ("compat", "dask", "examples", "tracing")

__all__ = [
    "CallProfile",
    "DataWarning",
    "Finding",
    "FormatError",
    "GraphFrame",
    "IOTrace",
    "Job",
    "MemoryProfile",
    "RegionTrace",
    "read",
    "read_dxt",
    "read_mprofile",
    "read_pstats",
    "read_regions",
    "timeline",
]

if TYPE_CHECKING:
    from ._errors import DataWarning, FormatError
    from .analysis.findings import Finding
    from .graph.frame import GraphFrame
    from .sources.anything import read
    from .sources.callprofile import CallProfile
    from .sources.dxt import read_dxt
    from .sources.iotrace import IOTrace
    from .sources.job import Job
    from .sources.memoryprofile import MemoryProfile
    from .sources.mprofile import read_mprofile
    from .sources.pstats import read_pstats
    from .sources.regions import read_regions
    from .sources.regiontrace import RegionTrace
    from .sources.together import timeline


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
    return value


def __dir__() -> list[str]:
    return sorted([*__all__, *_MODULES, "__version__"])
