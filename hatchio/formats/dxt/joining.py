"""The requests of many jobs as one table, on the clock of the earliest."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...base.notes import Note
from ...inputs.many import Parts
from ...table.table import Table, stack, with_sources
from ..darshan.job import Job, start_ns
from .model import Requests
from .storage import Storage


def _clock_notes(jobs: list[Job], sources: list[str]) -> list[Note]:
    notes = []
    seen: dict[tuple[object, ...], str] = {}
    for job, source in zip(jobs, sources):
        if job.start is None:
            text = "there is no start time, so it is placed at the earliest job's"
            notes.append(Note(text).about(source))
        elif job.ranks != 1:  # the processes of one script can share id, second and command
            first = seen.setdefault((job.id, int(job.start), job.command), source)
            if first != source:
                text = f"this seems to be the same job as {first}, and counts twice"
                notes.append(Note(text).about(source))
    return notes


def _sources_of_jobs(parts: Parts[Requests]) -> list[str]:
    sources = []
    for entry, part in zip(parts.entries, parts.results):
        source = entry.source
        if entry.label is not None and entry.rank is not None:  # a run of several logs
            source += f": {entry.name}"
        if len(part.jobs) == 1:
            sources.append(source)
        else:
            sources += [f"{source} (job {i + 1})" for i in range(len(part.jobs))]
    return sources


def _rows_of_jobs(part: Requests) -> list[int]:
    """Takes away the column that tells the jobs of one text apart."""
    source = part.table.columns.pop("source", None)
    if source is None:
        return [len(part)]
    return np.bincount(source, minlength=len(part.jobs)).tolist()


def _move_to(origin_ns: int, table: Table, jobs: list[Job], sizes: list[int]) -> None:
    edges = np.cumsum([0, *sizes]).tolist()
    for job, first, last in zip(jobs, edges, edges[1:]):
        if (began := start_ns(job)) is not None:
            table.columns["start"][first:last] += (began - origin_ns) / 1e9
            table.columns["end"][first:last] += (began - origin_ns) / 1e9


def join(parts: Parts[Requests], *, many: bool, origin_ns: int | None = None) -> Requests:
    results, notes, sources = parts.results, parts.notes, _sources_of_jobs(parts)
    jobs = [job for part in results for job in part.jobs]
    if origin_ns is None:
        origin_ns = min((began for began in map(start_ns, jobs) if began is not None), default=0)
    first = replace(
        results[0],
        origin=origin_ns // 10**9 + origin_ns % 10**9 / 1e9,
        notes=notes,
        is_labelled=parts.is_labelled,
        sources=sources,
        is_partial=any(note.lost for note in notes),
    )
    if not many and len(jobs) == 1:
        return first

    sizes = [len(part) for part in results]
    job_sizes = [size for part in results for size in _rows_of_jobs(part)]
    table, maps = stack([part.table for part in results])
    _move_to(origin_ns, table, jobs, job_sizes)
    first_jobs = np.cumsum([0, *(len(part.jobs) for part in results)])
    return replace(
        first,
        table=with_sources(table, job_sizes, sources),
        notes=notes + _clock_notes(jobs, sources) if len(jobs) > 1 else notes,
        jobs=jobs,
        storage=Storage.join([part.storage for part in results], maps["file"], first_jobs, sizes),
    )
