"""The sections on samples, a profile, memory or regions that were read by themselves."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..base.text import seconds, size
from ..formats.mprofile.result import MemoryProfile
from ..formats.pstats.result import CallProfile
from ..formats.regions.result import RegionTrace
from ..formats.stacks.result import StackProfile
from ..formats.stacks.summary import Account
from ..graph.frame import GraphFrame
from ..table.result import model_of
from .explorer.data import ExplorerData
from .run import functions, sampled_functions
from .sections import Section, table_of


def _verdict(result: Any, data: ExplorerData) -> str:
    if data.code is not None:
        return data.code.verdict()
    if isinstance(result, MemoryProfile) and len(result):
        return f"The highest peak is {size(np.fmax.reduce(result.columns['mem']) * 2**20)}."
    if isinstance(result, RegionTrace) and len(result):
        own = model_of(result).own_time_of_names()
        name = result.categories["name"][own.argmax()]
        return f"The heaviest region is {name}, with {seconds(own.max())} of its own."
    return "There are no stacks to show."


def part_sections(name: str, result: Any, data: ExplorerData) -> list[Section]:
    """The verdict, and what the result says about itself."""
    head = Section(name, 1, paragraphs=[_verdict(result, data)])
    if isinstance(result, GraphFrame):
        return [head]
    head.warnings, summary = result.warnings, result._summary()
    about = Section(summary.title, facts=summary.facts)
    if isinstance(result, CallProfile):
        return [head, about, functions(result)]
    if isinstance(result, StackProfile) and data.code and not model_of(result).is_folded:
        return [head, about, sampled_functions(Account(model_of(result)))]
    about.tables = [table_of(summary.table)]
    return [head, about]
