"""A drop-in for PyDarshan's ``DarshanReport``."""

from __future__ import annotations

import copy
import logging
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np

from ... import _core
from ...base.arrays import Array
from ...base.errors import FormatError, check_choice, warn
from ...base.text import escape_bytes, printable
from ...formats.darshan.counter_reader import RawCounters, read_counters
from ...formats.darshan.job import metadata_in, mounts_in
from ...formats.darshan.modules import SLOTS, TRACERS, in_prose, module_name, slot_name, spelled
from ...formats.darshan.notes import about_sections
from ...formats.darshan.reader import files_of
from ...formats.darshan.records import Records
from ...formats.darshan.requests import Requests
from ...inputs.listing import Listing
from ...inputs.opening import Options
from ...table.labels import ID_SIZE, Labels, label_of, unpack
from ...table.selection import Selection
from ._collection import DarshanRecordCollection, as_json
from ._heatmap import Heatmap
from ._records import counter_names, pending, stacked_frames
from ._timeline import create_dxttimeline, local_time

Patterns = Iterable[str] | None

_SPECIAL = (*TRACERS, "LUSTRE", "APMPI", "APXC", "HEATMAP")
_logger = logging.getLogger("hatchio.compat.pydarshan")


class ModuleNotInDarshanLog(ValueError):
    """The log has no data of the module."""


def _job_of(facts: np.void, texts: list[bytes]) -> dict[str, Any]:
    job: dict[str, Any] = {"uid": int(facts["uid"])}
    for edge in ("start", "end"):
        job |= {f"{edge}_time_sec": int(facts[edge]), f"{edge}_time_nsec": int(facts[f"{edge}_ns"])}
    job |= {name: int(facts[name]) for name in ("nprocs", "jobid")}
    end = job["end_time_sec"] + job["end_time_nsec"] / 1e9
    run_time = end - (job["start_time_sec"] + job["start_time_nsec"] / 1e9)
    job["run_time"] = run_time + int(facts["version"] < b"3.41")
    metadata = metadata_in(texts[facts["metadata"]])
    return job | {"log_ver": facts["version"].decode(), "metadata": metadata}


def _modules_of(raw: RawCounters) -> dict[str, dict[str, Any]]:
    partial, sections = int(raw.facts["partial"][0]), raw.sections
    columns = (sections[name].tolist() for name in ("slot", "version", "length"))
    return {
        in_prose(slot_name(slot)): {
            "len": length,
            "ver": version,
            "idx": slot,
            "partial_flag": bool(partial >> slot & 1),
        }
        for slot, version, length in zip(*columns)
    }


def _names_as_stored(files: Labels) -> list[str]:
    """Unlike labels, these may be empty or equal."""
    try:
        return _core.decode(*files.packed, ID_SIZE)
    except UnicodeDecodeError:
        return list(map(label_of, files.raw()))


def _names_of(module: str) -> dict[str, list[str]]:
    return counter_names(module) if module == "LUSTRE" or module not in _SPECIAL else {}


def _frames_of(records: Records) -> dict[str, Any]:
    """What ``dtype="pandas"`` makes of a module's counters."""
    if records.module != "LUSTRE":
        return stacked_frames(records)
    frame = DarshanRecordCollection("LUSTRE", pending(records, "numpy")).to_df()["components"]
    frame.index = np.zeros(len(frame), np.int64)
    return {"components": frame}


def _rows_of(contents: RawCounters, module: str) -> Records | Requests | None:
    if module in TRACERS:
        return files_of(contents, False, Selection(modules=(module,)), Options()).requests
    return contents.modules.get(module_name(module))


