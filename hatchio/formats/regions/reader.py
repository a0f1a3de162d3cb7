"""Reading the files that hatchio.tracing records."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ... import _core
from ...base.arrays import Array, code_type
from ...base.errors import FormatError, warn
from ...base.notes import Note, merge
from ...base.text import moment, plural, seconds
from ...inputs.listing import Entry, Source, list_inputs
from ...inputs.many import Failure, read_parts, skipped
from ...inputs.opening import Input, Options, is_reusable, opened
from ...inputs.progress import Progress
from ...table.labels import Labels, pack
from ...table.table import Table, with_sources
from .model import Recording, Stays
from .result import RegionTrace

KINDS = ("regions",)
_HEADER_SIZE = 160
_PAUSE = 60 * 10**9  # without any process, after which the next is of a new run
_OFFSET, _NOW, _LAST_WRITTEN, _BLOCK_FIELDS = 0, 7, 8, 9
_COLUMNS = {
    "rank": np.int32,
    "thread": np.int32,
    "name": None,
    "depth": np.int32,
    "start": float,
    "end": float,
    "open": bool,
}


@dataclass(eq=False)
class _File:
    """One process's file, scanned."""

    input: Input
    data: Any  # what the engine reads, unless that is a descriptor that has been closed since
    index: dict[str, Any]
    notes: list[Note]
    entry: Any = None

    @property
    def name(self) -> str:
        return self.entry.name

    def __getitem__(self, field: str) -> Any:
        return self.index[field]

    @property
    def blocks(self) -> Array:
        return self["blocks"].reshape(-1, _BLOCK_FIELDS)

    @property
    def last_heard(self) -> int:
        return self["wall"] + (int(self.blocks[-1, _NOW]) - self["now"] if len(self.blocks) else 0)

    @contextlib.contextmanager
    def reopened(self) -> Iterator[tuple[Input, Any]]:
        if is_reusable(self.entry.file) and isinstance(self.data, int):
            with opened(self.entry.file, "regions") as source:
                yield source, source.whole()
        else:
            yield self.input, self.data


def read_regions(
    source: Source,
    *,
    run: int | str | None = None,
    errors: str = "raise",
    threads: int | None = None,
    progress: bool = True,
) -> RegionTrace:
    """Read the regions that :mod:`hatchio.tracing` recorded.

    Parameters
    ----------
    source : directory, path, binary file, list or glob
    run : int or "all"
        Which run to read if the files hold several: 0 is the first, and -1 the latest. By
        default the latest, with a warning.
    errors, threads, progress
        As for :func:`read_dxt`.
    """
    listing, options = list_inputs(source, KINDS), Options(errors, threads)
    parts = read_parts(listing, _scan, options, progress, excuse=_is_stub)
    for file, entry in zip(parts.results, parts.entries):
        file.entry = entry
    notes = merge(parts.about_listing)
    failures: list[Failure] = []
    files = _choose_run(parts.results, run, notes)
    while (stays := _fill(files, listing.many, options, progress, failures)) is None:
        if not files:
            raise failures[-1]
    notes += map(skipped, failures)
    notes += merge(note.about(file.name) for file in files for note in file.notes)
    if still_open := int(np.count_nonzero(stays["open"])):
        notes.append(
            Note(
                f"{plural(still_open, 'region')} never ended. The column `open` marks them, and "
                "they end when their process last wrote"
            )
        )
    warn(notes)
    return RegionTrace(replace(stays, notes=notes, is_labelled=parts.is_labelled))


def _is_stub(entry: Entry, failure: Failure) -> bool:
    """A full disk can leave a file without even its header."""
    if not isinstance(failure, FormatError) or not is_reusable(entry.file):
        return False
    return os.path.getsize(entry.file) < _HEADER_SIZE


def _scan(source: Input, options: Options) -> _File:
    source.expect(*KINDS)
    data = source.whole()
    index = source.run(_core.scan_regions, data, options.for_engine())
    notes = source.all_notes(index["notes"])
    if abs(index["wall_jump"]) > 10_000_000:
        notes.append(
            Note(
                f"the host's clock was set by {seconds(index['wall_jump'] / 1e9)} during the run. "
                "Times follow the clock as it was at the start"
            )
        )
    if b"(too many names)\0" in index["names"]:
        notes.append(
            Note(
                "the process used more than 100,000 names. "
                "The later ones are all '(too many names)'"
            )
        )
    return _File(source, data, index, notes)


def _begins_another_run(file: _File, run: list[_File], ended: dict[int, int], last: int) -> bool:
    if (run[0]["job"], run[0]["ranks"]) != (file["job"], file["ranks"]):
        return True
    return file["wall"] >= min(ended.get(file["rank"], last + _PAUSE), last + _PAUSE)


