"""What a job's header says is missing from its trace."""

from __future__ import annotations

from ...base.notes import Note
from ..darshan.job import Job, advice_for_partial

# DXT sees only the calls on files that these modules have a record for.
_COUNTED_BY = {"DXT_POSIX": "POSIX", "DXT_MPIIO": "MPI-IO"}


def _lost_requests(job: Job, tracer: str) -> Note | None:
    counter = _COUNTED_BY[tracer]
    if tracer in job.partial_modules:
        cause = (
            f"the {tracer} module is partial: Darshan ran out of memory for it, and later requests "
            "were never recorded"
        )
    elif counter in job.partial_modules and _is_traced(job):
        cause = (
            f"the trace is partial: Darshan's {counter} module was full, so no request on a file "
            "that was first opened after that was recorded"
        )
    else:
        return None
    return Note(f"{cause}. {advice_for_partial(job, counter, tracer)}", lost=True)


def _lost_layouts(job: Job) -> Note:
    return Note(
        "the LUSTRE module is partial: Darshan ran out of memory for it, and later layouts were "
        f"never recorded. {advice_for_partial(job, 'LUSTRE')}"
    )


def _is_traced(job: Job) -> bool:
    return any(name in _COUNTED_BY for name in job.modules)


def _without_dxt(job: Job) -> Note:
    cause = "the log has no DXT data"
    if job.start is not None and job.end is None:
        cause = (
            "the job never finished, so its log has no DXT data: Darshan writes that at shutdown"
        )
    modules = "It has no module's data at all"
    if job.modules:
        modules = f"read_darshan reads the counters of its modules: {', '.join(job.modules)}"
    advice = "To record a trace, run the job with DXT_ENABLE_IO_TRACE=1"
    return Note(f"{cause}. {modules}. {advice}", kind=cause)


def notes_about(job: Job, *, has_files: bool, explained: bool) -> list[Note]:
    """`explained` says that it is already known why there may be no requests."""
    notes = [note for tracer in _COUNTED_BY if (note := _lost_requests(job, tracer))]
    if "LUSTRE" in job.partial_modules:
        notes.append(_lost_layouts(job))
    if not (has_files or explained or _is_traced(job)):
        notes.append(_without_dxt(job))
    return notes
