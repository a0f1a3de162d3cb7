"""Reading the files of samples that ``hatchio run`` records, and folded stacks.

All files are scanned and their definitions merged, so that the engine can then fill one set of
columns in place.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ... import _core
from ...base.arrays import Array, code_type, cpus, spans
from ...base.errors import FormatError, warn
from ...base.notes import Note
from ...inputs.listing import Source
from ...inputs.many import Failure, Parts, list_inputs, read_parts
from ...inputs.opening import Entry, Input, Options
from ...inputs.progress import Progress
from ...inputs.scanned import Content, is_stub, reopened
from ...table.labels import Labels, pack, unpack
from ...table.selection import Names, Selection, TimeFilters, takes
from ...table.table import Table, with_sources
from .model import Stacks
from .result import StackProfile

KINDS = ("samples", "folded")
_MIB = 2**20
_MOST_WORKERS = 16
# A column without a type holds codes. Durations and growth are single floats, to fit in 64 bytes.
_COLUMNS = {
    "rank": "i4",
    "pid": "i4",
    "thread": None,
    "start": "f8",
    "time": "f4",
    "cpu": "f4",
    "function": None,
    "file": None,
    "line": "i4",
    "bytes_read": "i8",
    "bytes_written": "i8",
    "growth": "f4",
}
_DETAILS = {"site": "i4", "reads": "i4", "writes": "i4"}


@takes(TimeFilters)
def read_stacks(
    source: Source,
    *,
    period: float | None = None,
    runs: bool = False,
    errors: str = "raise",
    threads: int | Names = None,
    progress: bool = True,
    **filters: Any,
) -> StackProfile:
    """Read the stacks that ``hatchio run`` sampled, or folded stacks: ``root;...;leaf count``.

    Parameters
    ----------
    source : directory, path, binary file, list, glob or mapping
        ``{"before": a, "after": b}`` gives labelled runs, with their labels in ``source``. The
        times of each count from its own start.
    period : float
        For folded stacks, the seconds that a count of 1 stands for: 0.01 at py-spy's usual rate,
        and 1e-9 for ``to_folded``. Without it they have a ``count`` and no ``time``.
    runs, errors, progress
        As for :func:`read_pstats`.
    threads : int, str or list of str
        A number is as for :func:`read_dxt`. Names choose among the program's threads.
    **filters
        ``run``, ``ranks``, ``rank`` and ``time``, as for :meth:`StackProfile.select`.
    """
    if isinstance(threads, Iterable):
        filters["threads"], threads = threads, None
    selection, options = Selection.of(filters), Options(errors, threads)
    listing = list_inputs(source, KINDS)
    if runs:
        listing = listing.as_runs()
    if period is not None and not 0 < period < np.inf:
        raise ValueError(f"period must be a positive number of seconds, not {period}")
    parts: Parts[Any] = read_parts(listing, _scan, options, progress, excuse=_is_stub)
    kinds = set(map(type, parts.results))
    if _SampleFile in kinds and (len(kinds) > 1 or period):
        raise ValueError("samples have their own times: give no period or folded stacks with them")
    stacks = _join(parts, options, progress) if _SampleFile in kinds else _fold(parts, period)
    if listing.run is not None:
        stacks = stacks.counted_from(listing.run.origin)
    warn(stacks.notes)
    return StackProfile(stacks.select(selection))


@dataclass(eq=False)
class _SampleFile:
    """One process's file, scanned. `content` may be a descriptor that has been closed since."""

    input: Input
    content: Content
    index: _core.SampleIndex
    notes: list[Note]

    def fill(
        self, entry: Entry, options: Options, place: _core.SamplePlace, columns: dict[str, Array]
    ) -> int:
        """Fill this file's rows. Returns how many of them, from the first, are sound."""
        with reopened(entry, self.input, self.content) as (source, content):
            try:
                source.run(_core.fill_samples, content, options.for_engine(), place, columns)
            except FormatError as error:
                if options.errors == "raise":
                    raise
                text = f"all from the block of byte {error.offset} on was skipped: {error.args[0]}"
                self.notes.append(Note(text, lost=True))
                is_sound = np.logical_and.accumulate(place["durations"] >= 0)
                place["durations"][~is_sound] = 0
                return int(place["blocks"]["rows"][is_sound].sum())
        return place["rows"]


@dataclass(eq=False)
class _FoldedFile:
    """Definitions as a file of samples has them, and a row for each line."""

    definitions: bytes
    rows: Array
    notes: list[Note]


