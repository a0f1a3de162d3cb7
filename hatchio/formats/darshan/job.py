"""The jobs that Darshan's logs and texts describe."""

from __future__ import annotations

import dataclasses
import functools
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import field, replace
from typing import Any, NamedTuple, overload

import numpy as np

from ... import _core
from ...base.arrays import Array
from ...base.objects import cached, light_dataclass
from ...base.storing import State, Stored
from ...base.text import escape_bytes
from ...table.labels import Labels, Packed, unpack
from .modules import TRACERS, modules_in, spelled

_FIRST_MOUNT = re.compile(rb"\n\S+\t")
_MERGED = 1  # darshan-merge flags slot 0, which has no module, as partial
_PARTS_OF_TEXT = {"POSIX": "DXT_POSIX", "MPIIO": "DXT_MPIIO", "LUSTRE": "LUSTRE"}


@light_dataclass(kw_only=True)
class Job(Stored):
    """What a Darshan log says about its job. A field that the input lacks is None or empty.

    Attributes
    ----------
    id, uid : int
    command : str
    ranks : int
        The number of processes, whether or not they did any I/O.
    start, end : float
        Unix seconds: whole ones in texts, and in logs before format 3.41.
    run_time : float
    metadata : dict
    version : str
        Of the log's format.
    modules : tuple of str
        All that have data in the log.
    partial : tuple of str
        Those of them that ran out of memory, and so lack later records.
    mounts : dict
        The file system's type for each mount point.
    """

    id: int | None = None
    command: str | None = None
    ranks: int | None = None
    start: float | None = None
    end: float | None = None
    run_time: float | None = None
    uid: int | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    version: str | None = None
    modules: tuple[str, ...] = ()
    partial: tuple[str, ...] = field(default=(), metadata={"key": "partial_modules"})
    mounts: dict[str, str] = field(default_factory=dict, repr=False)
    _start_ns: int | None = field(default=None, repr=False)  # a float would lose 0.2 µs of it
    _whole_seconds: bool = field(default=False, repr=False)
    _rounded: bool = field(default=False, repr=False)  # a text has four decimals of each time
    _merged: bool = field(default=False, repr=False)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Job) and self._state() == other._state()

    def __repr__(self) -> str:
        names = [each.name for each in dataclasses.fields(self) if each.repr]
        return f"Job({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"

    def __setattr__(self, name: str, value: object) -> None:
        raise dataclasses.FrozenInstanceError(f"cannot assign to field {name!r}")

    def __delattr__(self, name: str) -> None:
        raise dataclasses.FrozenInstanceError(f"cannot delete field {name!r}")

    def _restore(self, state: State) -> None:
        if "partial_modules" not in state:  # a pickle without a version names parts of a trace
            state["partial_modules"] = [_PARTS_OF_TEXT[name] for name in state["partial"]]
        super()._restore(state | {key: _respelled(state[key]) for key in _NAMING_MODULES})


_NAMING_MODULES = ("modules", "partial_modules")


def _respelled(modules: Iterable[str]) -> tuple[str, ...]:
    return tuple(spelled(name) or name for name in modules)


def has_whole_seconds(job: Job) -> bool:
    """Whether the fraction of its start is lost, as in texts and in older logs."""
    return job._whole_seconds


def has_rounded_times(job: Job) -> bool:
    """Whether its requests come from a text, which has four decimals of each time."""
    return job._rounded


def is_traced(job: Job) -> bool:
    """Whether its log has DXT data."""
    return any(name in TRACERS for name in job.modules)


def _pairs(lines: list[str], separator: str) -> list[tuple[str, str]]:
    return [line.partition(separator)[::2] for line in lines if separator in line]


def _split_off_mounts(text: bytes) -> tuple[bytes, bytes]:
    """An argument may hold a newline, so the command runs until the first line of a mount."""
    first_mount = _FIRST_MOUNT.search(text)
    end = first_mount.start() if first_mount else len(text)
    return text[:end], text[end:]


