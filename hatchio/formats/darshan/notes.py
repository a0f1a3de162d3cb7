"""What the logs of a read lack, and what in them cannot be true."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from ... import _core
from ...base.arrays import Array, distinct
from ...base.notes import Note, merge
from ...base.text import plural, size
from .job import Job, Jobs, is_traced
from .modules import SLOTS, TRACERS, in_prose, slot_name

if TYPE_CHECKING:
    from .records import Records

UNTRACED = "the log has no DXT data"


def _advice(job: Job, module: str) -> str:
    """How to give a module more room, in the version of Darshan that wrote the log."""
    release = re.match(r"([0-9]{1,9})\.([0-9]{1,9})[0-9.]*", job.metadata.get("lib_ver", ""))
    if release and (int(release[1]), int(release[2])) < (3, 4):
        return (
            f"Darshan {release[0]} has no file of settings, so raising DARSHAN_MODMEM (MiB) may "
            "not be enough. From 3.4.0 on, MAX_RECORDS sets the limit of each module"
        )
    # A tracer sees only the calls on files that its module has a record for, so both need room.
    pair = next((each[::-1] for each in TRACERS.items() if module in each), None)
    modules = pair if pair and (module in TRACERS or is_traced(job)) else (module,)
    return (
        f'To record all, put a line such as "MAX_RECORDS 100000 {",".join(map(in_prose, modules))}"'
        " in the file that DARSHAN_CONFIG_PATH names, and raise DARSHAN_MODMEM (MiB) to match"
    )


def _partial(job: Job, module: str) -> Note:
    if module in TRACERS:
        loss = "later requests are missing from the trace, though not from the counters"
    elif module == "LUSTRE":
        loss = "the layouts of later files are missing"
    else:
        loss = "files that were opened later are missing, so its totals are lower bounds"
        if module in TRACERS.values() and is_traced(job):
            loss += ", as are those of the trace"
    text = f"the {in_prose(module)} module is partial: Darshan ran out of memory for it, and {loss}"
    return Note(f"{text}. {_advice(job, module)}", lost=module != "LUSTRE")


def about_partial(jobs: Jobs, names: list[str], modules: Collection[str]) -> list[Note]:
    """A note for each of these modules that ran out of memory. `names` are those of the logs."""
    return merge(
        _partial(jobs[i], module).about(names[i])
        for i, heading in enumerate(jobs.headings)
        if not heading.is_complete
        for module in jobs[i].partial
        if module in modules
    )


def about_untraced(job: Job) -> Note:
    cause = UNTRACED
    if job.start is not None and job.end is None:
        cause = (
            "the job never finished, so its log has no DXT data: Darshan writes that at shutdown"
        )
    modules = "It has no module's data at all"
    if job.modules:
        modules = f"read_darshan reads the counters of its modules: {', '.join(job.modules)}"
    advice = "To record a trace, run the job with DXT_ENABLE_IO_TRACE=1"
    return Note(f"{cause}. {modules}. {advice}", kind=cause)


def about_clocks(jobs: Jobs) -> Iterator[Note]:
    """The jobs that are there twice, that have no start to place them by, or several."""
    if merged := tuple(path for job, path in zip(jobs.headings, jobs.sources) if job.is_merged):
        text = (
            "darshan-merge made this log, so its processes' clocks are unknown: each time counts "
            "from its own process's start. To have one clock, read the logs that were merged"
        )
        yield Note(text, paths=merged)
    undated, twins, seen = [], [], dict[tuple[object, ...], tuple[int, bool]]()
    for i, (job, source) in enumerate(zip(jobs.headings, jobs.sources if len(jobs) > 1 else [])):
        if job.start_ns is None:
            undated.append(source)
        else:
            key, is_whole = (job.id, job.start_ns // 10**9, job.command), job.start_ns % 10**9 == 0
            first, first_is_whole = seen.setdefault(key, (i, is_whole))
            # The processes of one script can share the key, but only a text loses the fraction.
            if first != i and (job.ranks != 1 or is_whole != first_is_whole):
                twins.append((source, jobs.sources[first]))
    if twins:
        text = f"this seems to be the same job as {twins[0][1]}, and counts twice"
        yield Note(text, kind="twins", paths=tuple(source for source, _ in twins))
    if undated:
        text = "there is no start time, so it is placed at the earliest job's"
        yield Note(text, paths=tuple(undated))


def about_unknown_osts(moved: int) -> Iterator[Note]:
    """The bytes that no table by OST has, since Darshan's look-up of their OST failed."""
    if moved:
        yield Note(f"tables and plots by OST lack {size(moved)} whose OST is unknown (-1)")


def _about(names: list[str], logs: Array, text: str, *, lost: bool = False) -> Iterator[Note]:
    """One note for all of some logs, if there are any."""
    if len(logs):
        yield Note(text, lost=lost, paths=tuple(names[log] for log in distinct(logs).tolist()))


def about_unfinished(facts: Array, names: list[str]) -> Iterator[Note]:
    text = "the job never finished: the counters are those of one process when it stopped"
    return _about(names, np.flatnonzero(facts["end"] == 0), text, lost=True)


def about_sections(sections: Array, names: list[str]) -> list[Note]:
    """The modules that are cut off, that hold stale bytes, or that the table of fields lacks."""
    from .schema import schema_of

    odd = (sections["slot"] >= len(SLOTS)) | (sections["slot"] == 0)
    odd |= (sections["state"] == _core.SECTION_UNKNOWN) | (sections["state"] == _core.SECTION_CUT)
    text = (
        "the LUSTRE module has stale bytes after its records, which were left out: some files may "
        "lack their layout"
    )
    notes = list(_about(names, sections["log"][sections["state"] == _core.SECTION_STALE], text))
    for log, slot, version, state in sections[odd][["log", "slot", "version", "state"]].tolist():
        name = in_prose(slot_name(slot))
        if state == _core.SECTION_CUT:
            text = f"the log is cut off in its section for {name}, which was not read"
        elif state == _core.SECTION_UNKNOWN:
            text = (
                f"the {name} module was left out: it has version {version}, and this hatchio "
                f"reads 1 to {schema_of(slot_name(slot)).newest}"
            )
        else:
            text = f"{name} (version {version}) was left out: this hatchio does not know it"
        notes.append(Note(text, lost=True).about(names[log]))
    return merge(notes)


def about_values(modules: Mapping[str, Records], names: list[str]) -> Iterator[Note]:
    """The counters that cannot be true."""
    from .counters import COUNTERS, is_possible, stored_figures

    for records in (each for name, each in modules.items() if name in COUNTERS and len(each)):
        odd: dict[str, Array] = {}
        for _, counters, values in stored_figures(records):
            if not (possible := is_possible(values)).all():
                wrong = ~possible & (values != -1)
                odd |= {name: each for name, each in zip(counters, wrong.T) if each.any()}
        if odd:
            rows = np.logical_or.reduce(list(odd.values()))
            text = (
                "impossible values, such as negative ones, are left out of the totals: in "
                f"{' and '.join(odd)} of {plural(int(rows.sum()), 'record')}. "
                "The counters keep them"
            )
            yield from _about(names, records.log[rows], text)
