"""What is drawn over boxes, anew for each zoom: names, seams, and a note on shading."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.collections import LineCollection
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.transforms import IdentityTransform

from ..base.arrays import Array
from ..base.text import printable
from .boxes import Boxes
from .style import GREY

_MOST = 300
_POINTS = 8
_WIDE = 10  # points


class Captions(Artist):
    """The name of each box that has room for it. Box i is called ``names[codes[i]]``."""

    zorder = 2.5

    def __init__(self, boxes: Boxes, names: Sequence[str], codes: Array) -> None:
        super().__init__()
        self._boxes, self._names, self._codes = boxes, names, codes
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        if not self.get_visible() or self.axes is None or not self._boxes.get_visible():
            return
        rows, low, high, lightness = self._boxes.on_display()
        letter, box = renderer.points_to_pixels(_POINTS), self.axes.bbox
        left, right = np.maximum(low[:, 0], box.x0), np.minimum(high[:, 0], box.x1)
        middle = (low[:, 1] + high[:, 1]) / 2
        room = ((right - left) / (0.6 * letter) - 0.5).astype(int)
        fits = (
            (room >= 4)
            & (high[:, 1] - low[:, 1] >= letter)
            & (middle > box.y0 + letter / 2)
            & (middle < box.y1 - letter / 2)
        )
        # A Text would measure each name first, which takes several times as long as drawing it.
        font, context = FontProperties(size=_POINTS), renderer.new_gc()
        baseline = middle - 0.3 * letter
        if renderer.flipy():
            baseline = renderer.get_canvas_width_height()[1] - baseline
        for i in np.flatnonzero(fits)[:_MOST].tolist():
            name = printable(self._names[self._codes[rows[i]]])
            name = name if len(name) <= room[i] else name[: room[i] - 1] + "…"
            context.set_foreground("black" if lightness[i] > 0.5 else "white")
            if name:
                renderer.draw_text(context, left[i] + letter / 4, baseline[i], name, font, 0)
        context.restore()


class Seams(Artist):
    """A hairline at the start of each wide box, so that two of one colour do not look like one."""

    zorder = 1.5

    def __init__(self, boxes: Boxes) -> None:
        super().__init__()
        self._boxes = boxes
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        if not self.get_visible() or self.axes is None or not self._boxes.get_visible():
            return
        _, low, high, _ = self._boxes.on_display()
        point = renderer.points_to_pixels(1)
        is_wide = (high - low >= (_WIDE * point, 2 * point)).all(axis=1)
        x = low[is_wide, 0] + point  # clear of a thin box just before
        ends: Any = np.column_stack([x, low[is_wide, 1], x, high[is_wide, 1]]).reshape(-1, 2, 2)
        lines = LineCollection(ends, colors=[self.axes.get_facecolor()], linewidths=0.7)
        lines.set(transform=IdentityTransform(), clip_box=self.axes.bbox, figure=self.axes.figure)
        lines.draw(renderer)


class ShadingNote(Text):
    """A line above the Axes that says what faint pixels mean, whenever `boxes` has drawn some."""

    def __init__(self, boxes: Boxes, text: str) -> None:
        super().__init__(text=text, fontsize="small", color=GREY, va="bottom", clip_on=False)
        self._boxes = boxes
        self._room: dict[tuple[float, ...], bool] = {}  # measuring text costs more than drawing it
        assert boxes.axes is not None
        self.set(transform=boxes.axes.transAxes, position=(0, 1.012), in_layout=False)

    def _has_room(self, ax: Any, renderer: Any) -> bool:
        key = (*ax.bbox.size, len(ax.get_title()))
        if key not in self._room:
            place = self.get_window_extent(renderer)
            others = filter(None, [ax.get_legend(), ax.title if ax.get_title() else None])
            is_taken = any(place.overlaps(each.get_window_extent(renderer)) for each in others)
            self._room = {key: not is_taken}
        return self._room[key] and not ax.get_title("left")

    def draw(self, renderer: Any) -> None:
        ax: Any = self.axes
        is_needed = self._boxes.was_shaded and self._boxes.get_visible() and ax.axison
        if is_needed and self._has_room(ax, renderer):
            super().draw(renderer)
