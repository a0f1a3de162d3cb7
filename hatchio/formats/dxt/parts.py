"""Calling the engine: on one log or text, or on a batch of small logs."""

from __future__ import annotations

import numpy as np

from ... import _core
from ...base.text import escape_bytes
from ...inputs.listing import Entry
from ...inputs.opening import Input, Options
from ...table.labels import Labels
from ...table.packed import unpack
from ...table.table import Table
from ..darshan.inflaters import fastest_inflater, log_stepper
from ..darshan.job import Job, job_of_log, job_of_text
from .filters import MODULES, OPS
from .gaps import notes_about
from .jobs import JobEntry, entries_of_logs
from .joining import Part
from .storage import Storage

KINDS = ("log", "text")
_MODULE_LABELS, _OP_LABELS = Labels.fixed(MODULES), Labels.fixed(OPS)


def read_one(source: Input, options: Options, engine_filter: _core.DxtFilter) -> Part:
    source.expect(*KINDS)
    if not source.head:
        raise source.refusal("the file is empty")
    arguments = options.for_engine(), engine_filter
    if source.kind == "log":
        inflating = fastest_inflater(), log_stepper()
        log = source.run(_core.read_dxt_log, source.whole(), *arguments, *inflating)
        raw, jobs, mounts = log["table"], [job_of_log(log["header"])], {}
        first_rows = [0]
    else:
        text = source.run(_core.read_dxt_text, source.stream(), *arguments)
        raw, jobs, mounts = text["table"], _jobs_of(text), _stated_mounts(text)
        first_rows = text["jobs"]["first_row"].tolist()

    table, notes = _table_of(raw), source.all_notes(raw["notes"])
    explained = bool(notes) or engine_filter["bytes"] is not None
    for job in jobs:
        notes += notes_about(job, has_files=len(table.labels["file"]) > 0, explained=explained)
    return Part(
        table=table,
        notes=notes,
        jobs=list(map(JobEntry.of, jobs)),
        sizes=[end - first for first, end in zip(first_rows, [*first_rows[1:], len(table)])],
        storage=Storage.of_engine(raw, mounts),
    )


def read_logs(
    paths: list[bytes], entries: list[Entry], options: Options, engine_filter: _core.DxtFilter
) -> tuple[int, Part | None]:
    """A ``BatchReader``."""
    batch = _core.read_dxt_logs(
        paths, options.for_engine(), engine_filter, fastest_inflater(), log_stepper()
    )
    logs, raw = batch["logs"], batch["table"]
    if len(logs) == 0:
        return 0, None
    jobs = entries_of_logs(logs, batch["texts"])
    notes = [
        note.about(entries[i].name)
        for i in np.flatnonzero((logs["partial"] != 0) | (logs["files"] == 0)).tolist()
        for note in notes_about(jobs[i].make(), has_files=logs["files"][i] > 0, explained=False)
    ]
    storage = Storage.of_engine(raw, {})
    sizes = logs["rows"].tolist()
    return len(logs), Part(
        table=_table_of(raw), notes=notes, jobs=jobs, sizes=sizes, storage=storage
    )


def _table_of(raw: _core.DxtTable) -> Table:
    columns = raw["columns"]
    if raw["thread"] is not None:
        columns["thread"] = raw["thread"]
    labels = {
        "module": _MODULE_LABELS,
        "op": _OP_LABELS,
        "file": Labels(raw["files"], has_ids=True),
        "host": Labels(raw["hosts"]),
    }
    return Table(columns, labels)


def _jobs_of(text: _core.DxtText) -> list[Job]:
    headers = unpack((text["headers"], text["jobs"]["header_end"]))
    return list(map(job_of_text, headers, text["jobs"]["partial"].tolist()))


def _stated_mounts(text: _core.DxtText) -> dict[int, tuple[str, str]]:
    stated = [escape_bytes(line).rpartition(", fs_type: ")[::2] for line in unpack(text["mounts"])]
    return {
        file: stated[mount]
        for file, mount in enumerate(text["file_mounts"].tolist())
        if mount >= 0 and stated[mount][0] not in ("", "UNKNOWN")
    }