def _runs(files: list[_File]) -> list[list[_File]]:
    """A run begins with another job or size, after a pause, or when a rank starts again."""
    files = sorted(files, key=lambda file: file["wall"])
    own = [file for file in files if not file["parent"]] or files[:1]
    runs: list[list[_File]] = []
    ended: dict[int, int] = {}
    last = 0
    for file in own:
        if not runs or _begins_another_run(file, runs[-1], ended, last):
            # Ranks that the run before lacked may have started this one already.
            early = [each for each in runs[-1] if each.last_heard > file["wall"]] if runs else []
            before = [each for each in runs[-1] if each not in early] if runs else []
            if not (
                early and before and max(each.last_heard for each in before) < early[0]["wall"]
            ):
                early = []
            runs[-1:] = [before, early] if early else [*runs[-1:], []]
            ended, last = {each["rank"]: each.last_heard for each in early}, 0
        runs[-1].append(file)
        ended[file["rank"]] = max(ended.get(file["rank"], 0), file.last_heard)
        last = max(last, file.last_heard)
    run_of = {id(file): run for run in runs for file in run}
    of_process: dict[tuple[bytes, int], list[_File]] = {}
    current = runs[0]
    for file in files:
        if id(file) in run_of:
            run = current = run_of[id(file)]
        else:
            run = of_process.get((file["host"], file["parent"]), current)
            run.append(file)
        of_process[file["host"], file["pid"]] = run
    return runs


def _choose_run(files: list[_File], run: int | str | None, notes: list[Note]) -> list[_File]:
    runs = _runs(files)
    if run != "all" and not (
        run is None or (isinstance(run, int) and -len(runs) <= run < len(runs))
    ):
        raise ValueError(
            f'run must be "all" or the number of one of the {plural(len(runs), "run")}, not {run!r}'
        )
    chosen = files if isinstance(run, str) else runs[-1 if run is None else run]
    if run is None and len(runs) > 1:
        notes.append(
            Note(
                f"the files hold {len(runs)} runs, and only the latest was read, "
                f"that of {moment(chosen[0]['wall'] / 1e9)}. "
                'Choose with run=0, run=-1 or run="all"'
            )
        )
    own = [file["rank"] for file in chosen if not file["parent"]]
    if run != "all" and len(set(own)) < len(own):
        notes.append(
            Note(
                "several processes at once had the same rank, and are shown as its threads. "
                "They may be separate runs"
            )
        )
    if len(files) > 1 and 0 < len(set(own)) < chosen[0]["ranks"]:
        notes.append(
            Note(
                f"only {len(set(own))} of the run's {chosen[0]['ranks']} ranks have a file",
                lost=True,
            )
        )
    return sorted(chosen, key=lambda file: (file["rank"], file["wall"]))


def _recording(file: _File, zero: int) -> Recording:
    blocks = file.blocks
    began = (np.append(file["now"], blocks[:, _NOW]) - zero) / 1e9
    ended = np.append((blocks[:, _LAST_WRITTEN] - zero) / 1e9, np.inf)
    return Recording(
        file.name,
        file["rank"],
        file["pid"],
        bool(file["parent"]),
        np.append(0, blocks[:, _OFFSET]),
        began,
        ended,
    )


def _fill(
    files: list[_File], many: bool, options: Options, show: bool, failures: list[Any]
) -> Stays | None:
    """None if a file was corrupt and is now skipped."""
    names, maps = Labels.join([Labels(pack(file["names"].split(b"\0")[:-1])) for file in files])
    sizes = [file["rows"] for file in files]
    columns = {
        name: np.zeros(sum(sizes), kind or code_type(len(names))) for name, kind in _COLUMNS.items()
    }
    origin = (
        min(file["wall"] for file in files) // 10**9
    )  # whole seconds, which a float holds exactly
    lanes: dict[int, int] = {}
    recordings, done = [], 0
    with contextlib.closing(Progress(sum(sizes), "region", show)) as bar:
        for file, codes in zip(files, maps):
            zero = file["now"] - (file["wall"] - origin * 10**9)
            first_lane = lanes.get(file["rank"], 0)
            lanes[file["rank"]] = min(first_lane + file["lanes"], 1 << 30)
            part = tuple(column[done : done + file["rows"]] for column in columns.values())
            facts = file["rank"], first_lane, file["lanes"], zero, file["rows"]
            try:
                with file.reopened() as (source, data):
                    source.run(
                        _core.fill_regions,
                        data,
                        options.for_engine(),
                        file["blocks"],
                        codes,
                        *facts,
                        part,
                    )
            except FormatError as error:
                if options.errors == "raise":
                    raise
                failures.append(error)
                files[:] = [each for each in files if each is not file]
                return None
            recordings.append(_recording(file, zero))
            done += file["rows"]
            bar.reach(done)
    table = Table(columns, {"name": names})
    if many:
        table = with_sources(table, sizes, [file.entry.source for file in files])
    return Stays(table=table, origin=float(origin), recordings=recordings)
