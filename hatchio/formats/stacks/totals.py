"""The sums of samples by function, line, file, thread or rank."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from ...base.arrays import add_up, group
from ...base.errors import check_choice
from ...table.frames import frame
from ...table.selection import listed
from .model import Stacks

if TYPE_CHECKING:
    import pandas as pd

KEYS = ("function", "line", "file", "thread", "rank")


def totals(stacks: Stacks, by: str | Iterable[str]) -> pd.DataFrame:
    keys = list(dict.fromkeys(listed(by)))
    for key in keys or [""]:
        check_choice("by", key, (*KEYS, "source") if "source" in stacks.columns else KEYS)
    if stacks.is_labelled and "source" not in keys:
        keys.insert(0, "source")
    # Lines of the same number in two files have nothing in common.
    apart = [*keys, "file"] if "line" in keys and "file" not in keys else keys
    member, firsts = group(*(stacks[key] for key in apart))
    columns = stacks.table.values(apart, firsts)
    if not stacks.is_folded:
        columns["samples"] = add_up(member, None, len(firsts))
    columns |= {name: add_up(member, stacks[name], len(firsts)) for name in stacks.figures}
    if "line" in keys and not stacks.is_folded:
        context = stacks.sites.columns["context"][stacks.site[firsts]]
        columns |= stacks.frames.values(["text"], stacks.contexts.columns["frame"][context])
    order = np.argsort(-columns[stacks.figures[0]], kind="stable")
    return frame({name: values[order] for name, values in columns.items()}).set_index(keys)
