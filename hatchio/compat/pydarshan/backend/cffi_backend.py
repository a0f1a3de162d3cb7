"""Drop-ins for PyDarshan's functions that open a log and describe its job."""

from __future__ import annotations

from typing import Any

from .._report import DarshanReport

__all__ = ["get_lib_version", "log_close", "log_get_job", "log_get_modules", "log_open"]


def get_lib_version() -> str:
    """The release of darshan-util that this stands in for."""
    return "3.5.0"


def log_open(filename: str) -> dict[str, Any]:
    """The `log` that the other functions take. A report's ``log`` is one too."""
    return DarshanReport(filename, read_all=False).log


def log_close(log: dict[str, Any]) -> None:
    """Do nothing: no file is held open."""


def log_get_job(log: dict[str, Any]) -> dict[str, Any]:
    """The job's ids, times, number of processes and hints."""
    return dict(DarshanReport(log["handle"], read_all=False).metadata["job"])


def log_get_modules(log: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The length, version, slot and ``partial_flag`` of each module in the log."""
    return dict(log["modules"])
