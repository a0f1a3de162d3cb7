"""What a job's header says is missing from its trace."""

from __future__ import annotations

from ...base.notes import Note
from ..darshan.job import Job


def _partial(module: str) -> Note:
    name, lost = (module, "layouts") if module == "LUSTRE" else (f"DXT_{module}", "requests")
    return Note(
        f"the {name} module is partial: Darshan ran out of memory for it, and later {lost} "
        "were never recorded. Raise DARSHAN_MODMEM (MiB), and MAX_RECORDS for the module in "
        "the file that DARSHAN_CONFIG_PATH names",
        lost=module != "LUSTRE",
    )


def _without_dxt(job: Job) -> Note:
    cause = "the log has no DXT data"
    if job.start is not None and job.end is None:
        cause = (
            "the job never finished, so its log has no DXT data: Darshan writes that at shutdown"
        )
    modules = ", ".join(job.modules) or "none"
    advice = "To record it, run the job with DXT_ENABLE_IO_TRACE=1"
    return Note(f"{cause}. Its modules: {modules}. {advice}", kind=cause)


def notes_about(job: Job, *, has_files: bool, explained: bool) -> list[Note]:
    """`explained` says that the reader has already told why there may be no requests."""
    notes = [_partial(module) for module in job.partial]
    if not (has_files or explained or any(name.startswith("DXT") for name in job.modules)):
        notes.append(_without_dxt(job))
    return notes
