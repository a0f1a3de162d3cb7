"""The explorer's data, style and scripts, as they stand in a page."""

from __future__ import annotations

import json
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from ...base.errors import require
from ...base.text import printable
from .data import ExplorerData, Span

_STATIC = Path(__file__).with_name("static")
_SCRIPTS = ("common", "stacks", "flame", "functions", "lanes", "timeline", "files", "main")


class Embedding(NamedTuple):
    """Texts that go into the page as they are."""

    data: str
    style: str
    scripts: list[str]


def _printable(value: Any) -> Any:
    """The data, with the control characters in all its texts spelled out."""
    if isinstance(value, dict):
        return {key: _printable(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_printable, value))
    return printable(value) if isinstance(value, str) else value


def _bokeh() -> list[str]:
    """The scripts of the installed package, whose import would take longer than the page."""
    spec = find_spec("bokeh") or require("bokeh", "report").__spec__
    folder = Path(str(spec.origin)).parent / "server/static/js"
    return [(folder / f"{name}.min.js").read_text("utf-8") for name in ("bokeh", "bokeh-api")]


def embedding_of(data: ExplorerData, window: Span | None) -> Embedding:
    text = json.dumps(_printable(data.as_json(window)), separators=(",", ":"))
    own = "\n".join((_STATIC / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    return Embedding(
        text.replace("<", "\\u003c"),  # so that no name ends the element or begins a comment
        (_STATIC / "explorer.css").read_text("utf-8"),
        [*_bokeh(), f'(() => {{\n"use strict";\n{own}}})();'],
    )
