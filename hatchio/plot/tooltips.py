"""Tooltips in a saved SVG: invisible rectangles with a title, which need no script."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.backends.backend_mixed import MixedModeRenderer

from ..base.arrays import Array
from ..base.text import shorten

_LONGEST = 240
_NARROWEST = 2.0  # points, so that the mouse can rest on a thin box


def is_svg(renderer: Any) -> bool:
    """Whether it is writing SVG elements, which it is not while an artist is rasterized."""
    return isinstance(renderer, MixedModeRenderer) and hasattr(renderer, "writer")


def write(renderer: Any, low: Array, high: Array, texts: Iterable[str]) -> None:
    """Give a text to each rectangle between two corners on the display. Later ones lie on top."""
    extent = np.maximum(high - low, (_NARROWEST, 0.5))
    left, bottom = ((low + high - extent) / 2).T
    top = renderer.height - bottom - extent[:, 1]
    places = np.column_stack([left, top, extent]).round(2).tolist()
    writer = renderer.writer
    writer.start("g", attrib={"class": "tooltips", "fill": "none", "pointer-events": "all"})
    for (x, y, width, height), text in zip(places, texts):
        writer.start("rect", x=str(x), y=str(y), width=str(width), height=str(height))
        writer.element("title", shorten(text, _LONGEST))
        writer.end("rect")
    writer.end("g")
