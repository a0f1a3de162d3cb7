"""The requests of many jobs as one table, on the clock of the earliest."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...base.notes import Note
from ...inputs.many import Parts
from ...table.model import Model
from ...table.table import Table, stack, with_sources
from .jobs import JobEntry, Jobs
from .model import Requests
from .storage import Storage

_STEP = 1 << 16  # rows whose clock is moved at a time


@dataclass(eq=False, kw_only=True)
class Part(Model):
    """What one call of the engine read. Each row is still on the clock of its own job."""

    jobs: list[JobEntry]
    sizes: list[int]  # the rows of each job
    storage: Storage


def _clock_notes(jobs: list[JobEntry], sources: list[str]) -> list[Note]:
    undated = []
    alike: dict[tuple[object, ...], list[str]] = {}
    for job, source in zip(jobs, sources):
        if job.start_ns is None:
            undated.append(source)
        elif job.ranks != 1:  # the processes of one script can share id, second and command
            alike.setdefault((job.id, job.start_ns // 10**9, job.command), []).append(source)
    notes = [
        Note(f"this seems to be the same job as {first}, and counts twice", paths=tuple(others))
        for first, *others in map(dict.fromkeys, alike.values())
        if others
    ]
    if undated:
        text = "there is no start time, so it is placed at the earliest job's"
        notes.append(Note(text, paths=tuple(undated)))
    return notes


def _sources_of_jobs(parts: Parts[Part]) -> list[str]:
    sources = []
    for part, entries in parts.with_entries():
        names = [
            f"{entry.source}: {entry.name}"  # a run of several logs
            if entry.label is not None and entry.rank is not None
            else entry.source
            for entry in entries
        ]
        if len(part.jobs) > len(names):  # texts joined with cat
            names = [f"{names[0]} (job {i + 1})" for i in range(len(part.jobs))]
        sources += names
    return sources


def _move_to(origin_ns: int, table: Table, jobs: list[JobEntry], sizes: list[int]) -> None:
    shifts = [0.0 if job.start_ns is None else (job.start_ns - origin_ns) / 1e9 for job in jobs]
    if not any(shifts):
        return
    by_job, edges = np.array(shifts), np.cumsum([0, *sizes])
    for first in range(0, len(table), _STEP):
        low, high = np.searchsorted(edges, [first, first + _STEP], side="right")
        counts = np.diff(edges[low - 1 : high + 1].clip(first, first + _STEP))
        shift = np.repeat(by_job[low - 1 : high], counts)
        table.columns["start"][first : first + _STEP] += shift
        table.columns["end"][first : first + _STEP] += shift


def _stacked(parts: list[Part]) -> tuple[Table, Storage]:
    if len(parts) == 1:
        return parts[0].table, parts[0].storage
    sizes = [len(part) for part in parts]
    table, maps = stack([part.table for part in parts])
    first_jobs = np.cumsum([0, *(len(part.jobs) for part in parts)])
    return table, Storage.join([part.storage for part in parts], maps["file"], first_jobs, sizes)


def join(parts: Parts[Part], *, many: bool, origin_ns: int | None = None) -> Requests:
    """`origin_ns` is the Unix time that the clock counts from, if not the earliest job's start."""
    notes, sources = parts.notes, _sources_of_jobs(parts)
    jobs = [job for part in parts.results for job in part.jobs]
    sizes = [size for part in parts.results for size in part.sizes]
    if origin_ns is None:
        origin_ns = min((job.start_ns for job in jobs if job.start_ns is not None), default=0)
    table, storage = _stacked(parts.results)
    _move_to(origin_ns, table, jobs, sizes)
    return Requests(
        table=with_sources(table, sizes, sources) if many or len(jobs) > 1 else table,
        origin=origin_ns // 10**9 + origin_ns % 10**9 / 1e9,
        notes=notes + _clock_notes(jobs, sources) if len(jobs) > 1 else notes,
        is_labelled=parts.is_labelled,
        jobs=Jobs(jobs),
        sources=sources,
        storage=storage,
        is_partial=any(note.lost for note in notes),
    )
