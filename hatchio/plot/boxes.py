"""The artist behind every timeline: exact polygons when few are in view, pixels when many."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import allow_rasterization
from matplotlib.axes import Axes
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.transforms import Affine2D

from .. import _core
from ..base.arrays import Array, corners
from ..base.text import shorten
from .raster import Extents, View, Window, as_rectangles, at_least_a_pixel
from .style import without_redraw

MOST_POLYGONS = 20_000
_QUICK_POLYGONS = 1_000  # of a larger set, on a screen, where the raster looks the same
_MOST_TOOLTIPS = 2_000
_MOST_TOOLTIPS_ON_PIXELS = 500


def _is_svg(renderer: Any) -> bool:
    """Whether it is writing SVG elements, which it is not while an artist is rasterized."""
    return isinstance(renderer, MixedModeRenderer) and hasattr(renderer, "writer")


class Boxes(PolyCollection):
    """Boxes from `x0` to `x1`, of a few kinds, each with a colour. Later kinds cover earlier ones.

    `y` is either the pair of bottoms and tops, or integer lanes. Then `bands` holds each kind's
    bottom and top relative to its lane, and lane n lies at ``n * pitch + base``. `outline` is
    the width in points of a line around each box.

    With `shaded`, for boxes of one height, crowded pixels show how much of them is covered, and
    the kinds that have one band divide its height among them.
    """

    describe: Callable[[int], str] | None = None  # the text for a box, which a Pointer sets
    prefers_pixels = False  # on a screen, even if there are few enough boxes for polygons
    was_shaded = False  # whether the last drawing had crowded pixels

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
        shaded: bool = False,
    ) -> None:
        super().__init__(
            [],
            linewidths=outline,
            edgecolors="face" if outline else "none",
            antialiaseds=False,
            snap=True,
        )
        x0, x1 = np.ascontiguousarray(x0, float), np.ascontiguousarray(x1, float)
        self._boxes: _core.RasterBoxes = {
            "x0": x0,
            "x1": x1,
            "lane": None,
            "y0": None,
            "y1": None,
            "kind": np.ascontiguousarray(kind, np.uint8),
            "bands": np.array(list(bands or [(-0.4, 0.4)] * len(colors)), _core.RASTER_BAND),
            "blocks": _core.index_boxes(x0, x1),
        }
        if isinstance(y, tuple):
            self._boxes["y0"] = np.ascontiguousarray(y[0], float)
            self._boxes["y1"] = np.ascontiguousarray(y[1], float)
        else:
            self._boxes["lane"] = np.ascontiguousarray(y, np.int32)
        self._colors: Any = to_rgba_array(list(colors))
        self.count = len(kind)
        self._pitch, self._base = pitch, base
        self._outline, self._shaded = outline, shaded
        self.set_in_layout(False)
        self._show(np.arange(self.count if self.count <= MOST_POLYGONS else 0))

    def _extents(self, rows: Any) -> Extents:
        boxes = self._boxes
        x0, x1 = boxes["x0"][rows], boxes["x1"][rows]
        if boxes["lane"] is None:
            assert boxes["y0"] is not None and boxes["y1"] is not None
            return x0, x1, boxes["y0"][rows], boxes["y1"][rows]
        lane, band = boxes["lane"][rows], boxes["bands"][boxes["kind"][rows]]
        return x0, x1, self._height(lane + band["bottom"]), self._height(lane + band["top"])

    def _height(self, lane: Any) -> Any:
        return lane * self._pitch + self._base

    def _scaled(self, rows: Any) -> Extents:
        """Extents after the axes' scales, so that the rest of the way to pixels is linear."""
        x0, x1, y0, y1 = self._extents(rows)
        scale: Any = self.get_transform().transform_non_affine
        x0, y0 = scale(np.column_stack([x0, y0])).T
        x1, y1 = scale(np.column_stack([x1, y1])).T
        return x0, x1, y0, y1

    def _corners_on_display(self, rows: Array) -> tuple[Array, Array]:
        x0, x1, y0, y1 = self._extents(rows)
        one = self.get_transform().transform(np.column_stack([x0, y0]))
        other = self.get_transform().transform(np.column_stack([x1, y1]))
        return np.minimum(one, other), np.maximum(one, other)

    def _show(self, rows: Array) -> None:
        """Make these boxes the collection's polygons."""
        kind = self._boxes["kind"]
        self._shown = rows[np.argsort(kind[rows], kind="stable")]
        self._has_paths = False
        self.set_facecolor(self._colors[kind[self._shown]])

    def get_paths(self) -> Any:
        """The polygons are made when they are asked for, which a drawing of pixels never does."""
        if not self._has_paths:
            self._has_paths = True
            with without_redraw(self):
                self.set_verts(corners(*self._extents(self._shown)))
        return super().get_paths()

    def limits(self) -> Array:
        """The lower left and upper right corner of all the boxes, or no point if there is none."""
        lane, bands, blocks = self._boxes["lane"], self._boxes["bands"], self._boxes["blocks"]
        if self.count == 0:
            return np.empty((0, 2))
        if lane is None:
            _, _, y0, y1 = self._extents(slice(None))
            heights = [y0.min(), y0.max(), y1.min(), y1.max()]
        else:
            lowest, highest = lane.min() + bands["bottom"].min(), lane.max() + bands["top"].max()
            heights = [self._height(lowest), self._height(highest)]
        return np.array([[blocks.min(), min(heights)], [blocks.max(), max(heights)]])

    def add_to(self, ax: Axes) -> Boxes:
        ax.add_collection(self, autolim=False)
        ax.update_datalim(self.limits())
        ax.autoscale_view()
        return self

    def _view(self, window: Window) -> View:
        transform = self.get_transform()
        x, y = window.axes(transform)
        if not transform.is_affine:
            x0, x1, y0, y1 = self._scaled(slice(None))
            scaled = self._boxes.copy()
            scaled.update({"x0": x0, "x1": x1, "lane": None, "y0": y0, "y1": y1})
            scaled["blocks"] = _core.index_boxes(x0, x1)
            return View(scaled, x, y)
        if self._boxes["lane"] is not None:
            y["shift"] += y["scale"] * self._base
            y["scale"] *= self._pitch
        return View(self._boxes, x, y)

    def near(self, x: float, y: float) -> int | None:
        """The topmost box at a point of the display, or else one within two pixels of it."""
        for reach in (0.01, 2.0):
            window = Window(x - reach, y - reach, width=1, height=1, zoom=0.5 / reach)
            rows = self._view(window).find(100_000)
            if len(rows):
                return int(rows[self._boxes["kind"][rows].argmax()])
        return None

    def on_display(self) -> tuple[Array, Array, Array, Array]:
        """The boxes now held as polygons: their rows, corners in pixels, and lightness."""
        low, high = self._corners_on_display(self._shown)
        lightness = self._colors[:, :3] @ (0.3, 0.59, 0.11)
        return self._shown, low, high, lightness[self._boxes["kind"][self._shown]]

    def contains(self, mouseevent: Any) -> tuple[bool, dict[str, Any]]:
        row = self.near(mouseevent.x, mouseevent.y) if mouseevent.inaxes is self.axes else None
        return row is not None, {"ind": np.array([] if row is None else [row], int)}

    @allow_rasterization
    def draw(self, renderer: Any) -> None:
        if not self.get_visible() or self.axes is None:
            return
        window = Window.inside(self.axes.bbox, renderer.get_image_magnification())
        if window is None:
            return
        view = self._view(window)
        rows = view.find(MOST_POLYGONS + 1)
        are_few = len(rows) <= MOST_POLYGONS
        self.was_shaded = self._shaded and (not are_few or view.is_crowded(rows))
        needs_raster = self.was_shaded or (self._shaded and view.hides_kinds(rows))
        is_vector = isinstance(renderer, MixedModeRenderer)
        is_small = self.count <= MOST_POLYGONS and not self.prefers_pixels
        is_quick = is_vector or is_small or len(rows) <= _QUICK_POLYGONS
        with without_redraw(self):
            self._show(rows if are_few else rows[:0])
            if are_few and is_quick and not needs_raster:
                self._draw_polygons(renderer, window)
            else:
                self._draw_pixels(renderer, view, window, sharp=are_few and is_vector)
        if _is_svg(renderer):
            most = _MOST_TOOLTIPS if are_few else _MOST_TOOLTIPS_ON_PIXELS
            self._write_tooltips(renderer, view, most)
        self.stale = False

    def _draw_polygons(self, renderer: Any, window: Window) -> None:
        transform = self.get_transform()
        x, y = window.axes(transform)
        x0, x1, y0, y1 = self._scaled(self._shown)
        self.set_verts(corners(*at_least_a_pixel(x0, x1, x), *at_least_a_pixel(y0, y1, y)))
        self._has_paths = True
        self.set_transform(transform.get_affine())
        try:
            super().draw(renderer)
        finally:
            self.set_transform(transform)
            self._has_paths = False

    def _draw_pixels(self, renderer: Any, view: View, window: Window, *, sharp: bool) -> None:
        pixels = view.pixels(
            to_rgba_array(self._colors, self.get_alpha()),
            outline=renderer.points_to_pixels(self._outline) * window.zoom / 2,
            shaded=self._shaded,
        )
        # A few boxes stay sharp in SVG and PDF, even where some of them are shaded.
        if sharp:
            extents, colors = as_rectangles(pixels)
            if len(colors) <= MOST_POLYGONS:
                self._draw_rectangles(renderer, extents, colors, window)
                return
        context = renderer.new_gc()
        context.set_clip_rectangle(self.axes.bbox if self.axes else None)
        renderer.draw_image(context, window.left, window.bottom, pixels)
        context.restore()

    def _draw_rectangles(
        self, renderer: Any, extents: Extents, colors: Array, window: Window
    ) -> None:
        place = Affine2D().scale(1 / window.zoom).translate(window.left, window.bottom)
        shapes: Any = corners(*extents)
        tiles = PolyCollection(
            shapes, facecolors=colors, linewidths=0, transform=place, figure=self.figure
        )
        if not _is_svg(renderer):
            tiles.draw(renderer)
            return
        # Smoothed edges would let the background through between neighbours.
        renderer.writer.start("g", attrib={"shape-rendering": "crispEdges"})
        tiles.draw(renderer)
        renderer.writer.end("g")

    def _write_tooltips(self, renderer: Any, view: View, most: int) -> None:
        """Give the widest boxes in view an invisible rectangle with a title, narrower on top."""
        if self.describe is None or self.axes is None:
            return
        rows = view.find(self.count)
        if len(rows) > most:
            rows = rows[np.argpartition(view.widths(rows), -most)[-most:]]
        rows = rows[np.lexsort((-view.widths(rows), self._boxes["kind"][rows]))]
        frame = self.axes.bbox
        low, high = (each.clip(frame.min, frame.max) for each in self._corners_on_display(rows))
        extent = np.maximum(high - low, (2.0, 0.5))  # points, so the mouse can rest on a thin box
        left, bottom = ((low + high - extent) / 2).T
        places = np.column_stack([left, renderer.height - bottom - extent[:, 1], extent]).round(2)
        writer = renderer.writer
        writer.start("g", attrib={"class": "tooltips", "fill": "none", "pointer-events": "all"})
        for (x, y, width, height), row in zip(places.tolist(), rows.tolist()):
            writer.start("rect", x=str(x), y=str(y), width=str(width), height=str(height))
            writer.element("title", shorten(self.describe(row), 240))
            writer.end("rect")
        writer.end("g")


class Pointer:
    """An Axes' ``format_coord`` that names the box under the mouse, as a saved SVG does too."""

    def __init__(self, ax: Axes, boxes: Boxes, describe: Callable[[int], str]) -> None:
        self.boxes, self.describe, self.otherwise = boxes, describe, ax.format_coord
        boxes.describe = describe
        ax.format_coord = self  # type: ignore[method-assign]

    def __call__(self, x: float, y: float) -> str:
        ax = self.boxes.axes
        row = None if ax is None else self.boxes.near(*ax.transData.transform((x, y)))
        return self.otherwise(x, y) if row is None else self.describe(row)
