"""Requests as the events that other viewers take."""

from __future__ import annotations

import numpy as np

from ...export.events import Events
from .filters import MODULES, OPS
from .model import Requests


def events_of(requests: Requests) -> Events:
    levels = requests.levels
    ranks = levels["rank"].tolist()
    process, titles = requests["rank"], {rank: f"rank {rank}" for rank in ranks}
    if "source" in levels:
        process = requests.process
        titles = {
            i: f"{source}, rank {rank}"
            for i, (source, rank) in enumerate(zip(levels["source"], ranks))
        }
    return Events(
        process=process,
        titles=titles,
        thread=requests.columns.get("thread", np.zeros(len(requests), np.int8)),
        name=requests["module"] * len(OPS) + requests["op"],
        names=np.array([f"{module} {op}" for module in MODULES for op in OPS], object),
        start=requests["start"],
        end=requests["end"],
        details={
            "file": (requests["file"], requests.categories["file"]),
            "offset": (requests["offset"], None),
            "length": (requests["length"], None),
        },
        outermost=-requests["module"],
    )
