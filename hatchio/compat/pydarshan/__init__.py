"""Drop-ins for PyDarshan's ``DarshanReport`` and its ``create_dxttimeline``."""

from __future__ import annotations

import importlib

from ._report import DarshanReport
from ._timeline import create_dxttimeline

__all__ = ["DarshanReport", "create_dxttimeline", "install"]


def install() -> None:
    """Make ``DarshanReport.create_dxttimeline`` read through hatchio."""
    importlib.import_module("darshan.report").DarshanReport.create_dxttimeline = create_dxttimeline
    # darshan.enable_experimental() copies the function from there, whenever it is called.
    home = importlib.import_module("darshan.experimental.aggregators.create_dxttimeline")
    vars(home)["create_dxttimeline"] = create_dxttimeline
