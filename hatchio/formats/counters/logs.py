"""What is known of each log of a read, apart from its records, and the way back to its bytes."""

from __future__ import annotations

import io
import os
from dataclasses import dataclass

import numpy as np

from ...base.arrays import Array
from ...base.caching import cached
from ...base.errors import FormatError
from ...base.storing import State
from ...inputs.listing import Entry, Listing
from ...inputs.opening import Options
from ...table.labels import Labels
from ...table.packed import Packed, unpack
from ..darshan.job import SLOTS, Job, job_of_facts
from ..darshan.schema import TRACED
from ..dxt.model import Requests
from ..dxt.reader import read_listing
from .selection import Selection

_TRACED_BITS = np.uint64(sum(1 << SLOTS.index(name) for name in TRACED))


@dataclass(eq=False, kw_only=True)
class Logs:
    """A row of `facts` for each log, and one of `sections` for each module that has data in one.

    _core.pyi lists the fields of both. `names` are what messages call the logs, and `sources` what
    tables do. `contents` has the bytes of each log that cannot be opened again by its name, which
    counts from `folder`.
    """

    facts: Array
    sections: Array
    texts: Packed
    names: list[str]
    sources: list[str]
    paths: list[str | None]
    folder: str
    contents: dict[int, bytes]
    many: bool
    selection: Selection
    errors: str = "raise"
    threads: int | None = None

    def __len__(self) -> int:
        return len(self.facts)

    @cached
    def raw_texts(self) -> list[bytes]:
        return unpack(self.texts)

    def job(self, log: int) -> Job:
        return job_of_facts(self.facts[log], self.raw_texts)

    @cached
    def jobs(self) -> list[Job]:
        return [self.job(log) for log in range(len(self))]

    @cached
    def source_labels(self) -> Labels:
        return Labels.fixed(self.sources)

    @cached
    def start(self) -> Array:
        """Each job's start, in Unix seconds."""
        return self.facts["start"] + self.facts["start_ns"] / 1e9

    @cached
    def run_time(self) -> Array:
        """Each job's seconds; NaN if it never finished. Whole seconds count both their ends."""
        facts = self.facts
        seconds = facts["end"].astype(float) - facts["start"]
        seconds += (facts["end_ns"].astype(float) - facts["start_ns"]) / 1e9
        seconds += facts["version"] < b"3.41"
        return np.where(facts["end"] != 0, seconds, np.nan)

    @property
    def ranks(self) -> Array:
        """How many processes each job had."""
        return self.facts["nprocs"]

    def is_partial(self, module: str) -> Array:
        """For each log, whether the module ran out of memory."""
        return (self.facts["partial"] & np.uint64(1 << SLOTS.index(module))) != 0

    @cached
    def is_traced(self) -> Array:
        """For each log, whether it has DXT data."""
        return (self.facts["modules"] & _TRACED_BITS) != 0

    def _unchanged_path(self, log: int) -> str:
        path = os.path.join(self.folder, self.paths[log] or "")
        try:
            status = os.stat(path)
        except OSError as error:
            cause = f"{error.strerror}. The trace is read when first asked for, and needs the log"
            raise OSError(error.errno, cause, self.names[log]) from None
        facts = self.facts[log]
        if (status.st_size, status.st_mtime_ns) != (facts["size"], facts["modified"]):
            cause = "the log has changed since its counters were read: read it again for its trace"
            raise FormatError(cause, self.names[log], offset=0)
        return path

    def _entry(self, log: int) -> Entry:
        if log not in self.contents:
            return Entry(self._unchanged_path(log), "log", label=self.sources[log])
        file = io.BytesIO(self.contents[log])
        file.name = self.names[log]
        return Entry(file, "log", label=self.sources[log])

    @cached
    def trace(self) -> Requests:
        """The requests that the read's own selection keeps."""
        listing = Listing([self._entry(log) for log in range(len(self))], many=self.many)
        options = Options(self.errors, self.threads)
        requests = read_listing(listing, self.selection.for_trace(), options, False)
        for log in range(len(self)):
            if log not in self.contents:
                self._unchanged_path(log)
        return requests

    def _contents_to_store(self) -> dict[int, bytes]:
        """A pickle may be opened where the files are not, so it holds them."""
        contents = dict(self.contents)
        for log in range(len(self)):
            if log in contents:
                continue
            try:
                with open(self._unchanged_path(log), "rb") as file:
                    contents[log] = file.read()
            except (OSError, FormatError):
                continue  # asking for the trace names the cause, here as there
        return contents

    def state(self) -> State:
        return {
            "facts": self.facts,
            "sections": self.sections,
            "texts": self.texts,
            "names": self.names,
            "sources": self.sources,
            "paths": self.paths,
            "folder": self.folder,
            "contents": self._contents_to_store(),
            "many": self.many,
            "selection": self.selection.state(),
            "errors": self.errors,
        }

    @classmethod
    def from_state(cls, state: State) -> Logs:
        fields: State = state | {"selection": Selection(**state["selection"])}
        return cls(**fields)
