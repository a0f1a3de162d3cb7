"""A drop-in for PyDarshan: ``import hatchio.compat.pydarshan as darshan``."""

from __future__ import annotations

import importlib

from . import _report as report  # noqa: F401
from . import backend
from ._report import DarshanReport
from ._timeline import create_dxttimeline

__all__ = ["DarshanReport", "backend", "create_dxttimeline", "enable_experimental", "install"]
__version__ = __darshanutil_version__ = backend.cffi_backend.get_lib_version()


def enable_experimental(verbose: bool = False) -> None:
    """Do nothing: ``create_dxttimeline``, the one experimental method here, is always on."""


def install() -> None:
    """Make ``DarshanReport.create_dxttimeline`` read through hatchio."""
    importlib.import_module("darshan.report").DarshanReport.create_dxttimeline = create_dxttimeline
    # darshan.enable_experimental() copies the function from there, whenever it is called.
    home = importlib.import_module("darshan.experimental.aggregators.create_dxttimeline")
    vars(home)["create_dxttimeline"] = create_dxttimeline