def _scan(source: Input, options: Options) -> _SampleFile | _FoldedFile:
    source.expect(*KINDS)
    is_text = source.head[:1] not in b"\x89" and b"\0" not in source.head
    if source.kind == "folded" or (is_text and not source.name.endswith(".samples")):
        definitions, rows, notes = source.run(
            _core.read_folded, source.stream(), options.for_engine()
        )
        return _FoldedFile(definitions, rows, source.all_notes(notes))
    content = source.for_seeking()
    index = source.run(_core.scan_samples, content, options.for_engine())
    return _SampleFile(source, content, index, source.all_notes(index["notes"]))


def _is_stub(entry: Entry, failure: Failure) -> bool:
    return entry.name.endswith(".samples") and is_stub(entry, failure, _core.SAMPLES_HEADER_SIZE)


def _name_threads(merged: _core.MergedDefinitions) -> tuple[Labels, list[Array]]:
    """The names of all threads, and in each file the code of each definition's thread, or -1."""
    given, codes, of_files = unpack(merged["labels"]["thread"]), dict[bytes, int](), []
    for site_of, threads in merged["of_files"]:
        names: dict[int, bytes] = {}  # a thread is defined again when it gets a name
        for _, serial, tid, name in threads.tolist():
            names[serial] = given[name] or names.get(serial, b"thread %d" % tid)
        taken, seen, code_of = set(names.values()), Counter[bytes](), {}
        for serial, name in names.items():
            seen[name] += 1
            while seen[name] > 1 and b"%s (%d)" % (name, seen[name]) in taken:
                seen[name] += 1
            distinct = name if seen[name] == 1 else b"%s (%d)" % (name, seen[name])
            code_of[serial] = codes.setdefault(distinct, len(codes))
        thread_of = np.full(len(site_of), -1, np.int32)
        thread_of[threads["number"]] = [code_of[serial] for serial in threads["serial"].tolist()]
        of_files.append(thread_of)
    return Labels(pack(codes)), of_files


def _table(records: Array, labels: dict[str, Labels]) -> Table:
    names = records.dtype.names or ()
    own = {name: labels[name] for name in names if name in labels}
    types = {name: code_type(len(own[name])) if name in own else np.int32 for name in names}
    return Table({name: records[name].astype(types[name]) for name in names}, own)


def _places(
    parts: Parts[_SampleFile], merged: _core.MergedDefinitions, threads_of: list[Array]
) -> list[_core.SamplePlace]:
    """Where each file's samples go, and what its numbers and times mean there."""
    frames = merged["frames"][merged["contexts"]["frame"][merged["sites"]["context"]]]
    innermost = np.column_stack([frames[name] for name in ("function", "file", "line")])
    zero: dict[str | None, int] = {}
    for file, entry in zip(parts.results, parts.entries):
        zero[entry.run] = min(zero.get(entry.run, file.index["began"]), file.index["began"])
    places: list[_core.SamplePlace] = []
    first_row = 0
    for number, (file, entry) in enumerate(zip(parts.results, parts.entries)):
        index = file.index
        places.append(
            {
                "blocks": index["blocks"],
                "site_of": merged["of_files"][number][0],
                "thread_of": threads_of[number],
                "innermost": innermost,
                "rank": index["rank"] if entry.rank is None else entry.rank,
                "pid": index["pid"],
                "began": (index["began"] - zero[entry.run]) / 1e9,
                "first_row": first_row,
                "rows": index["rows"],
                "durations": np.full(len(index["blocks"]), -1, np.int64),
            }
        )
        first_row += index["rows"]
    return places


