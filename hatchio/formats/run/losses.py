"""What a run lacks, and why."""

from __future__ import annotations

import signal
from collections.abc import Mapping, Sequence

from ...base.notes import Note
from ...base.text import plural
from ...tracing.layout import Manifest, Process
from ..regions.model import name_ranks

_WHY_MISSING = {
    "stacks": "the samples of {} are missing",
    "profile": "the profile of {} is missing. A process writes it as it ends",
    "memory": "the memory samples of {} are missing",
    "regions": "the regions of {} are missing",
    "io": (
        "the Darshan log of {} is missing. Darshan writes it as the program ends: with MPI, only "
        "if all ranks reach MPI_Finalize or get SIGTERM. For ranks that use no MPI, give hatchio "
        "run --no-mpi"
    ),
}


def _who(processes: Sequence[Process]) -> str:
    ranks = [process["rank"] for process in processes if not process["parent"]]
    names = [name_ranks(ranks)] if ranks else []
    if children := len(processes) - len(ranks):
        names.append(plural(children, "child process"))
    return " and ".join(names)


def ending(status: int) -> str:
    """How a process with this exit status ended."""
    if status >= 0:
        return f"exit status {status}"
    try:
        return signal.Signals(-status).name
    except ValueError:
        return f"signal {-status}"


def notes_on(
    manifest: Manifest, processes: Sequence[Process], missing: Mapping[str, Sequence[Process]]
) -> list[Note]:
    """`missing` has the processes that lack their file of each recording."""
    notes = []
    ranks = [process for process in processes if not process["parent"]]
    present = {process["rank"] for process in ranks}
    expected = max(manifest["ranks"], max(present, default=0) + 1)
    if len(present) < expected:
        text = f"only {len(present):,} of the run's {plural(expected, 'rank')} left a record"
        notes.append(Note(text, lost=True))
    # Pools end their workers by a signal as a matter of course.
    if unended := [process for process in ranks if process["ended"] is None]:
        text = f"no end was recorded for {_who(unended)}: killed, or still running"
        notes.append(Note(text, lost=True))
    failed: dict[int, list[Process]] = {}
    for process in ranks:
        if process["status"]:
            failed.setdefault(process["status"], []).append(process)
    for status, each in failed.items():
        text = f"{_who(each)} ended with {ending(status)}, so the run may be cut short"
        notes.append(Note(text))
    for recording, text in _WHY_MISSING.items():
        lacking = [*missing.get(recording, [])]
        if recording in manifest["recordings"]:
            lacking += [process for process in ranks if recording not in process["files"]]
        if lacking:
            notes.append(Note(text.format(_who(lacking)), lost=True))
    unseen = [each for each in processes if each["parent"] and "io" not in each["files"]]
    if unseen and "io" in manifest["recordings"]:
        notes.append(Note(f"the I/O of {_who(unseen)} was not recorded", lost=True))
    return notes
