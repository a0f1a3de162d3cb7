"""Darshan's requests and counters as Dask DataFrames."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from ..base.errors import require
from ..formats.darshan import frames
from ..formats.darshan.job import Jobs
from ..formats.darshan.model import checked
from ..formats.darshan.modules import TRACERS, module_name
from ..formats.darshan.reader import COUNTED, read_log
from ..formats.darshan.request_reader import KINDS, read_headers, read_share
from ..formats.darshan.triage import SIZE
from ..inputs.listing import Listing, Source
from ..inputs.opening import Options
from ..table.selection import IOFilters, Selection, takes
from .partitions import Share, batches, lazy_frame, listed, of_run, pieces, tell_client


def _lazy_categories(template: Any, names: list[str] | None = None) -> Any:
    """The template, with the labels of these columns (by default all) left to the workers."""
    return require("dask.dataframe.utils", "dask").clear_known_categories(template, cols=names)


def _jobs_of(listing: Listing, options: Options) -> Jobs:
    return read_log(listing, Selection(modules=()), options, False).jobs


def _check_ranks(jobs: Jobs, wanted: Selection, *more: int) -> None:
    """Refuse a rank that no job has. A text without its header does not tell its ranks."""
    if jobs.ranks.all():
        wanted.check_ranks(np.array(more, int), up_to=int(jobs.ranks.max()))


@takes(IOFilters)
def read_dxt(
    paths: Source,
    *,
    errors: str = "raise",
    partition_size: int = SIZE,
    **filters: Unpack[IOFilters],
) -> Any:
    """A Dask DataFrame with the rows of ``hatchio.read_dxt(paths, ...).to_pandas()``.

    Only each file's header is read at once. A partition is a batch of logs, or `partition_size`
    bytes of a plain text.
    """
    wanted, options = checked(Selection.of(filters), has_counters=False), Options(errors, threads=1)
    listing = listed(paths, KINDS)
    headers = read_headers(listing, Options(errors))
    _check_ranks(headers.jobs, wanted)
    template, origin_ns = headers.table.to_pandas(), headers.jobs.origin_ns
    template = _lazy_categories(template, [k for k in ("file", "host", "source") if k in template])
    entries, wanted = of_run(listing, wanted.run), replace(wanted, run=None)

    def read(share: Share) -> Any:
        requests = read_share(
            share.entries, wanted, options, origin_ns=origin_ns, byte_range=share.byte_range
        )
        tell_client(requests.notes)
        frame = requests.table.to_pandas()
        return frame if "thread" in frame else frame.assign(thread=np.uint64(0))

    return lazy_frame(read, pieces(entries, partition_size), template, errors)


@takes(IOFilters)
def read_darshan(
    paths: Source,
    *,
    counters: str | None = None,
    errors: str = "raise",
    partition_size: int = SIZE,
    **filters: Unpack[IOFilters],
) -> Any:
    """A Dask DataFrame with the rows of ``hatchio.read_darshan(paths, ...).to_pandas()``.

    With `counters`, such as "POSIX", it has those of ``.counters["POSIX"]`` instead, in the columns
    of that module's newest version. There is always a ``source`` column. A partition is a batch of
    logs. None is read at once, except that `time` and `ranks` need their headers.
    """
    wanted, options = checked(Selection.of(filters), has_counters=True), Options(errors, threads=1)
    module = None if counters is None else module_name(counters)
    if module is not None:
        if wanted.modules is not None:
            raise TypeError("give counters or modules, not both")
        if module in TRACERS:
            raise ValueError(f"{module} has no counters: read_dxt reads its requests")
        wanted = replace(wanted, modules=(module,))
    listing, template = listed(paths, COUNTED), _lazy_categories(frames.template(module))
    origin_ns = None
    if wanted.time is not None or wanted.ranks is not None:
        jobs = _jobs_of(listing, options)
        _check_ranks(jobs, wanted, -1)
        origin_ns = jobs.origin_ns
    entries, wanted = of_run(listing, wanted.run), replace(wanted, run=None)

    def read(share: Share) -> Any:
        batch, selection = Listing(share.entries, many=True), wanted
        if origin_ns is not None and wanted.time is not None:  # a batch has a clock of its own
            late = (_jobs_of(batch, options).origin_ns - origin_ns) / 1e9
            selection = replace(wanted, time=(wanted.time[0] - late, wanted.time[1] - late))
        log = read_log(batch, selection, options, False)
        tell_client(log.notes)
        assert log.counters is not None
        if module is None:
            return frames.common_frame(log.counters)
        return frames.CounterFrames(log.counters).get(module, template)

    return lazy_frame(read, batches(entries, partition_size), template, errors)
