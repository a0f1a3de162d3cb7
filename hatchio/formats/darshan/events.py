"""Requests as the events that other viewers take."""

from __future__ import annotations

import numpy as np

from ...export.events import Events
from .modules import OPS, TRACED
from .requests import Requests


def events_of(requests: Requests) -> Events:
    processes = requests.processes
    numbers = processes.rank if processes.keys == ["rank"] else np.arange(len(processes))
    return Events(
        process=numbers[processes.of_row],
        titles=dict(zip(numbers.tolist(), processes.names)),
        thread=requests.columns.get("thread", np.zeros(len(requests), np.int8)),
        name=requests["module"] * len(OPS) + requests["op"],
        names=np.array([f"{module} {op}" for module in TRACED for op in OPS], object),
        start=requests["start"],
        end=requests["end"],
        details={
            "file": (requests["file"], requests.categories["file"]),
            "offset": (requests["offset"], None),
            "length": (requests["length"], None),
        },
        outermost=-requests["module"],
    )
