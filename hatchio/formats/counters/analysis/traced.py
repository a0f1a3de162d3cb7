"""What a log's trace has to add to the warnings of its counters."""

from __future__ import annotations

from ....base.notes import Note
from ...dxt.gaps import notes_about
from ..model import Counters


def notes_of_trace(counters: Counters) -> list[Note]:
    """Without those that follow from the job's header, since the counters have their own."""
    if not counters.has_trace:
        return []
    trace = counters.trace
    if not trace.notes:
        return []
    said = {note.text for note in counters.notes}
    for job in trace.jobs:
        said.update(note.text for note in notes_about(job, has_files=False, explained=False))
    return [note for note in trace.notes if note.text not in said]
