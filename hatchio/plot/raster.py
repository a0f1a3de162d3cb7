"""Boxes as the engine's raster sees them: which are in view, and the pixels that they make."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from ..base.arrays import Array, cpus, group

# So many boxes thinner than a pixel, within so many pixels of one lane, are a crowd.
_CROWD, _CROWD_PIXELS = 5, 12
Extents = tuple[Array, Array, Array, Array]  # x0, x1, y0, y1


@dataclass(frozen=True)
class Window:
    """A part of the display in whole pixels, of which `zoom` go to the display's unit."""

    left: float
    bottom: float
    width: int
    height: int
    zoom: float

    @classmethod
    def inside(cls, bbox: Any, zoom: float) -> Window | None:
        """The pixels of a box on the display, or None if the raster cannot draw that many."""
        left, bottom, right, top = (math.floor(edge * zoom + 0.5) for edge in bbox.extents)
        width, height = right - left, top - bottom
        if min(width, height) <= 0 or max(width, height) > _core.RASTER_SIDE:
            return None
        return cls(left / zoom, bottom / zoom, width, height, zoom)

    def axes(self, transform: Any) -> tuple[_core.PixelAxis, _core.PixelAxis]:
        """The way to these pixels along x and y, by the affine part of a transform."""
        (x_scale, _, x_shift), (_, y_scale, y_shift), _ = transform.get_affine().get_matrix()
        zoom = self.zoom
        return (
            {"scale": x_scale * zoom, "shift": (x_shift - self.left) * zoom, "size": self.width},
            {"scale": y_scale * zoom, "shift": (y_shift - self.bottom) * zoom, "size": self.height},
        )


@dataclass(frozen=True)
class View:
    """Boxes, and how their coordinates become pixels."""

    boxes: _core.RasterBoxes
    x: _core.PixelAxis
    y: _core.PixelAxis

    def find(self, limit: int) -> Array:
        """The rows of the first `limit` boxes in view."""
        return _core.find_boxes(self.boxes, self.x, self.y, limit=limit)

    def pixels(self, colors: Array, *, outline: float = 0.0, shaded: bool = False) -> Array:
        """An RGBA image, bottom row first. `colors` has RGBA from 0 to 1 for each kind."""
        packed = np.round(colors * 255).astype(np.uint8).view(np.uint32)
        pixels = _core.draw_boxes(
            self.boxes,
            self.x,
            self.y,
            colours=packed,
            outline=outline,
            shaded=shaded,
            threads=cpus(),
        )
        return pixels.view(np.uint8).reshape(self.y["size"], self.x["size"], 4)

    def widths(self, rows: Array) -> Array:
        """How many pixels of each box are in view."""
        first, last = (_on_axis(x[rows], self.x) for x in (self.boxes["x0"], self.boxes["x1"]))
        return np.abs(last - first)

    def _pixel_rows(self, rows: Array) -> Array:
        lanes = self.boxes["y0"] if self.boxes["lane"] is None else self.boxes["lane"]
        assert lanes is not None
        return _on_axis(lanes[rows], self.y).astype(int)

    def is_crowded(self, rows: Array) -> bool:
        """Whether a whole pixel for each thin box would make a lane look busier than it is."""
        thin = rows[self.widths(rows) < 1]
        if len(thin) < _CROWD:
            return False
        stretch = (_on_axis(self.boxes["x0"][thin], self.x) / _CROWD_PIXELS).astype(int)
        return bool(np.bincount(group(self._pixel_rows(thin), stretch)[0]).max() >= _CROWD)

    def hides_kinds(self, rows: Array) -> bool:
        """Whether a box would cover one of another kind in the same band."""
        kind = self.boxes["kind"][rows]
        layer = np.unique(self.boxes["bands"], return_inverse=True)[1][kind]
        line = self._pixel_rows(rows) * len(self.boxes["bands"]) + layer
        ends = [_on_axis(x[rows], self.x) for x in (self.boxes["x0"], self.boxes["x1"])]
        # With the lines end to end, one sort serves all of them.
        left, right = np.sort(ends, axis=0) + line * (self.x["size"] + 1.0)
        order = np.argsort(left)
        left, right, kind = left[order], right[order], kind[order]
        reached = np.maximum.accumulate(right)
        reacher = np.maximum.accumulate(np.where(right == reached, np.arange(len(rows)), 0))
        return bool(((left[1:] < reached[:-1] - 0.5) & (kind[1:] != kind[reacher[:-1]])).any())


def as_rectangles(pixels: Array) -> tuple[Extents, Array]:
    """An RGBA image as rectangles of one colour each: their extents in pixels, and their RGBA."""
    columns = np.ascontiguousarray(pixels.view(np.uint32)[:, :, 0].T)
    height = columns.shape[1]
    changes = np.ones(columns.shape, bool)
    changes[:, 1:] = columns[:, 1:] != columns[:, :-1]
    starts = np.flatnonzero(changes)
    x, bottom = np.divmod(starts, height)
    top = bottom + np.diff(starts, append=columns.size)
    color = columns.ravel()[starts]
    # Equal runs of neighbouring columns join, so that a long box is one rectangle.
    order = np.lexsort((x, color, top, bottom))
    order = order[color[order] != 0]
    runs = np.column_stack(
        [x[order] - np.arange(len(order)), bottom[order], top[order], color[order]]
    )
    opens = np.ones(len(order), bool)
    opens[1:] = (runs[1:] != runs[:-1]).any(axis=1)
    first, last = order[opens], order[np.roll(opens, -1)]
    rgba = color[first].view(np.uint8).reshape(-1, 4) / 255
    return (x[first], x[last] + 1, bottom[first], top[first]), rgba


def _on_axis(values: Array, axis: _core.PixelAxis) -> Array:
    return np.clip(values * axis["scale"] + axis["shift"], 0, axis["size"])


def at_least_a_pixel(low: Array, high: Array, axis: _core.PixelAxis) -> tuple[Array, Array]:
    """The raster's rule: a span that covers no pixel's centre takes the pixel of its middle."""
    first, last = _on_axis(low, axis), _on_axis(high, axis)
    start, end = np.floor(np.minimum(first, last) + 0.5), np.floor(np.maximum(first, last) + 0.5)
    # A span of one pixel is placed here too, since the renderer may round its edges another way.
    thin = end - start <= 1
    pixel = np.where(start < end, start, np.minimum(np.floor((first + last) / 2), axis["size"] - 1))
    edge = (pixel - axis["shift"]) / axis["scale"]
    next_edge = (pixel + 1 - axis["shift"]) / axis["scale"]
    return np.where(thin, edge, low), np.where(thin, next_edge, high)