def _command_in(text: bytes) -> str:
    """The command line in the text that ends a log's job section."""
    return escape_bytes(_split_off_mounts(text)[0]).rstrip()


@functools.lru_cache(16)  # the jobs of one machine share their mounts
def _mounts(lines: bytes) -> list[tuple[str, str]]:
    return [(path, kind) for kind, path in _pairs(escape_bytes(lines).split("\n"), "\t")]


def mounts_in(text: bytes) -> list[tuple[str, str]]:
    """The path and the type of each mount in that text."""
    return list(_mounts(_split_off_mounts(text)[1]))


def metadata_in(text: bytes) -> dict[str, str]:
    """The keys and values that a log's job section holds."""
    return dict(_pairs(escape_bytes(text).split("\n"), "="))


def job_of_log(fields: _core.LogHeader) -> Job:
    (start, start_part), (end, end_part) = fields["start"], fields["end"]
    whole_seconds = fields["version"] < "3.41"
    return Job(
        id=fields["jobid"],
        command=_command_in(fields["command"]),
        ranks=fields["nprocs"],
        start=start + start_part / 1e9,
        end=end + end_part / 1e9 if end else None,
        run_time=end - start + (end_part - start_part) / 1e9 + whole_seconds if end else None,
        uid=fields["uid"],
        metadata=metadata_in(fields["metadata"]),
        version=fields["version"],
        modules=modules_in(fields["modules"]),
        partial=modules_in(fields["partial"]),
        mounts=dict(reversed(mounts_in(fields["command"]))),
        _start_ns=start * 10**9 + start_part,
        _whole_seconds=whole_seconds,
        _merged=bool(fields["partial"] & _MERGED),
    )


def _job_of_facts(facts: np.void, texts: list[bytes]) -> Job:
    """From a row of the engine's table of many logs, and the texts that its codes stand for."""
    fields: Any = dict(zip(facts.dtype.names or (), facts.item()))
    if not fields["version"]:  # darshan-parser's text
        modules = {key: modules_in(fields[key]) for key in ("modules", "partial")}
        return replace(job_of_text(texts[fields["text"]], 0), **modules)  # type: ignore[arg-type]
    for edge in ("start", "end"):
        fields[edge] = fields[edge], fields[f"{edge}_ns"]
    fields["version"] = fields["version"].decode()
    fields["command"], fields["metadata"] = texts[fields["text"]], texts[fields["metadata"]]
    return job_of_log(fields)


def _is_digits(text: str) -> bool:
    return text.isascii() and text.isdigit()


def job_of_text(header: bytes, partial_bits: int) -> Job:
    """From the comment lines above a text's first block."""
    entries: dict[str, list[str]] = {}
    for key, value in _pairs(escape_bytes(header).split("\n"), ":"):
        entries.setdefault(key, []).append(value.strip())
    values = {key: each[0] for key, each in entries.items()}

    def whole(key: str) -> int | None:
        digits = values.get(key, "").removeprefix("-")
        return int(values[key]) if _is_digits(digits) and len(digits) < 20 else None

    start, end, run_time = whole("start_time"), whole("end_time"), values.get("run time", "")
    partial = tuple(name for i, name in enumerate(_PARTS_OF_TEXT.values()) if partial_bits >> i & 1)
    mounts = [line.rsplit(None, 1) for line in entries.get("mount entry", [])]
    metadata = _pairs(entries.get("metadata", []), "=")
    return Job(
        id=whole("jobid"),
        command=values.get("exe"),
        ranks=whole("nprocs"),
        start=None if start is None else float(start),
        end=float(end) if end else None,
        run_time=float(run_time) if end and all(map(_is_digits, run_time.split(".", 1))) else None,
        uid=whole("uid"),
        metadata={key.strip(): value.strip() for key, value in metadata},
        version=values.get("darshan log version"),
        modules=_respelled(key.split()[0] for key in entries if key.split()[1:] == ["module"]),
        partial=partial,
        mounts={pair[0]: pair[1] for pair in reversed(mounts) if len(pair) == 2},
        _start_ns=None if start is None else start * 10**9,
        _whole_seconds=True,
        _rounded=True,
    )


