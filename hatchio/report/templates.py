"""Filling a template, in which text from a file stays text."""

from __future__ import annotations

from typing import Any

from .. import __version__
from ..base.errors import require
from ..base.text import printable, seconds, size


def _shown(value: Any) -> Any:
    """Control characters become visible. What a macro made is markup, and stays."""
    return value if hasattr(value, "__html__") else printable(value)


def render(template: str, **values: Any) -> str:
    """`template` is the name of a file in this package."""
    jinja2 = require("jinja2", "report")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"seconds": seconds, "size": size}
    return environment.get_template(template).render(version=__version__, **values)
