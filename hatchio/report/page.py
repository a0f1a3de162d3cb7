"""One self-contained HTML page, in which text from a file stays text."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence, Sized
from dataclasses import replace
from typing import Any

from .. import __version__
from ..base.errors import require
from ..base.text import escape_surrogates, printable
from ..comparison.judging import Inputs, comparison_of
from ..comparison.wording import facts_of, tables_of, verdict_line
from ..formats.darshan.findings.result import Findings
from ..formats.darshan.result import IOResult
from ..formats.run.result import Run
from ..table.result import model_of
from ..table.selection import Selection, listed
from .explorer.data import ExplorerData, data_of
from .explorer.embedding import Embedding, embedding_of
from .log import log_sections
from .parts import part_sections
from .run import run_sections
from .sections import TOP_ROWS, Section, sort_value, table_of


def _content(name: str, result: Any) -> tuple[str, list[Section], ExplorerData]:
    """The kind of a result, its sections, of which the first has the verdict, and its data."""
    found = result.findings() if isinstance(result, Run | IOResult) else Findings()
    data = data_of(result, found)
    if isinstance(result, Run):
        return "Run", run_sections(result, found), data
    if isinstance(result, IOResult):
        return "I/O report", log_sections(name, result, found), data
    return type(result).__name__, part_sections(name, result, data), data


def _led(lead: str, sections: list[Section], *, is_linked: bool = True) -> list[Section]:
    """With a word before the first title. Only findings that the explorer has are links."""
    head, *rest = sections if is_linked else [replace(each, finding=None) for each in sections]
    return [replace(head, title=f"{lead}: {head.title}" if head.title else lead), *rest]


def _filter_notes(selection: Selection, wholes: Inputs, parts: Inputs) -> list[str]:
    """What a page says first if it is on a part of its inputs."""
    given = {name: listed(each) for name, each in vars(selection).items() if each is not None}
    words = {name: ", ".join(map(str, each)) for name, each in given.items()}
    if (ranks := selection.ranks) and ranks[-1] - ranks[0] == len(ranks) - 1 > 1:
        words["ranks"] = f"{ranks[0]} to {ranks[-1]}"
    if selection.time:
        ends = zip(selection.time, ("the start", "the end"))
        words["time"] = " to ".join(end if math.isinf(t) else f"{t:.15g} s" for t, end in ends)
    notes = [f"This page has only a part of its input: {'; '.join(map(' '.join, words.items()))}."]
    for (_, whole), (_, part) in zip(wholes, parts):
        if isinstance(whole, IOResult):
            notes += map(str, model_of(whole).notes_on(selection))
        notes += ["Nothing passes the filters."] if isinstance(part, Sized) and not part else []
    return list(dict.fromkeys(notes)) if given else []


def render(before: Inputs, after: Inputs, selection: Selection, select: Callable) -> str:
    """The page on one result, or on what changed and then on the first result of each side.

    `select` gives the part of a result that the `selection` keeps.
    """
    parts = [(name, select(result)) for name, result in [*before, *after]]
    notes = _filter_notes(selection, [*before, *after], parts)
    before, after = parts[: len(before)], parts[len(before) :]
    name = escape_surrogates(before[0][0])
    kind, sections, data = _content(name, before[0][1])
    if after:
        new_name = escape_surrogates(after[0][0])
        _, new_sections, new_data = _content(new_name, after[0][1])
        comparison, data = comparison_of(before, after), new_data.compared_with(data)
        name = f"{name} and {new_name}"
        if len(parts) > 2:
            data.notes.insert(0, f"The explorer has only the first run of each side: {name}.")
        tables, note = list(map(table_of, tables_of(comparison, TOP_ROWS))), comparison.notes
        sections = [
            Section(verdict_line(comparison), 1),
            Section("What changed", facts=facts_of(comparison), tables=tables, note=" ".join(note)),
            *_led("Before", sections, is_linked=False),
            *_led("After", new_sections, is_linked=data.span is not None),
        ]
    else:
        sections = _led(kind, sections)
    sections[0].warnings = [*notes, *sections[0].warnings]
    return page_of(f"{kind}: {name}", sections, embedding_of(data, selection.time))


def page_of(title: str, sections: Sequence[Section], explorer: Embedding | None = None) -> str:
    """The explorer stands after the first section."""
    jinja2 = require("jinja2", "report")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        finalize=lambda value: value if hasattr(value, "__html__") else printable(value),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        title=title,
        sections=sections,
        explorer=explorer,
        sort_value=sort_value,
        version=__version__,
    )
