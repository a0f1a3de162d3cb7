"""Requests from a user's DataFrame, and the tables of their jobs and OSTs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.arrays import add_up
from ...table import frames
from ...table.labels import Labels
from ...table.table import Table
from ..darshan.job import Job
from .filters import MODULES, OPS, code_of
from .model import Requests

if TYPE_CHECKING:
    import pandas as pd

_JOB_COLUMNS = ("id", "command", "ranks", "start", "end", "run_time", "uid", "version", "partial")


def from_pandas(frame: pd.DataFrame, origin: float | None) -> Requests:
    frames.need(frame, ("rank", "op", "length", "start", "end"))
    columns, labels = {}, {"module": Labels.fixed(MODULES), "op": Labels.fixed(OPS)}
    for name, choices in (("module", MODULES), ("op", OPS)):
        codes, given = Labels.of_column(frame, name, choices[0])
        columns[name] = np.array([code_of(name, each, choices) for each in given.names], np.int8)[
            codes
        ]
    columns["rank"] = frames.integers(frame, "rank", np.int32, least=-1)
    for name in ("file", "host"):
        columns[name], labels[name] = Labels.of_column(frame, name, "(unknown)")
    columns["segment"] = frames.integers(frame, "segment", np.int32)
    columns["offset"] = frames.integers(frame, "offset", np.int64, default=-1)
    columns["length"] = frames.integers(frame, "length", np.int64)
    columns["start"], columns["end"] = frames.times(frame, "start"), frames.times(frame, "end")
    if "thread" in frame.columns:
        columns["thread"] = frames.integers(frame, "thread", np.uint64)
    sources = ["<DataFrame>"]
    if "source" in frame.columns:
        columns["source"], given = Labels.of_column(frame, "source", "")
        sources, labels["source"] = given.names, Labels.fixed(given.names)
    return Requests(
        table=Table(columns, labels),
        origin=frame.attrs.get("origin", 0.0) if origin is None else origin,
        jobs=[Job()] * max(len(sources), 1),
        sources=sources,
    )


def jobs(requests: Requests) -> pd.DataFrame:
    listed = requests.jobs[: len(requests.sources)]
    columns: dict[str, Any] = {"source": requests.sources}
    columns |= {name: [getattr(job, name) for job in listed] for name in _JOB_COLUMNS}
    if "source" in requests.columns:
        columns["requests"] = add_up(requests["source"], None, len(listed))
    else:
        columns["requests"] = [len(requests)]
    return frames.frame(columns)


def files(requests: Requests) -> pd.DataFrame:
    codes = requests.used("file").tolist()
    return requests.storage.file_table(requests.table.labels["file"], codes, requests.jobs)


def osts(requests: Requests) -> pd.DataFrame:
    request, ost, moved = requests.storage.split_by_ost(requests.columns)
    return frames.frame({"request": request, "ost": ost, "bytes": moved})
