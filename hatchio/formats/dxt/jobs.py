"""The jobs of a trace. Among thousands of logs, few are ever looked at, so they are made late."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, overload

from ...base.arrays import Array
from ...table.packed import Packed, unpack
from ..darshan.job import Job, command_in, job_of_facts, start_ns


class JobEntry(NamedTuple):
    """What joining logs needs of a job, and the way to all of it."""

    start_ns: int | None
    id: int | None
    command: str | None
    ranks: int | None
    make: Callable[[], Job]

    @classmethod
    def of(cls, job: Job) -> JobEntry:
        return cls(start_ns(job), job.id, job.command, job.ranks, lambda: job)


def entries_of_logs(logs: Array, packed_texts: Packed) -> list[JobEntry]:
    """From the ``logs`` and ``texts`` of a ``_core.DxtBatch``."""
    texts = unpack(packed_texts)
    command = functools.cache(lambda code: command_in(texts[code]))

    def job(number: int) -> Job:
        return job_of_facts(logs[number], texts)

    rows = logs[["start", "start_ns", "jobid", "text", "nprocs"]].tolist()
    return [
        JobEntry(start * 10**9 + part, jobid, command(text), ranks, functools.partial(job, number))
        for number, (start, part, jobid, text, ranks) in enumerate(rows)
    ]


class Jobs(Sequence[Job]):
    """Makes each job when it is first asked for. It is pickled as a list."""

    def __init__(self, entries: Iterable[JobEntry]) -> None:
        self._jobs: list[Job | Callable[[], Job]] = [entry.make for entry in entries]

    def __len__(self) -> int:
        return len(self._jobs)

    @overload
    def __getitem__(self, index: int) -> Job: ...
    @overload
    def __getitem__(self, index: slice) -> list[Job]: ...
    def __getitem__(self, index: int | slice) -> Job | list[Job]:
        if isinstance(index, slice):
            return [self[i] for i in range(*index.indices(len(self)))]
        job = self._jobs[index]
        if not isinstance(job, Job):
            job = self._jobs[index] = job()
        return job

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self[:],)
