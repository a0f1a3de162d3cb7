"""One self-contained HTML page, in which text from a file stays text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from .. import __version__
from ..base.errors import require
from ..base.text import escape_surrogates, printable
from ..comparison.judging import Inputs, comparison_of
from ..comparison.wording import verdict_line
from ..formats.darshan.findings.result import Findings
from ..formats.darshan.result import IOResult
from ..formats.run.result import Run
from .changes import changes
from .explorer.data import ExplorerData, Span, data_of
from .explorer.embedding import Embedding, embedding_of
from .log import log_sections
from .parts import part_sections
from .run import run_sections
from .sections import Section, sort_value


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


def render(before: Inputs, after: Inputs, window: Span | None = None) -> str:
    """The page on one result, or on what changed and then on the first result of each side.

    `window` is the span of time that was asked for.
    """
    name = escape_surrogates(before[0][0])
    kind, sections, data = _content(name, before[0][1])
    if not after:
        return page_of(f"{kind}: {name}", _led(kind, sections), embedding_of(data, window))
    new_name = escape_surrogates(after[0][0])
    _, new_sections, new_data = _content(new_name, after[0][1])
    comparison, data = comparison_of(before, after), new_data.compared_with(data)
    sections = [
        Section(verdict_line(comparison), 1),
        changes(comparison),
        *_led("Before", sections, is_linked=False),
        *_led("After", new_sections, is_linked=data.span is not None),
    ]
    return page_of(f"{kind}: {name} and {new_name}", sections, embedding_of(data, window))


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
