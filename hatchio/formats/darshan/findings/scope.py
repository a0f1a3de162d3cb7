"""What the findings of a log rest on: where its I/O time lies, and how much of it is traced."""

from __future__ import annotations

import numpy as np

from ....base.text import percent, plural, seconds
from ..modules import in_prose
from .counted import Inspection
from .traced_tests import described

_WORTH_NAMING = 0.05  # of the I/O time


def _io_time(inspection: Inspection) -> float:
    return float(inspection.time[inspection.counted].sum())


def _about_counters(inspection: Inspection) -> str:
    counters = inspection.counters
    modules = ", ".join(map(in_prose, counters.places))
    files = len(np.unique(counters["file"][inspection.counted]))
    return (
        f"Examined the counters of {plural(files, 'file')} ({modules}), with "
        f"{seconds(_io_time(inspection))} of I/O in all. A fault had to cost one process "
        f"{seconds(inspection.floor)}."
    )


def _beside_trace(inspection: Inspection) -> str:
    """The parts of the time that no trace can hold."""
    streams = inspection.rows_of("STDIO")
    parts = {
        "metadata": inspection.counters["meta_time"][inspection.counted & ~streams].sum(),
        "fsync": inspection.sync_time.sum(),
        "STDIO": inspection.time[streams].sum(),
    }
    shares = {name: time / _io_time(inspection) for name, time in parts.items()}
    named = [
        f"{percent(share)} is {name}" for name, share in shares.items() if share >= _WORTH_NAMING
    ]
    return f" ({', '.join(named)})" if named else ""


def _about_trace(inspection: Inspection) -> str:
    requests, share = inspection.requests, inspection.job.traced_share()
    if requests is None or len(requests) == 0:
        return (
            "No trace covers any of that time, so the requests were judged by estimates, and "
            "shared stripes, overlapping writes and OSTs not at all. For a trace, run the job with "
            "DXT_ENABLE_IO_TRACE=1."
        )
    text = f"The trace has {described(requests)}"
    if share is None:
        return f"{text}."
    text += f": it covers {percent(share)} of the I/O time{_beside_trace(inspection)}."
    if inspection.untraced.any():
        text += " The requests that it lacks were judged by estimates."
    return text


def _about_upper_layers(inspection: Inspection) -> list[str]:
    """Time that is not the file system's is no fault of I/O, but a reader must not miss it."""
    below = inspection.time[inspection.counted & ~inspection.rows_of("STDIO")].sum()
    for module, cause in (
        ("MPIIO", "waiting for other ranks or aggregators, or passing data to them"),
        ("H5D", "in HDF5's own work"),
        ("PNETCDF_VAR", "in PnetCDF's own work"),
    ):
        rows = inspection.rows_of(module) & ~inspection.counted
        beyond = inspection.time[rows].sum() - below
        if (
            beyond > below
            and inspection.by_process(inspection.time * rows).max() > inspection.floor
        ):
            return [f"The ranks spent {seconds(beyond)} more inside {in_prose(module)}, {cause}."]
    return []


def sentences(inspection: Inspection) -> list[str]:
    return [_about_counters(inspection), _about_trace(inspection), *_about_upper_layers(inspection)]
