"""The processes of a run, and what they recorded."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from ...base.caching import cached
from ...table.model import Model
from ...table.result import model_of
from ...table.table import Table
from ..counters.result import DarshanLog
from ..dxt.model import Requests
from ..mprofile.model import Samples
from ..mprofile.result import MemoryProfile
from ..pstats.result import CallProfile
from ..regions.model import Regions
from ..regions.result import RegionTrace

NO_DARSHAN = "not recorded. Give hatchio run --darshan with the path of libdarshan.so"


@dataclass(eq=False, kw_only=True)
class Recorded(Model):
    """The table has a row for each process. A part is None if it was turned off, or is lost."""

    folder: str
    command: list[str]
    ranks: int  # 0 if the launcher did not say
    job: str
    recordings: list[str]  # those that were asked for
    profile: CallProfile | None
    memory: MemoryProfile | None
    regions: RegionTrace | None
    io: DarshanLog | None
    sampled: list[int] = field(default_factory=list)  # the row of each run of `memory`
    logged: dict[str, int] = field(default_factory=dict)  # the rank that named each log of `io`

    @property
    def region_calls(self) -> Regions | None:
        return None if self.regions is None else model_of(self.regions)

    @property
    def has_regions(self) -> bool:
        """Whether the program marked any."""
        return self.regions is not None and len(self.regions) > 0

    @property
    def samples(self) -> Samples | None:
        return None if self.memory is None else model_of(self.memory)

    @cached
    def requests(self) -> Requests | None:
        return None if self.io is None else self.with_ranks(model_of(self.io.trace))

    def with_ranks(self, requests: Requests) -> Requests:
        """With the run's own ranks: without MPI, each log calls its process rank 0."""
        if any(job.ranks != 1 for job in requests.jobs):
            return requests
        ranks = np.array([self.logged[name] for name in requests.sources], np.int32)
        table = Table(requests.table.columns | {"rank": ranks[requests.log]}, requests.table.labels)
        whole = None if requests.whole is None else self.with_ranks(requests.whole)
        return replace(requests, table=table, whole=whole)

    def why_absent(self, recording: str) -> str:
        if recording in self.recordings:
            return "lost: see the warnings"
        return NO_DARSHAN if recording == "io" else f"turned off by --no-{recording}"