def _fill(
    parts: Parts[_SampleFile],
    places: list[_core.SamplePlace],
    columns: dict[str, Array],
    options: Options,
    show: bool,
) -> list[int]:
    """Fill the columns. Returns the number of sound rows of each file."""
    from concurrent.futures import ThreadPoolExecutor

    threads, total = options.threads or cpus(), len(columns["site"])
    # A large file keeps all threads busy. Small ones are filled side by side.
    is_even = max(place["rows"] for place in places) * threads <= total
    workers = min(threads, _MOST_WORKERS) if is_even else 1
    each = replace(options, threads=threads // workers)

    def fill(file: _SampleFile, entry: Entry, place: _core.SamplePlace) -> int:
        return file.fill(entry, each, place, columns)

    sound = []
    with ThreadPoolExecutor(workers) as pool, Progress(total, "sample", show) as bar:
        for rows in (pool.map if workers > 1 else map)(fill, parts.results, parts.entries, places):
            sound.append(rows)
            bar.reach(places[len(sound) - 1]["first_row"] + rows)
    return sound


def _recordings(files: list[_SampleFile], places: list[_core.SamplePlace]) -> Table:
    columns = {
        "rank": [place["rank"] for place in places],
        "pid": [place["pid"] for place in places],
        "parent": [file.index["parent"] for file in files],
        "resident": [file.index["resident"] / _MIB for file in files],
        "start": [place["began"] for place in places],
        "time": [place["durations"].sum() / 1e6 for place in places],
        "late": [place["blocks"]["late"].sum() / 1e6 for place in places],
    }
    return Table({name: np.array(values) for name, values in columns.items()}, {})


def _sharing(files: list[_SampleFile], recordings: Table) -> Table:
    parts = [file.index["sharing"] for file in files]
    rows = np.frombuffer(b"".join(part.tobytes() for part in parts), parts[0].dtype)
    recording = np.repeat(np.arange(len(files), dtype=np.int32), [len(part) for part in parts])
    time = recordings.columns["start"][recording] + rows["time"] / 1e6
    sizes = {name: rows[name] / _MIB for name in ("private", "shared")}
    return Table({"recording": recording, "time": time, **sizes}, {})


def _fold(parts: Parts[_FoldedFile], period: float | None) -> Stacks:
    merged = _core.merge_definitions(tuple(file.definitions for file in parts.results))
    labels = {name: Labels(packed) for name, packed in merged["labels"].items()}
    labels["thread"], threads_of = _name_threads(merged)
    for file, (site_of, _), thread_of in zip(parts.results, merged["of_files"], threads_of):
        file.rows["site"], file.rows["thread"] = (
            site_of[file.rows["site"]],
            thread_of[file.rows["thread"]],
        )
    rows = np.concatenate([file.rows for file in parts.results])
    sizes = [len(file.rows) for file in parts.results]
    ranks = parts.ranks or [entry.rank or 0 for entry in parts.entries]
    sites, contexts, frames = (
        _table(each, labels) for each in (merged["sites"], merged["contexts"], merged["frames"])
    )
    innermost = frames.take(contexts.columns["frame"][sites.columns["context"][rows["site"]]])
    count = rows["count"]
    columns = {
        "rank": np.repeat(np.array(ranks, np.int32), sizes),
        "pid": rows["pid"].astype(np.int32),
        "thread": rows["thread"].astype(code_type(len(labels["thread"]))),
        "count": count.astype(float if (count % 1).any() or abs(count).sum() > 2**62 else np.int64),
        **({"time": count * period} if period else {}),
        **{name: innermost.columns[name] for name in ("function", "file", "line")},
    }
    table = Table(columns, {name: labels[name] for name in columns if name in labels})
    if parts.listing.many:
        sources = [entry.name if entry.run is None else entry.run for entry in parts.entries]
        table = with_sources(table, sizes, sources, ranks)
    return Stacks(
        table=table,
        notes=parts.notes,
        is_labelled=parts.is_labelled,
        details=Table({"site": rows["site"].copy()}, {}),
        sites=sites,
        contexts=contexts,
        frames=frames,
    )


def _join(parts: Parts[_SampleFile], options: Options, show: bool) -> Stacks:
    files = parts.results
    merged = _core.merge_definitions(tuple(file.index["definitions"] for file in files))
    labels = {name: Labels(packed) for name, packed in merged["labels"].items()}
    labels["thread"], threads_of = _name_threads(merged)
    places = _places(parts, merged, threads_of)
    sizes = [place["rows"] for place in places]
    columns = {
        name: np.zeros(sum(sizes), dtype or code_type(len(labels[name])))
        for name, dtype in (_COLUMNS | _DETAILS).items()
    }
    sound = _fill(parts, places, columns, options, show)
    details = Table({name: columns.pop(name) for name in _DETAILS}, {})
    table = Table(columns, {name: labels[name] for name in columns if name in labels})
    recordings = _recordings(files, places)
    if parts.is_labelled:
        runs, ranks = [str(entry.run) for entry in parts.entries], [p["rank"] for p in places]
        table = with_sources(table, sizes, runs, ranks)
        recordings = with_sources(recordings, [1] * len(files), runs, ranks)
    stacks = Stacks(
        table=table,
        origin=min(file.index["began"] for file in files) / 10**9,
        notes=parts.notes,
        is_labelled=parts.is_labelled,
        details=details,
        sites=_table(merged["sites"], labels),
        contexts=_table(merged["contexts"], labels),
        frames=_table(merged["frames"], labels),
        recordings=recordings,
        sharing=_sharing(files, recordings),
    )
    if sound == sizes:
        return stacks
    return stacks.take(spans(np.array([place["first_row"] for place in places]), np.array(sound)))
