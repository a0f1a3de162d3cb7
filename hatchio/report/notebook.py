"""The page in a notebook."""

from __future__ import annotations

import html
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..graph.frame import GraphFrame, model_of
from ..table.selection import Selection
from .page import render


@dataclass(frozen=True, repr=False)
class Explorer:
    """A page that a notebook shows in a frame of its own. `page` is its HTML."""

    page: str

    def __repr__(self) -> str:
        return "<Explorer: a trusted notebook shows it. Its .page is HTML for a browser>"

    def _repr_html_(self) -> str:
        return (
            f'<iframe sandbox="allow-scripts" title="hatchio" srcdoc="{html.escape(self.page)}" '
            'style="width: 100%; height: 900px; border: 0; resize: vertical"></iframe>'
        )


def explore(result: Any, filters: Mapping[str, Any]) -> Explorer:
    def select(whole: Any) -> Any:
        is_frame = isinstance(whole, GraphFrame)
        return GraphFrame(model_of(whole, **filters)) if is_frame else whole.select(**filters)

    return Explorer(render([("", result)], [], Selection.of(filters), select))
