"""The first look at region files: the header and blocks of each, and which run it is of."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ... import _core
from ...base.errors import format_error
from ...base.notes import Note
from ...base.text import moment, plural, seconds
from ...inputs.opening import Entry, Input, Options
from ...inputs.scanned import Content, reopened

KINDS = ("regions",)
NANOSECONDS = 10**9
_NOTABLE_JUMP = 10_000_000  # nanoseconds
_PAUSE = 60 * NANOSECONDS  # without any process, after which the next is of a new run


@dataclass(eq=False)
class Scanned:
    """One process's file. `content` may be a descriptor that has been closed since.

    One that came in a batch has no `input`.
    """

    input: Input | None
    content: Content
    index: _core.RegionIndex
    notes: list[Note]

    def __post_init__(self) -> None:
        index, blocks = self.index, self.index["blocks"]
        self.rank, self.is_child = index["rank"], bool(index["parent"])
        self.began = index["wall"]  # in Unix nanoseconds, as is `last_heard`
        self.last_heard = self.began + (int(blocks["now"][-1]) - index["now"] if len(blocks) else 0)

    def fill(self, entry: Entry, *arguments: Any) -> None:
        """Call the engine's ``fill_regions`` on this file."""
        if self.input is None:
            try:
                return _core.fill_regions(self.content, *arguments)
            except _core.ParseError as error:
                raise format_error(error.args[0], entry.name) from None
        with reopened(entry, self.input, self.content) as (source, content):
            return source.run(_core.fill_regions, content, *arguments)


class ScannedFiles(list[Scanned]):
    """What the driver gets for one file or for a batch. Each file has its own notes."""

    def __init__(self, files: Iterable[Scanned]) -> None:
        super().__init__(files)
        self.notes: list[Note] = []


def scan(source: Input, options: Options) -> ScannedFiles:
    source.expect(*KINDS)
    content = source.for_seeking()
    index = source.run(_core.scan_regions, content, options.for_engine())
    return ScannedFiles([_scanned(source, content, index)])


def scan_files(
    paths: list[bytes], entries: list[Entry], options: Options
) -> tuple[int, ScannedFiles | None]:
    found = _core.scan_region_files(paths, options.for_engine())
    files = ScannedFiles(_scanned(None, content, index) for index, content in found)
    return len(files), files or None


def _scanned(source: Input | None, content: Content, index: _core.RegionIndex) -> Scanned:
    notes = [*(source.notes if source else ()), *map(Note.of_engine, index["notes"])]
    if abs(index["wall_jump"]) > _NOTABLE_JUMP:
        text = (
            f"the host's clock was set by {seconds(index['wall_jump'] / NANOSECONDS)} during the "
            "run. Times follow the clock as it was at the start"
        )
        notes.append(Note(text, kind="clock set"))
    if b"(too many names)\0" in index["names"]:
        text = "the process used more than 100,000 names. The later ones are all '(too many names)'"
        notes.append(Note(text))
    return Scanned(source, content, index, notes)


@dataclass
class _Launch:
    """The files of one run's ranks, as they are added in the order of their starts."""

    files: list[Scanned] = field(default_factory=list)
    ended: dict[int, int] = field(default_factory=dict)  # when each rank was last heard
    last_heard: int = 0
    ranks: int = 0  # as a file states it; 0 fits any

    def add(self, file: Scanned) -> None:
        self.files.append(file)
        self.ended[file.rank] = max(self.ended.get(file.rank, 0), file.last_heard)
        self.last_heard = max(self.last_heard, file.last_heard)
        self.ranks = self.ranks or file.index["ranks"]

    def admits(self, file: Scanned) -> bool:
        if self.ranks and file.index["ranks"] not in (0, self.ranks):
            return False
        over = self.last_heard + _PAUSE
        return file.began < min(self.ended.get(file.rank, over), over)

    def hand_over(self, file: Scanned) -> _Launch:
        """The run that a file begins. Ranks that this one lacked may have begun it already."""
        early = [each for each in self.files if each.last_heard > file.began]
        before = [each for each in self.files if each.last_heard <= file.began]
        run = _Launch()
        if early and before and max(each.last_heard for each in before) < early[0].began:
            self.files = before
            for each in early:
                run.add(each)
        return run


def _runs_of_ranks(files: list[Scanned]) -> list[list[Scanned]]:
    """In one job, a run begins with another size, after a pause, or when a rank starts again."""
    of_job: dict[bytes, list[_Launch]] = {}
    for file in files:
        runs = of_job.setdefault(file.index["job"], [])
        if not runs:
            runs.append(_Launch())
        elif not runs[-1].admits(file):
            runs.append(runs[-1].hand_over(file))
        runs[-1].add(file)
    found = [run.files for runs in of_job.values() for run in runs]
    return sorted(found, key=lambda run: run[0].began)


def _split(files: list[Scanned]) -> list[list[Scanned]]:
    """The files of each run, oldest first. A child goes with its parent."""
    files = sorted(files, key=lambda file: file.began)
    runs = _runs_of_ranks([file for file in files if not file.is_child] or files[:1])
    run_of = {file: run for run in runs for file in run}
    of_process: dict[tuple[bytes, int], list[Scanned]] = {}
    latest = runs[0]
    for file in files:
        if file in run_of:
            run = latest = run_of[file]
        else:
            run = of_process.get((file.index["host"], file.index["parent"]), latest)
            run.append(file)
        of_process[file.index["host"], file.index["pid"]] = run
    return runs


def _notes_on_ranks(run: list[Scanned], *, is_alone: bool) -> list[Note]:
    notes = []
    ranks = [file.rank for file in run if not file.is_child]
    present, size = len(set(ranks)), max(file.index["ranks"] for file in run)
    if present < len(ranks):
        text = (
            "several processes at once had the same rank, and are shown as its threads. "
            "They may be separate runs"
        )
        notes.append(Note(text))
    if 0 < present < size and not is_alone:
        notes.append(Note(f"only {present} of the run's {size} ranks have a file", lost=True))
    return notes


def files_of_run(files: list[Scanned], run: int | str | None) -> tuple[list[Scanned], list[Note]]:
    """The files of the run that was asked for, by rank."""
    runs, notes = _split(files), []
    if run == "all":
        chosen = files
        lacks = [note for each in runs for note in _notes_on_ranks(each, is_alone=len(files) == 1)]
        notes = [note for note in lacks if note.lost and len(runs) == 1]
    elif run is None or (isinstance(run, int) and -len(runs) <= run < len(runs)):
        chosen = runs[-1 if run is None else run]
        if run is None and len(runs) > 1:
            text = (
                f"the files hold {len(runs)} runs, and only the latest was read, that of "
                f'{moment(chosen[0].began / NANOSECONDS)}. Choose with run=0, run=-1 or run="all"'
            )
            notes.append(Note(text))
        notes += _notes_on_ranks(chosen, is_alone=len(files) == 1)
    else:
        count = plural(len(runs), "run")
        raise ValueError(f'run must be "all" or the number of one of the {count}, not {run!r}')
    return sorted(chosen, key=lambda file: (file.rank, file.began)), notes
