"""One self-contained HTML page, in which text from a file stays text."""

from __future__ import annotations

from collections.abc import Sequence

from .. import __version__
from ..base.errors import require
from ..base.text import escape_surrogates, printable
from ..comparison.judging import Inputs, comparison_of
from ..formats.run.result import Run
from .changes import changes
from .log import log_sections
from .run import run_sections
from .sections import Section


def render(before: Inputs, after: Inputs) -> str:
    """The page on one result, or on what changed and then on the first result of each side."""
    shown = [*before[:1], *after[:1]]
    names, results = [escape_surrogates(name) for name, _ in shown], [each for _, each in shown]
    kind = "Run" if isinstance(results[0], Run) else "I/O report"
    parts = [
        run_sections(result) if isinstance(result, Run) else log_sections(name, result)
        for name, result in zip(names, results)
    ]
    for part, lead in zip(parts, [kind] if len(parts) == 1 else ["Before", "After"]):
        part[0].title = f"{lead}: {part[0].title}"
    sections = [changes(comparison_of(before, after)), *parts[0], *parts[1]] if after else parts[0]
    return page_of(f"{kind}: {' and '.join(names)}", sections)


def page_of(title: str, sections: Sequence[Section]) -> str:
    jinja2 = require("jinja2", "report")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        finalize=printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        title=title, sections=sections, version=__version__
    )