class Heading(NamedTuple):
    """What a read needs of every job, and the way to `make` the whole `Job`."""

    start_ns: int | None
    id: int | None
    command: str | None
    ranks: int | None
    is_complete: bool  # it finished, no module ran out of memory, and it was not merged
    make: Callable[[], Job]

    @property
    def is_merged(self) -> bool:
        return not self.is_complete and self.make()._merged

    @classmethod
    def of(cls, job: Job) -> Heading:
        is_complete = job.end is not None and not job.partial and not job._merged
        return cls(job._start_ns, job.id, job.command, job.ranks, is_complete, lambda: job)


def headings_of(facts: Array, packed_texts: Packed) -> list[Heading]:
    """One for each row of the engine's table of many logs."""
    texts = unpack(packed_texts)
    command = functools.cache(lambda code: _command_in(texts[code]))

    def job(number: int) -> Job:
        return _job_of_facts(facts[number], texts)

    is_complete = ((facts["end"] != 0) & (facts["partial"] == 0)).tolist()
    rows = facts[["start", "start_ns", "jobid", "text", "nprocs"]].tolist()
    headings = [
        Heading(s * 10**9 + ns, id, command(text), ranks, is_complete[i], functools.partial(job, i))
        for i, (s, ns, id, text, ranks) in enumerate(rows)
    ]
    for i in texts_among(facts):
        headings[i] = Heading.of(job(i))
    return headings


def texts_among(facts: Array) -> list[int]:
    """The rows of that table which come from darshan-parser's text, and not from a log."""
    return np.flatnonzero(facts["version"] == b"").tolist()  # type: ignore[no-any-return]


class Jobs(Sequence[Job]):
    """The job of each log of a read, and the name of that log in tables.

    Among thousands of logs few are ever looked at, so each `Job` is made when it is asked for.
    """

    def __init__(self, headings: list[Heading], sources: list[str]) -> None:
        self.headings, self.sources = headings, sources
        self._job = functools.cache(lambda number: headings[number].make())

    @classmethod
    def of(cls, jobs: Iterable[Job], sources: list[str]) -> Jobs:
        return cls(list(map(Heading.of, jobs)), sources)

    def __reduce__(self) -> tuple[Any, ...]:
        return Jobs.of, (list(self), self.sources)

    def __len__(self) -> int:
        return len(self.headings)

    @overload
    def __getitem__(self, index: int) -> Job: ...
    @overload
    def __getitem__(self, index: slice) -> list[Job]: ...
    def __getitem__(self, index: int | slice) -> Job | list[Job]:
        return list(self)[index] if isinstance(index, slice) else self._job(index)

    @cached
    def labels(self) -> Labels:
        return Labels.fixed(self.sources)

    @cached
    def origin_ns(self) -> int:
        """The earliest start, in Unix nanoseconds; 0 if no job has one."""
        starts = (each.start_ns for each in self.headings)
        return min((start for start in starts if start is not None), default=0)

    @cached
    def delay(self) -> Array:
        """The seconds from the earliest start to each job's; 0 for one without a start."""
        starts = [each.start_ns or self.origin_ns for each in self.headings]
        return np.array([(start - self.origin_ns) / 1e9 for start in starts])

    @property
    def first(self) -> Job:
        """The job that started first."""
        starts = [each.start_ns for each in self.headings]
        return self[starts.index(self.origin_ns) if self.origin_ns in starts else 0]

    @cached
    def ranks(self) -> Array:
        """How many processes each job had; 0 if that is not known."""
        return np.array([each.ranks or 0 for each in self.headings], np.int64)

    @cached
    def run_time(self) -> Array:
        """Each job's seconds; NaN if it never finished."""
        return np.array([job.run_time for job in self], float)

    @cached
    def is_traced(self) -> Array:
        return np.array(list(map(is_traced, self)))

    def is_partial(self, module: str) -> Array:
        """For each job, whether the module ran out of memory."""
        return np.array([module in job.partial for job in self])
