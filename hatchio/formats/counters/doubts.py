"""What the logs of a read lack, and what in them cannot be true."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from ... import _core
from ...base.arrays import Array, group
from ...base.notes import Note
from ...base.text import plural
from ...table.labels import Labels
from ..darshan.job import SLOTS, advice_for_partial, modules_in, slot_name
from ..darshan.records import Records
from ..darshan.schema import TRACED
from ..dxt.gaps import notes_about
from .common import COUNTERS, is_possible, stored_figures
from .logs import Logs
from .selection import Selection


def _about(logs: Logs, which: Array, text: str, *, lost: bool = False) -> Iterator[Note]:
    """One note for all of some logs, if there are any."""
    if len(which):
        paths = tuple(logs.names[log] for log in np.unique(which).tolist())
        yield Note(text, lost=lost, paths=paths)


def about_sections(logs: Logs) -> Iterator[Note]:
    """The modules that are cut off, or that the table of fields lacks."""
    sections = logs.sections
    unknown = sections["slot"] >= len(SLOTS)
    unknown |= sections["slot"] == 0
    odd = unknown | (sections["state"] == _core.SECTION_UNKNOWN)
    odd |= sections["state"] == _core.SECTION_CUT
    alike: dict[str, list[int]] = {}
    for section in sections[odd]:
        name, version = slot_name(int(section["slot"])), section["version"]
        if section["state"] == _core.SECTION_CUT:
            text = f"the log is cut off in its section for {name}, which was not read"
        elif section["state"] == _core.SECTION_UNKNOWN:
            newest = _core.counter_fields(int(section["slot"]))["newest"]
            text = (
                f"the {name} module was left out: it has version {version}, and this hatchio "
                f"reads 1 to {newest}"
            )
        else:
            text = f"{name} (version {version}) was left out: this hatchio does not know it"
        alike.setdefault(text, []).append(int(section["log"]))
    for text, which in alike.items():
        yield from _about(logs, np.array(which), text, lost=True)


def _by_advice(logs: Logs, which: Array, module: str) -> dict[str, list[int]]:
    """It depends on the release of Darshan. A tracer needs room in the module that counts, too."""
    both = next(
        ((counter, name) for name, counter in TRACED.items() if module in (name, counter)), ()
    )
    member, firsts = group(logs.facts["metadata"][which], logs.is_traced[which])
    advice = []
    for log in which[firsts].tolist():
        modules = both if both and (module in TRACED or logs.is_traced[log]) else (module,)
        advice.append(advice_for_partial(logs.job(log), *modules))
    alike: dict[str, list[int]] = {}
    for log, number in zip(which.tolist(), member.tolist()):
        alike.setdefault(advice[number], []).append(log)
    return alike


def _about_jobs(logs: Logs) -> Iterator[Note]:
    asked = logs.selection.modules
    for module in modules_in(int(np.bitwise_or.reduce(logs.facts["partial"]))):
        if module not in (SLOTS if asked is None else asked):
            continue
        which = np.flatnonzero(logs.is_partial(module))
        if module in TRACED:
            loss = "later requests are missing from the trace, though not from the counters"
        else:
            loss = "files that were opened later are missing, so its totals are lower bounds"
            if module in TRACED.values() and logs.is_traced[which].any():
                loss += ", as are those of the trace"
        text = f"the {module} module is partial: Darshan ran out of memory for it, and {loss}"
        for advice, alike in _by_advice(logs, which, module).items():
            yield from _about(logs, np.array(alike), f"{text}. {advice}", lost=module not in TRACED)
    unfinished = "the job never finished: the counters are those of one process when it stopped"
    yield from _about(logs, np.flatnonzero(logs.facts["end"] == 0), unfinished, lost=True)
    if len(logs) > 1:
        yield from _about_twins(logs)


def _about_twins(logs: Logs) -> Iterator[Note]:
    """The processes of one script without MPI can share all of this, and are no twins."""
    seen: dict[tuple[int, ...], int] = {}
    twins = []
    for log, key in enumerate(logs.facts[["nprocs", "end", "jobid", "start", "text"]].tolist()):
        if key[0] != 1 and key[1] != 0 and seen.setdefault(key, log) != log:
            twins.append(log)
    text = "this seems to be the same job as an earlier log's, and counts twice"
    return _about(logs, np.array(twins), text)


def _about_values(logs: Logs, records: Records) -> Iterator[Note]:
    odd: dict[str, Array] = {}
    for _, counters, values in stored_figures(records):
        if not (possible := is_possible(values)).all():
            wrong = ~possible & (values != -1)
            odd |= {name: each for name, each in zip(counters, wrong.T) if each.any()}
    if odd:
        rows = np.logical_or.reduce(list(odd.values()))
        text = (
            f"impossible values, such as negative ones, are left out of the totals: in "
            f"{' and '.join(odd)} of {plural(int(rows.sum()), 'record')}. The counters keep them"
        )
        yield from _about(logs, records.log[rows], text)


def notes_on(logs: Logs, modules: Mapping[str, Records]) -> list[Note]:
    notes = [*about_sections(logs), *_about_jobs(logs)]
    for records in modules.values():
        if len(records) and records.module in COUNTERS:
            notes += _about_values(logs, records)
    return notes


def news_of_trace(logs: Logs, notes: list[Note]) -> list[Note]:
    """A trace's notes, without those on partial modules that reading the counters has named."""
    if logs.selection.modules is not None:
        return notes
    jobs = map(logs.job, np.flatnonzero(logs.facts["partial"]).tolist())
    named = {note.text for job in jobs for note in notes_about(job, has_files=True, explained=True)}
    return [note for note in notes if note.text not in named]


def notes_on_shared(
    selection: Selection, modules: Mapping[str, Records], files: Labels
) -> list[Note]:
    """A choice of ranks cannot have their part of the records that all ranks share."""
    if selection.ranks is None or -1 in selection.ranks:
        return []
    left_out = replace(selection, ranks=(-1,)).apply(modules, files)
    shared = sum(len(records) for name, records in left_out.items() if name in COUNTERS)
    if not shared:
        return []
    text = (
        f"the choice of ranks leaves out {plural(shared, 'shared record')}, in which Darshan has "
        "merged the I/O of all ranks. To keep them, add -1 to the ranks"
    )
    return [Note(text, lost=True)]
