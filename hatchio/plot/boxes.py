"""The artist behind every timeline: exact polygons when few are in view, pixels when many."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import allow_rasterization
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array

from .. import _core
from ..base.arrays import Array, corners, cpus
from .style import unheard

MOST_POLYGONS = 20_000
_LARGEST_SIDE = 1 << 16
Axis = tuple[float, float, int]  # pixel = scale * value + shift, on so many pixels


def _at_least_a_pixel(low: Array, high: Array, axis: Axis) -> tuple[Array, Array]:
    """The raster's rule: a span that covers no pixel's centre takes the pixel of its middle."""
    scale, shift, size = axis
    a, b = (np.clip(values * scale + shift, 0, size) for values in (low, high))
    thin = np.floor(a + 0.5) == np.floor(b + 0.5)
    pixel = np.minimum(np.floor((a + b) / 2), size - 1)
    return np.where(thin, (pixel - shift) / scale, low), np.where(
        thin, (pixel + 1 - shift) / scale, high
    )


class Boxes(PolyCollection):
    """Boxes from `x0` to `x1`, of a few kinds, each with a colour. Later kinds cover earlier ones.

    `y` is either the pair of bottoms and tops, or integer lanes. Then `bands` holds each kind's
    bottom and top relative to its lane, and lane n lies at ``n * pitch + base``. `outline` is
    the width in points of a line around each box.
    """

    def __init__(
        self,
        x0: Array,
        x1: Array,
        y: Array | tuple[Array, Array],
        kind: Array,
        colors: Sequence[Any],
        *,
        bands: Sequence[tuple[float, float]] | None = None,
        pitch: float = 1.0,
        base: float = 0.0,
        outline: float = 0.0,
    ) -> None:
        super().__init__(
            [],
            linewidths=outline,
            edgecolors="face" if outline else "none",
            antialiaseds=False,
            snap=True,
        )
        self._outline = outline
        self._x = np.ascontiguousarray(x0, float), np.ascontiguousarray(x1, float)
        self._lane = None if isinstance(y, tuple) else np.ascontiguousarray(y, np.int32)
        self._y = (
            tuple(np.ascontiguousarray(each, float) for each in y)
            if isinstance(y, tuple)
            else (None, None)
        )
        self._kind = np.ascontiguousarray(
            kind.view(np.uint8) if kind.itemsize == 1 else kind, np.uint8
        )
        self._colors: Any = to_rgba_array(list(colors))
        self._bands = np.array(bands or [(-0.4, 0.4)] * len(colors), float)
        self._pitch, self._base = pitch, base
        self._blocks = _core.index_boxes(*self._x)
        self._arrays = *self._x, self._lane, *self._y, self._kind, self._bands, self._blocks
        self.set_in_layout(False)
        self._show(np.arange(len(kind) if len(kind) <= MOST_POLYGONS else 0))

    def _extents(self, rows: Any) -> tuple[Array, Array, Array, Array]:
        if self._lane is None:
            y0, y1 = (each[rows] for each in self._y if each is not None)
        else:
            y0, y1 = (
                (self._lane[rows, None] + self._bands[self._kind[rows]]) * self._pitch + self._base
            ).T
        return self._x[0][rows], self._x[1][rows], y0, y1

    def _show(self, rows: Array) -> None:
        rows = rows[np.argsort(self._kind[rows], kind="stable")]
        self._shown = rows
        self.set_verts(corners(*self._extents(rows)))
        self.set_facecolor(self._colors[self._kind[rows]])

    def limits(self) -> Array:
        """The corners of the data, as two points, or none."""
        if len(self._kind) == 0:
            return np.empty((0, 2))
        if self._lane is None:
            heights = [f(each) for each in self._y if each is not None for f in (np.min, np.max)]
        else:
            lanes = self._lane.min() + self._bands.min(), self._lane.max() + self._bands.max()
            heights = [lane * self._pitch + self._base for lane in lanes]
        return np.array([[self._blocks.min(), min(heights)], [self._blocks.max(), max(heights)]])

    def add_to(self, ax: Axes) -> Boxes:
        ax.add_collection(self, autolim=False)
        ax.update_datalim(self.limits())
        ax.autoscale_view()
        return self

    def _view(
        self, left: float, bottom: float, width: int, height: int, zoom: float
    ) -> tuple[Any, Axis, Axis]:
        """The kernel's arguments for a window of the display, with `zoom` pixels to its unit."""
        transform = self.get_transform()
        (sx, _, tx), (_, sy, ty), _ = transform.get_affine().get_matrix()
        x = (sx * zoom, (tx - left) * zoom, width)
        y = (sy * zoom, (ty - bottom) * zoom, height)
        if transform.is_affine:
            if self._lane is not None:
                y = (y[0] * self._pitch, y[1] + y[0] * self._base, height)
            return self._arrays, x, y
        x0, x1, y0, y1 = self._scaled(slice(None))
        return (x0, x1, None, y0, y1, self._kind, self._bands, _core.index_boxes(x0, x1)), x, y

    def _scaled(self, rows: Any) -> tuple[Array, Array, Array, Array]:
        """Extents after the axes' scales, so that the rest of the way to pixels is linear."""
        x0, x1, y0, y1 = self._extents(rows)
        scale: Any = self.get_transform().transform_non_affine
        (x0, y0), (x1, y1) = (scale(np.column_stack(point)).T for point in ((x0, y0), (x1, y1)))
        return x0, x1, y0, y1

    def thumbnail(self, width: int, height: int) -> Array:
        """All the boxes as an image without Axes, top row first. The lanes must be plain."""
        (left, bottom), (right, top) = self.limits()
        sx, sy = width / ((right - left) or 1), -height / (top - bottom)
        return self._pixels((self._arrays, (sx, -left * sx, width), (sy, -top * sy, height)), 0.0)

    def _pixels(self, view: tuple[Any, Axis, Axis], outline: float) -> Array:
        colors = np.round(to_rgba_array(self._colors, self.get_alpha()) * 255).astype(np.uint8)
        pixels = _core.draw_boxes(*view, colors.view(np.uint32), outline, cpus())
        return pixels.view(np.uint8).reshape(view[2][2], view[1][2], 4)

    def near(self, x: float, y: float) -> int | None:
        """The topmost box at a point of the display, or else one within two pixels of it."""
        for reach in (0.01, 2.0):
            rows = _core.find_boxes(*self._view(x - reach, y - reach, 1, 1, 0.5 / reach), 100_000)
            if len(rows):
                return int(rows[self._kind[rows].argmax()])
        return None

    def on_display(self) -> tuple[Array, Array, Array, Array]:
        """The boxes now shown as polygons: their rows, corners in pixels, and lightness."""
        x0, x1, y0, y1 = self._extents(self._shown)
        a, b = (self.get_transform().transform(np.column_stack(p)) for p in ((x0, y0), (x1, y1)))
        lightness = self._colors[:, :3] @ (0.3, 0.59, 0.11)
        return self._shown, np.minimum(a, b), np.maximum(a, b), lightness[self._kind[self._shown]]

    def contains(self, mouseevent: Any) -> tuple[bool, dict[str, Any]]:
        row = self.near(mouseevent.x, mouseevent.y) if mouseevent.inaxes is self.axes else None
        return row is not None, {"ind": np.array([] if row is None else [row], int)}

    @allow_rasterization
    def draw(self, renderer: Any) -> None:
        if not self.get_visible() or self.axes is None:
            return
        box, zoom = self.axes.bbox, renderer.get_image_magnification()
        left, bottom = (math.floor(edge * zoom + 0.5) for edge in (box.x0, box.y0))
        width, height = (
            math.floor(box.x1 * zoom + 0.5) - left,
            math.floor(box.y1 * zoom + 0.5) - bottom,
        )
        if not 0 < min(width, height) <= max(width, height) <= _LARGEST_SIDE:
            return
        window = left / zoom, bottom / zoom, width, height, zoom
        view = self._view(*window)
        rows = _core.find_boxes(*view, MOST_POLYGONS + 1)
        with unheard(self):
            if len(rows) <= MOST_POLYGONS:
                self._draw_polygons(renderer, rows, window)
            else:
                self._show(rows[:0])
                self._draw_pixels(renderer, view, window)
        self.stale = False

    def _draw_polygons(self, renderer: Any, rows: Array, window: tuple[Any, ...]) -> None:
        left, bottom, width, height, zoom = window
        self._show(rows)
        exact, transform = self.get_paths(), self.get_transform()
        (sx, _, tx), (_, sy, ty), _ = transform.get_affine().get_matrix()
        x0, x1, y0, y1 = self._scaled(self._shown)
        x = _at_least_a_pixel(x0, x1, (sx * zoom, (tx - left) * zoom, width))
        y = _at_least_a_pixel(y0, y1, (sy * zoom, (ty - bottom) * zoom, height))
        self.set_verts(corners(*x, *y))
        self.set_transform(transform.get_affine())
        try:
            super().draw(renderer)
        finally:
            self.set_transform(transform)
            self._paths = exact

    def _draw_pixels(
        self, renderer: Any, view: tuple[Any, Axis, Axis], window: tuple[Any, ...]
    ) -> None:
        left, bottom, _, _, zoom = window
        pixels = self._pixels(view, renderer.points_to_pixels(self._outline) * zoom / 2)
        context = renderer.new_gc()
        context.set_clip_rectangle(self.axes.bbox if self.axes else None)
        renderer.draw_image(context, left, bottom, pixels)
        context.restore()


class Pointer:
    """An Axes' ``format_coord`` that names the box under the mouse."""

    def __init__(self, ax: Axes, boxes: Boxes, describe: Callable[[int], str]) -> None:
        self.boxes, self.describe, self.otherwise = boxes, describe, ax.format_coord
        ax.format_coord = self  # type: ignore[method-assign]

    def __call__(self, x: float, y: float) -> str:
        ax = self.boxes.axes
        row = None if ax is None else self.boxes.near(*ax.transData.transform((x, y)))
        return self.otherwise(x, y) if row is None else self.describe(row)