class DarshanReport:
    """A Darshan log, with the attributes and the methods of PyDarshan's class of this name.

    >>> from hatchio.compat.pydarshan import DarshanReport
    >>> with DarshanReport(hatchio.examples.path("sim.darshan")) as report:
    ...     frames = report.records["MPI-IO"].to_df()
    >>> int(frames["counters"]["MPIIO_BYTES_WRITTEN"].sum()) >> 20
    48
    """

    def __init__(
        self,
        filename: str | os.PathLike[str] | None = None,
        dtype: str = "numpy",
        start_time: Any = None,
        end_time: Any = None,
        automatic_summary: bool = False,
        read_all: bool = True,
        filter_patterns: Patterns = None,
        filter_mode: str = "exclude",
    ) -> None:
        self.filename, self.dtype, self.automatic_summary = filename, dtype, automatic_summary
        self.start_time, self.end_time = start_time or float("inf"), end_time or float("-inf")
        self.timebase = self.start_time
        self.metadata: dict[str, Any] = {}
        self.modules: dict[str, dict[str, Any]] = {}
        self.counters: dict[str, dict[str, list[str]]] = {}
        self.records: dict[str, Any] = {}
        self.heatmaps: dict[str | int, Heatmap] = {}
        self.mounts: list[tuple[str, str]] = []
        self.name_records: dict[int, str] = {}
        self.name_records_read = False
        self.summary: dict[str, Any] = {}
        self.data: dict[str, Any] = {"version": 1}
        for name in ("metadata", "records", "summary", "modules", "counters", "name_records"):
            self.data[name] = getattr(self, name)
        self.log: dict[str, Any] = {}
        self._read_ahead: RawCounters | None = None
        if filename:
            self.open(filename, read_all, filter_patterns, filter_mode)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        """No file is held open, so there is none to close."""

    def open(
        self,
        filename: str | os.PathLike[str],
        read_all: bool = False,
        filter_patterns: Patterns = None,
        filter_mode: str = "exclude",
    ) -> None:
        """Read what the log says about its job, and with `read_all` its records too."""
        self.filename, self._path = filename, os.path.abspath(filename)
        self._filters = filter_patterns, filter_mode
        self.log = {"handle": self._path, "modules": None, "name_records": None}
        self.read_metadata()
        if read_all:
            self.read_all()

    def read_metadata(self) -> None:
        """Fill ``metadata``, ``mounts`` and ``modules``."""
        try:
            contents = self._read(modules=())
        except (OSError, FormatError) as error:
            raise RuntimeError(f"Failed to open file. {error}") from error
        self._facts, texts = contents.facts[0], unpack(contents.texts)
        text = texts[self._facts["text"]]
        self.metadata["job"] = job = _job_of(self._facts, texts)
        self.metadata["exe"] = escape_bytes(text.partition(b"\n")[0])
        self.start_time = local_time(job["start_time_sec"], "start", self._path)
        self.end_time = local_time(job["end_time_sec"], "end", self._path)
        self.data["mounts"] = self.mounts = sorted(mounts_in(text), key=lambda m: -len(m[0]))
        self.log["modules"] = self.data["modules"] = self.modules = _modules_of(contents)

    def _read(self, modules: Iterable[str]) -> RawCounters:
        slots = sum(1 << SLOTS.index(module_name(module)) for module in modules)
        contents = read_counters(Listing.of_one(self._path), slots, Options(), False)
        if not slots:
            return contents
        if any(contents.facts[0][key] != self._facts[key] for key in ("size", "modified")):
            raise FormatError("the log has changed since it was opened", self._path, offset=0)
        warn(about_sections(contents.sections, [self._path]))
        return contents

    def _contents_for(self, module: str) -> RawCounters:
        return self._read((module,)) if self._read_ahead is None else self._read_ahead

    def _take_names(self, contents: RawCounters, patterns: Patterns, mode: str) -> None:
        if not patterns:
            patterns, mode = self._filters
        listed = int(contents.facts[0]["names"])
        names = dict(zip(contents.files.ids[:listed].tolist(), _names_as_stored(contents.files)))
        self.log["name_records"] = names
        if patterns:
            if mode not in ("exclude", "include"):
                raise RuntimeError(f"filter_mode must be 'exclude' or 'include', not {mode!r}")
            compiled = list(map(re.compile, patterns))
            names = {
                key: name
                for key, name in names.items()
                if any(each.search(name) for each in compiled) == (mode == "include")
            }
        self.data["name_records"] = self.name_records = names
        self.name_records_read = True

    def read_name_records(
        self, filter_patterns: Patterns = None, filter_mode: str = "exclude"
    ) -> None:
        """Fill ``name_records``. Records that are read later are kept only if they are in it."""
        self._take_names(self._read(TRACERS), filter_patterns, filter_mode)

    def _is_named(self, ids: Array) -> Array:
        return np.fromiter(map(self.name_records.__contains__, ids.tolist()), bool, len(ids))

    def _named(self, contents: RawCounters, module: str) -> Records | Requests | None:
        """The module's records or requests, of the files that are in ``name_records``."""
        rows = _rows_of(contents, module)
        if isinstance(rows, Requests):
            keep = self._is_named(rows.table.labels["file"].ids)[rows["file"]]
            return rows if keep.all() else rows.take(keep)
        if rows is None or module in ("APMPI", "APXC"):
            return rows
        keep = self._is_named(contents.files.ids)[rows.file]
        if module == "POSIX":  # version 1 has the files of fopen here, which PyDarshan drops
            keep &= rows["POSIX_FOPENS"] <= 0
        return rows.where(keep)

    def _load(
        self, module: str, dtype: str | None, patterns: Patterns, mode: str, refresh: bool
    ) -> None:
        dtype = dtype or self.dtype
        check_choice("dtype", dtype, ("numpy", "dict", "pandas"))
        contents = self._contents_for(module)
        if refresh or not self.name_records_read:
            self._take_names(contents, patterns, mode)
        rows = self._named(contents, module)
        content: Any = [] if rows is None else pending(rows, dtype)
        self.records[module] = records = DarshanRecordCollection(module, content, self)
        self.modules[module]["num_records"] = len(records)
        self.counters.setdefault(module, _names_of(module))
        if dtype == "pandas" and isinstance(rows, Records) and _names_of(module):
            self.records[module] = [{"rank": -1, "id": -1} | _frames_of(rows)]

    def _has(self, module: str, warnings: bool) -> bool:
        if warnings and module not in self.modules:
            _logger.warning("the log has no data of %s", module)
        return module in self.modules

    def read_all(
        self,
        dtype: str | None = None,
        filter_patterns: Patterns = None,
        filter_mode: str = "exclude",
    ) -> None:
        """Read the records of every module."""
        self._read_ahead = self._read(SLOTS[1:])
        try:
            self.read_all_generic_records(True, True, dtype, filter_patterns, filter_mode)
            for module in _SPECIAL:
                if module in self.modules and module != "HEATMAP":
                    self._load(module, dtype, filter_patterns, filter_mode, refresh=False)
            if "HEATMAP" in self.modules:
                self.read_all_heatmap_records()
        finally:
            self._read_ahead = None

    def read_all_generic_records(
        self,
        counters: bool = True,
        fcounters: bool = True,
        dtype: str | None = None,
        filter_patterns: Patterns = None,
        filter_mode: str = "exclude",
    ) -> None:
        """Read every module that :meth:`mod_read_all_records` takes."""
        for module in filter(spelled, self.modules):
            self.mod_read_all_records(module, dtype, False, filter_patterns, filter_mode)

    def read_all_dxt_records(
        self,
        reads: bool = True,
        writes: bool = True,
        dtype: str | None = None,
        filter_patterns: Patterns = None,
        filter_mode: str = "exclude",
    ) -> None:
        """Read both DXT modules. As in PyDarshan, `reads` and `writes` change nothing."""
        for module in TRACERS:
            if module in self.modules:
                self._load(module, dtype, filter_patterns, filter_mode, refresh=False)

    def read_all_heatmap_records(self) -> None:
        """Fill ``heatmaps``."""
        if "HEATMAP" not in self.modules:
            raise ModuleNotInDarshanLog("HEATMAP")
        contents = self._contents_for("HEATMAP")
        records = contents.modules.get("HEATMAP")
        if records is None:
            return
        for code in dict.fromkeys(records.file.tolist()):
            name = contents.files.names[code]
            layer = name.partition("heatmap:")[2] or int(contents.files.ids[code])
            self.heatmaps[layer] = Heatmap(layer, records.take(records.file == code))

    def mod_read_all_records(
        self,
        mod: str,
        dtype: str | None = None,
        warnings: bool = True,
        filter_patterns: Patterns = None,
        filter_mode: str = "exclude",
        refresh_names: bool = False,
    ) -> None:
        """Read one module, other than DXT, LUSTRE, APMPI, APXC and HEATMAP, into ``records``."""
        module = in_prose(spelled(mod) or "")
        if module in _SPECIAL:
            if warnings:
                _logger.warning("%s has a method of its own, and was not read", module)
        elif module not in self.modules:
            raise ValueError(f"mod {mod} is not available in this DarshanReport object.")
        else:
            self._load(module, dtype, filter_patterns, filter_mode, refresh_names)

    def mod_read_all_dxt_records(
        self,
        mod: str,
        dtype: str | None = None,
        warnings: bool = True,
        reads: bool = True,
        writes: bool = True,
        filter_patterns: Patterns = None,
        filter_mode: str = "exclude",
        refresh_names: bool = False,
    ) -> None:
        """Read "DXT_POSIX" or "DXT_MPIIO" into ``records``, if the log has it."""
        if self._has(mod, warnings) and mod in TRACERS:
            self._load(mod, dtype, filter_patterns, filter_mode, refresh_names)

    def mod_read_all_lustre_records(
        self,
        dtype: str | None = None,
        warnings: bool = True,
        filter_patterns: Patterns = None,
        filter_mode: str = "exclude",
        refresh_names: bool = False,
    ) -> None:
        if self._has("LUSTRE", warnings):
            self._load("LUSTRE", dtype, filter_patterns, filter_mode, refresh_names)

    def mod_read_all_apmpi_records(
        self,
        mod: str = "APMPI",
        dtype: str | None = None,
        warnings: bool = True,
        refresh_names: bool = False,
    ) -> None:
        if self._has(mod, warnings):
            self._load(mod, dtype, None, "exclude", refresh_names)

    def mod_read_all_apxc_records(
        self,
        mod: str = "APXC",
        dtype: str | None = None,
        warnings: bool = True,
        refresh_names: bool = False,
    ) -> None:
        self.mod_read_all_apmpi_records(mod, dtype, warnings, refresh_names)

    def mod_records(self, mod: str, dtype: str = "numpy", warnings: bool = True) -> Iterator[Any]:
        """The records of a module one by one, without keeping them."""
        check_choice("dtype", dtype, ("numpy", "dict", "pandas"))
        if mod not in self.modules or (rows := _rows_of(self._contents_for(mod), mod)) is None:
            return
        self.counters[mod] = _names_of(mod)
        for row, record in enumerate(pending(rows, dtype).dicts()):
            if dtype == "pandas" and isinstance(rows, Records) and self.counters[mod]:
                record.update(_frames_of(rows.take(np.array([row]))))
            yield record

    def info(self, metadata: bool = False) -> None:
        """Print the job, and how much has been read."""
        job = self.metadata["job"]
        facts = {
            "Filename": self.filename,
            "Executable": self.metadata["exe"],
            "Times": f"{self.start_time} to {self.end_time}",
            "Run time": f"{job['run_time']:.4f} (s)",
            "Processes": job["nprocs"],
            "JobID": job["jobid"],
            "UID": job["uid"],
            "Modules in Log": list(self.modules),
            "Loaded Records": {module: len(each) for module, each in self.records.items()},
            "Name Records": len(self.name_records),
            "Darshan/Hints": job["metadata"],
            "DarshanReport": f"id({id(self)}) (tmp)",
        }
        lines = [f"{name + ':':<16}{value}" for name, value in facts.items()]
        if metadata:
            lines += [f"metadata['job']['{key}'] = {value}" for key, value in job.items()]
            lines.append(f"metadata['exe'] = {self.metadata['exe']}")
        print("\n".join(map(printable, lines)))

    def create_dxttimeline(self, group_by: str = "rank", mode: str = "append") -> dict[str, Any]:
        """As :func:`create_dxttimeline`, for this report's log."""
        return create_dxttimeline(self, group_by, mode)

    def to_dict(self) -> dict[str, Any]:
        """A copy of ``data``, with the records as lists."""
        records = {
            module: each.to_list()
            if isinstance(each, DarshanRecordCollection) and module not in _SPECIAL
            else "Not implemented."
            for module, each in self.records.items()
        }
        return copy.deepcopy(self.data | {"records": None}) | {"records": records}

    def to_json(self) -> str:
        return as_json(self.to_dict())
