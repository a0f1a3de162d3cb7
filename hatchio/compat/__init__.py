"""Drop-ins for the tools that hatchio replaces. docs/switching.md lists every difference.

The modules are ``dxt_analyzer``, ``hatchet``, ``mpiprof``, ``mprof`` and ``pydarshan``.
"""

from importlib import import_module
from typing import Any

__all__ = ["dxt_analyzer", "hatchet", "mpiprof", "mprof", "pydarshan"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f".{name}", __name__)
