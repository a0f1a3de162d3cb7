"""The job that a Darshan log or text describes."""

from __future__ import annotations

import dataclasses
import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ...base.storing import State, Stored
from ...base.text import escape_bytes

if TYPE_CHECKING:
    import numpy as np

    from ... import _core

# As log version 3.41 numbers them.
SLOTS = (
    *("NULL", "POSIX", "MPI-IO", "H5F", "H5D", "PNETCDF_FILE", "PNETCDF_VAR", "BG/Q", "LUSTRE"),
    *("STDIO", "DXT_POSIX", "DXT_MPIIO", "MDHIM", "APXC", "APMPI", "HEATMAP", "DFS", "DAOS"),
)
# What `Job.partial` calls the modules of a trace.
_OF_TRACE = {"POSIX": "DXT_POSIX", "MPIIO": "DXT_MPIIO", "LUSTRE": "LUSTRE"}
_FIRST_MOUNT = re.compile(rb"\n\S+\t")


@dataclass(frozen=True, kw_only=True)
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
        Those of "POSIX", "MPIIO" and "LUSTRE" whose part of the trace is incomplete, because a
        module ran out of memory.
    partial_modules : tuple of str
        All modules that ran out of memory and lost later records, named as in `modules`.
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
    partial: tuple[str, ...] = ()
    partial_modules: tuple[str, ...] = ()
    mounts: dict[str, str] = field(default_factory=dict, repr=False)
    _start_ns: int | None = field(default=None, repr=False)  # a float would lose 0.2 µs of it
    _whole_seconds: bool = field(default=False, repr=False)
    _rounded: bool = field(default=False, repr=False)  # a text has four decimals of each time

    def _state(self) -> State:
        return {name.removeprefix("_"): value for name, value in vars(self).items()}

    def _restore(self, state: State) -> None:
        for each in dataclasses.fields(self):
            if (key := each.name.removeprefix("_")) in state:
                vars(self)[each.name] = state[key]
        vars(self).setdefault("partial_modules", tuple(_OF_TRACE[name] for name in self.partial))


def start_ns(job: Job) -> int | None:
    """The job's start in Unix nanoseconds, exactly."""
    return job._start_ns


def has_whole_seconds(job: Job) -> bool:
    """Whether the fraction of its start is lost, as in texts and in older logs."""
    return job._whole_seconds


def has_rounded_times(job: Job) -> bool:
    """Whether its requests come from a text, which has four decimals of each time."""
    return job._rounded


def slot_name(slot: int) -> str:
    return SLOTS[slot] if 0 < slot < len(SLOTS) else f"module {slot}"


def modules_in(bits: int) -> tuple[str, ...]:
    """The modules whose slots have a bit."""
    return tuple(slot_name(slot) for slot in range(1, bits.bit_length()) if bits >> slot & 1)


def advice_for_partial(job: Job, *modules: str) -> str:
    """How to give modules more room, in the version of Darshan that wrote the log."""
    release = re.match(r"([0-9]{1,9})\.([0-9]{1,9})[0-9.]*", job.metadata.get("lib_ver", ""))
    if release and (int(release[1]), int(release[2])) < (3, 4):
        return (
            f"Darshan {release[0]} has no file of settings, so raising DARSHAN_MODMEM (MiB) may "
            "not be enough. From 3.4.0 on, MAX_RECORDS sets the limit of each module"
        )
    return (
        f'To record all, put a line such as "MAX_RECORDS 100000 {",".join(modules)}" in the file '
        "that DARSHAN_CONFIG_PATH names, and raise DARSHAN_MODMEM (MiB) to match"
    )


def _pairs(lines: list[str], separator: str) -> list[tuple[str, str]]:
    return [line.partition(separator)[::2] for line in lines if separator in line]


def split_off_mounts(text: bytes) -> tuple[bytes, bytes]:
    """An argument may hold a newline, so the command runs until the first line of a mount."""
    first_mount = _FIRST_MOUNT.search(text)
    end = first_mount.start() if first_mount else len(text)
    return text[:end], text[end:]


def command_in(text: bytes) -> str:
    """The command line in the text that ends a log's job section."""
    return escape_bytes(split_off_mounts(text)[0]).rstrip()


def mounts_in(text: bytes) -> list[tuple[str, str]]:
    """The path and the type of each mount in that text."""
    lines = escape_bytes(split_off_mounts(text)[1]).split("\n")
    return [(path, kind) for kind, path in _pairs(lines, "\t")]


def metadata_in(text: bytes) -> dict[str, str]:
    """The keys and values that a log's job section holds."""
    return dict(_pairs(escape_bytes(text).split("\n"), "="))


def _partial_in_trace(modules: tuple[str, ...], full: tuple[str, ...]) -> tuple[str, ...]:
    """A full POSIX or MPI-IO module keeps later files from DXT too."""
    lost = set(full)
    if "DXT_POSIX" in modules or "DXT_MPIIO" in modules:
        lost.update(f"DXT_{name.replace('-', '')}" for name in full)
    return tuple(name for name, module in _OF_TRACE.items() if module in lost)


def job_of_log(fields: _core.LogHeader) -> Job:
    (start, start_part), (end, end_part) = fields["start"], fields["end"]
    whole_seconds = fields["version"] < "3.41"
    partial = modules_in(fields["partial"])
    return Job(
        id=fields["jobid"],
        command=command_in(fields["command"]),
        ranks=fields["nprocs"],
        start=start + start_part / 1e9,
        end=end + end_part / 1e9 if end else None,
        run_time=end - start + (end_part - start_part) / 1e9 + whole_seconds if end else None,
        uid=fields["uid"],
        metadata=metadata_in(fields["metadata"]),
        version=fields["version"],
        modules=modules_in(fields["modules"]),
        partial=_partial_in_trace(modules_in(fields["modules"]), partial),
        partial_modules=partial,
        mounts=dict(reversed(mounts_in(fields["command"]))),
        _start_ns=start * 10**9 + start_part,
        _whole_seconds=whole_seconds,
    )


def job_of_facts(facts: np.void, texts: list[bytes]) -> Job:
    """From a row of the engine's table of many logs, and the texts that its codes stand for."""
    return job_of_log(
        {
            "version": facts["version"].decode(),
            "modules": int(facts["modules"]),
            "partial": int(facts["partial"]),
            "uid": int(facts["uid"]),
            "start": (int(facts["start"]), int(facts["start_ns"])),
            "end": (int(facts["end"]), int(facts["end_ns"])),
            "nprocs": int(facts["nprocs"]),
            "jobid": int(facts["jobid"]),
            "metadata": texts[facts["metadata"]],
            "command": texts[facts["text"]],
        }
    )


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
    partial = tuple(name for i, name in enumerate(_OF_TRACE) if partial_bits >> i & 1)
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
        modules=tuple(key.split()[0] for key in entries if key.split()[1:] == ["module"]),
        partial=partial,
        partial_modules=tuple(_OF_TRACE[name] for name in partial),
        mounts={pair[0]: pair[1] for pair in reversed(mounts) if len(pair) == 2},
        _start_ns=None if start is None else start * 10**9,
        _whole_seconds=True,
        _rounded=True,
    )
