"""Requests from a user's DataFrame, and the tables of their jobs and OSTs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...base.arrays import add_up
from ...table import frames
from ...table.labels import Labels
from ...table.table import Table
from ..darshan.job import Job
from .filters import MODULES, OPS, code_of
from .model import Requests
from .storage import Storage

if TYPE_CHECKING:
    import pandas as pd

_JOB_COLUMNS = ("id", "command", "ranks", "start", "end", "run_time", "uid", "version", "partial")


def from_pandas(frame: pd.DataFrame, origin: float | None) -> Requests:
    frames.need(frame, ("rank", "op", "length", "start", "end"))
    columns, labels = {}, {"module": Labels.fixed(MODULES), "op": Labels.fixed(OPS)}
    for name, choices in (("module", MODULES), ("op", OPS)):
        codes, given = Labels.of_column(frame, name, choices[0])
        meanings = np.array([code_of(name, each, choices) for each in given.names], np.int8)
        columns[name] = meanings[codes]
    columns["rank"] = frames.integers(frame, "rank", np.int32, least=-1)
    for name in ("file", "host"):
        columns[name], labels[name] = Labels.of_column(frame, name, "(unknown)")
    columns["segment"] = frames.integers(frame, "segment", np.int32)
    columns["offset"] = frames.integers(frame, "offset", np.int64, default=-1)
    columns["length"] = frames.integers(frame, "length", np.int64)
    columns["start"], columns["end"] = frames.times(frame, "start"), frames.times(frame, "end")
    if "thread" in frame.columns:
        known = frame["thread"].notna().to_numpy()
        columns["thread"] = np.zeros(len(frame), np.uint64)
        columns["thread"][known] = frames.integers(
            frame.loc[known, ["thread"]], "thread", np.uint64
        )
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
    columns["requests"] = add_up(requests.log, None, len(listed))
    return frames.frame(columns)


class Component(NamedTuple):
    """One stripe pattern over a range of a file's bytes. An OST of -1 is not known."""

    start: int
    end: int | None
    stripe_size: int
    osts: tuple[int, ...]


def _layouts(storage: Storage) -> dict[int, list[Component]]:
    """Each file's, as the first job that has one found it."""
    layouts: dict[int, list[Component]] = {}
    owners: dict[int, int] = {}
    ids = storage.ost_ids.tolist()
    fields = [
        "job",
        "file",
        "extent_start",
        "extent_end",
        "stripe_size",
        "stripe_count",
        "first_ost",
    ]
    for job, file, start, end, size, count, first in storage.ordered[fields].tolist():
        if owners.setdefault(file, job) == job:
            osts = tuple(ids[first : first + count])
            layouts.setdefault(file, []).append(
                Component(start, None if end < 0 else end, size, osts)
            )
    return layouts


def _mounts(requests: Requests, codes: list[int]) -> list[tuple[str | None, str | None]]:
    """The one that a text states, or else the longest that the file's path starts with."""
    kinds = {path: kind for job in reversed(requests.jobs) for path, kind in job.mounts.items()}
    lengths = sorted(set(map(len, kinds)), reverse=True)
    names = requests.table.labels["file"].names

    def longest(path: str) -> tuple[str | None, str | None]:
        mount = next((path[:length] for length in lengths if path[:length] in kinds), None)
        return mount, None if mount is None else kinds[mount]

    return [requests.storage.mounts.get(code) or longest(names[code]) for code in codes]


def _known_osts(layout: list[Component]) -> tuple[int, ...]:
    return tuple(dict.fromkeys(ost for part in layout for ost in part.osts if ost >= 0))


def files(requests: Requests) -> pd.DataFrame:
    import pandas as pd

    codes, labels = requests.used("file").tolist(), requests.table.labels["file"]
    mounts, by_file = _mounts(requests, codes), _layouts(requests.storage)
    layouts = [by_file.get(code, []) for code in codes]
    lasts = [layout[-1] if layout else None for layout in layouts]
    return frames.frame(
        {
            "path": pd.Series([labels.names[code] for code in codes], dtype=str),
            "id": labels.ids[codes] if labels.has_ids else np.zeros(len(codes), np.uint64),
            "mount": pd.Series([mount for mount, _ in mounts], dtype=object),
            "file_system": pd.Series([kind for _, kind in mounts], dtype=object),
            "stripe_size": pd.array([last and last.stripe_size for last in lasts], "Int64"),
            "stripe_count": pd.array([last and len(last.osts) for last in lasts], "Int64"),
            "osts": pd.Series(list(map(_known_osts, layouts)), dtype=object),
            "layout": pd.Series([tuple(map(tuple, layout)) for layout in layouts], dtype=object),
        }
    )


def osts(requests: Requests) -> pd.DataFrame:
    return frames.frame(requests.storage.split_by_ost(requests.columns)._asdict())
