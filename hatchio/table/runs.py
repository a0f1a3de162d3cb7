"""Choosing among the labelled runs and the ranks of a model."""

from __future__ import annotations

import numpy as np

from ..base.arrays import Array
from .model import Model

_MOST_NAMED = 20


def code_of_run(model: Model, label: str) -> int:
    """The code of a run's label in the ``source`` column."""
    if not model.is_labelled:
        raise ValueError("the runs have no labels: read a mapping such as {'before': path, ...}")
    labels = model.table.labels["source"].names
    if label not in labels:
        known = ", ".join(map(repr, labels[:_MOST_NAMED]))
        raise ValueError(f"no run is labelled {label!r}; there are {known}")
    return labels.index(label)


def of_ranks(rank: Array | None, wanted: Array, *, among: Array) -> Array:
    """A mask over a column of ranks. Each that is wanted must be `among` some of its rows."""
    if rank is None:
        raise ValueError("the profile has no ranks: read a file for each rank")
    if len(absent := np.setdiff1d(wanted, rank[among])):
        raise ValueError(f"there is no rank {absent[0]}")
    return np.isin(rank, wanted)
