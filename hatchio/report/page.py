"""One self-contained HTML page, in which text from a file stays text."""

from __future__ import annotations

from collections.abc import Sequence

from .. import __version__
from ..base.errors import require
from ..base.text import escape_surrogates, printable
from ..formats.darshan.result import IOResult
from ..formats.run.result import Run
from .changes import changes
from .log import log_sections
from .run import run_sections
from .sections import Section


def render(names: Sequence[str], results: Sequence[IOResult | Run]) -> str:
    """The page on one result, or on an earlier and a later one of the same kind."""
    names = list(map(escape_surrogates, names))
    kind = "Run" if isinstance(results[0], Run) else "I/O report"
    parts = [
        run_sections(result) if isinstance(result, Run) else log_sections(name, result)
        for name, result in zip(names, results)
    ]
    for part, lead in zip(parts, [kind] if len(parts) == 1 else ["Before", "After"]):
        part[0].title = f"{lead}: {part[0].title}"
    sections = parts[0] if len(parts) == 1 else [changes(names, *parts), *parts[0], *parts[1]]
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
