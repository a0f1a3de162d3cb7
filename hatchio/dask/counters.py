"""Darshan's counters as a Dask DataFrame."""

from __future__ import annotations

import functools
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from ..base.errors import FormatError, require, warn
from ..formats.darshan import frames
from ..formats.darshan.reader import read_listing
from ..formats.counters.selection import Selection
from ..formats.darshan.schema import TRACED
from ..formats.darshan.modules import module_name
from ..formats.darshan.modules import Files
from ..table.selection import Names
from ..inputs.listing import Entry, Listing, Source
from ..inputs.many import skipped
from ..inputs.opening import Options
from ..table.selection import Ranks, either
from . import tasks

if TYPE_CHECKING:
    import pandas as pd


class _Plan(NamedTuple):
    selection: Selection
    options: Options
    module: str | None  # whose counters are the columns; None for the common ones
    template: pd.DataFrame


def _partition(batch: list[Entry], *, plan: _Plan) -> pd.DataFrame:
    try:
        counters = read_listing(Listing(batch, many=True), plan.selection, plan.options, False)
    except (FormatError, OSError) as failure:
        if plan.options.errors == "raise":
            raise
        tasks.tell_client([skipped(failure)])
        for entry in batch[1:]:  # none could be read, and each is to be named
            _partition([entry], plan=plan)
        return plan.template
    tasks.tell_client(counters.notes)
    if plan.module is None:
        return frames.common_frame(counters)
    if plan.module not in counters.records:
        return plan.template
    return frames.CounterFrames(counters)[plan.module][list(plan.template.columns)]


def read_darshan(
    paths: Source,
    *,
    counters: str | None = None,
    modules: Names = None,
    files: Files = None,
    ranks: Ranks = None,
    rank: Ranks = None,
    errors: str = "raise",
    partition_size: int = 128 << 20,
) -> Any:
    """A Dask DataFrame with the rows of ``hatchio.read_darshan(paths, ...).to_pandas()``.

    With `counters`, such as "POSIX", it has those of ``.counters["POSIX"]`` instead, in the columns
    of that module's newest version. There is always a ``source`` column. No log is read now, and a
    partition is a batch of them.
    """
    clear_known = require("dask.dataframe.utils", "dask").clear_known_categories
    selection = Selection.of_options(modules, files, either(rank, ranks))
    module = None
    if counters is not None:
        if modules is not None:
            raise TypeError("give counters or modules, not both")
        module = module_name(counters)
        if module in TRACED:
            raise ValueError(f"{module} has no counters: read_dxt reads its requests")
        selection = replace(selection, modules=(module,))
    plan = _Plan(selection, Options(errors, threads=1), module, frames.template(module))
    listing = tasks.listed(paths, ("log",))
    warn(listing.notes)
    return tasks.frame_of(
        functools.partial(_partition, plan=plan),
        tasks.batches(listing.entries, partition_size),
        clear_known(plan.template),
    )
