"""Calling the engine for the text that darshan-parser prints."""

from __future__ import annotations

from typing import Any

from ... import _core
from ...base.notes import Note
from ...inputs.opening import Input, Options
from ...table.labels import unpack
from .job import job_of_text


def read_text(
    source: Input, content: Any, options: Options, slots: int
) -> tuple[_core.CounterTables, list[Note]]:
    """The tables of a text, which are those of a log without a version, and what it lacks."""
    tables, notes = source.run(_core.read_counters_text, content, options.for_engine(), slots)
    job = job_of_text(unpack(tables["texts"])[0], 0)
    facts = {"uid": job.uid, "jobid": job.id, "start_time": job.start, "nprocs": job.ranks}
    facts["end_time"] = None if job.start is None else job.end or 0
    for key, value in facts.items():
        if value is None or not -(2**63) < value < 2**63 or (key == "nprocs" and value < 1):
            raise source.refusal(f"the comments on the job lack a line '# {key}: NUMBER'")
        tables["logs"][key.removesuffix("_time")] = value
    return tables, source.all_notes(notes)
