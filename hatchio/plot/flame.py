"""A flame graph, from boxes that are already laid out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import MouseButton
from matplotlib.collections import PolyCollection
from matplotlib.widgets import TextBox

from ..base.arrays import Array, corners
from ..base.text import printable
from . import style
from .boxes import Boxes, Pointer
from .captions import Captions

_SHADES = (0.3, 0.55)
_HALF_HEIGHT = 0.46
_MARK = "#e6007e"


@dataclass
class Flame:
    """The boxes of a flame graph, and its texts. Box i has entry ``code[i]`` of the lists.

    Functions of one family share a hue. The entries past the last family are no functions, and
    are grey. In a `signed` flame, a box with a negative `value` is a loss.
    """

    depth: Array
    left: Array
    value: Array
    stated: Array  # the figure of each box, which its width shows unless that was narrowed
    code: Array
    captions: Sequence[str]
    labels: Sequence[str]
    families: list[str]
    metric: str
    unit: str | None
    show: Callable[..., str]
    signed: bool
    basis: str  # how the widths came about, unless they are measured
    summed: str
    is_cut: bool  # there are deeper boxes than these
    remark: str  # stands above the boxes until a search takes its place
    caution: str | None

    @property
    def right(self) -> Array:
        return self.left + np.abs(self.value)

    def describe(self, row: int) -> str:
        value = self.show(self.stated[row], signed=self.signed)
        return printable(f"{self.labels[self.code[row]]}: {value}")


def _colors(ax: Axes, flame: Flame) -> tuple[Array, list[Any]]:
    """Each box's kind, and the colours. Neighbours alternate in shade, having no outlines."""
    hues = [style.VERMILION, style.BLUE] if flame.signed else list(style.COLORS[:6])
    codes = {name: place % len(hues) for place, name in enumerate(sorted(set(flame.families)))}
    hue = np.full(len(flame.labels), len(hues))
    hue[: len(flame.families)] = [codes.get(name, len(hues)) for name in flame.families]
    hue = hue[flame.code]
    if flame.signed:
        hue = np.where(hue < len(hues), flame.value < 0, hue)
    shade = np.empty(len(hue), int)
    shade[np.lexsort((flame.left, flame.depth))] = np.arange(len(hue)) % 2
    colors = [style.paler(each, ax, share) for each in [*hues, style.GREY] for share in _SHADES]
    return 2 * hue + shade, colors


class _Explorer(PolyCollection):
    """Marks the boxes that a search finds, and zooms to the one that is clicked."""

    def __init__(self, ax: Axes, boxes: Boxes, flame: Flame) -> None:
        super().__init__([], facecolors=_MARK, linewidths=0, zorder=2)
        self._ax, self._boxes, self._flame = ax, boxes, flame
        self._whole = ax.get_xlim(), ax.get_ylim()
        self._field: TextBox | None = None
        self._searched = ""
        self._found = ax.annotate(
            "", (0, 1), xytext=(0, 5), xycoords=ax.transAxes, textcoords="offset points"
        )
        self._found.set(fontsize="small")
        self.set_in_layout(False)
        ax.add_collection(self, autolim=False)
        ax.figure.canvas.mpl_connect("button_press_event", self._click)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_field": None}  # type: ignore[operator]

    def draw(self, renderer: Any) -> None:
        """Draw the marks, and hide the remark where it would overlap a title."""
        self._found.set_visible(True)
        title = self._ax.title
        if title.get_text() and not self._searched:
            place = self._found.get_window_extent(renderer)
            self._found.set_visible(not place.overlaps(title.get_window_extent(renderer)))
        super().draw(renderer)

    def add_search_field(self) -> None:
        height = self._ax.figure.bbox.height / self._ax.figure.dpi
        place = (0.78, 0.08 / height, 0.19, 0.26 / height)
        self._field = TextBox(self._ax.figure.add_axes(place), "search ")
        self._field.on_submit(self.search)
        self._ax.figure.sca(self._ax)

    def search(self, text: str) -> None:
        flame, self._searched = self._flame, text
        matches = np.zeros(len(flame.labels), bool)
        if text:
            matches[:] = [text in label for label in flame.labels]
        rows = np.flatnonzero(matches[flame.code])
        rows = rows[np.argsort(flame.left[rows], kind="stable")]
        left, right, depth = flame.left[rows], flame.right[rows], flame.depth[rows]
        self.set_verts(corners(left, right, depth - _HALF_HEIGHT, depth + _HALF_HEIGHT))
        # A box under another that was found counts only once.
        reached = np.maximum.accumulate(np.append(-np.inf, right))[:-1]
        covered = np.maximum(right - np.maximum(left, reached), 0)
        total = flame.show(float(covered @ np.sign(flame.value[rows])), signed=flame.signed)
        found = style.plain(f"{text}: {total if len(rows) else 'no box'}", 60)
        self._found.set(
            text=found if text else style.plain(flame.remark), color=_MARK if text else style.GREY
        )

    def _click(self, event: Any) -> None:
        ax, flame = self._ax, self._flame
        if event.inaxes is not ax or event.button != MouseButton.LEFT or ax.get_navigate_mode():
            return
        row = self._boxes.near(event.x, event.y)
        limits, depths = self._whole
        if row is not None:
            limits = flame.left[row], flame.right[row]
            middle = (flame.left + flame.right) / 2
            inside = (middle >= limits[0]) & (middle <= limits[1])
            depths = flame.depth[inside].max() + 0.5, max(flame.depth[row] - 2, 0) - 0.5
        toolbar = ax.figure.canvas.toolbar  # its Home and Back undo a click
        if toolbar is not None:
            toolbar.push_current()
        ax.set(xlim=limits, ylim=depths)
        if toolbar is not None:
            toolbar.push_current()
        ax.figure.canvas.draw_idle()


def _label_axis(ax: Axes, flame: Flame) -> None:
    label = style.plain(flame.metric)
    if flame.signed:
        label = f"change in {label}"
    if flame.unit in ("s", "MiB"):
        label += f" ({flame.unit})"
    label = ", ".join(filter(None, [label, flame.summed, flame.basis]))
    if flame.caution:
        label += f"; {flame.caution}"
    if flame.unit == "bytes":
        style.label_bytes(ax.xaxis, label)
    else:
        ax.set_xlabel(label)


def _inches(levels: int) -> float:
    """The figure's height. More levels are thinner, but always have room for captions."""
    return 1.6 + max(1.4, min(0.22 * levels, 7), min(0.135 * levels, 14))


def _is_live(ax: Axes) -> bool:
    canvas = ax.figure.canvas
    return canvas.required_interactive_framework is not None or hasattr(canvas, "send_event")


def draw_flame(ax: Axes | None, flame: Flame, search: str | None) -> Axes:
    """Draw a flame graph with its roots at the top, and mark the boxes that `search` finds."""
    levels, is_ours = int(flame.depth.max(initial=0)) + 1, ax is None
    ax = style.axes_or_new(ax, _inches(levels))
    kind, colors = _colors(ax, flame)
    bands = [(-_HALF_HEIGHT, _HALF_HEIGHT)] * len(colors)
    boxes = Boxes(flame.left, flame.right, flame.depth, kind, colors, bands=bands).add_to(ax)
    boxes.prefers_pixels = True
    ax.add_artist(Captions(boxes, flame.captions, flame.code))
    Pointer(ax, boxes, flame.describe)
    style.label_lanes(ax, "depth (cut off)" if flame.is_cut else "depth", None)
    ax.locator_params(axis="y", nbins=3)  # depths matter little, and ticks are slow to draw
    ax.set_ylim(levels - 0.5, -0.5)
    ax.margins(x=0)
    _label_axis(ax, flame)
    if flame.signed:
        ax.axvline(0, color=style.GREY, linewidth=1)
        style.legend(ax, [("shrank", colors[2]), ("grew", colors[0])])
    if len(flame.depth) == 0:
        nothing = "changed" if flame.signed else "was recorded"
        style.say_empty(ax, f"no {style.plain(flame.metric)} {nothing}")
        return ax
    explorer = _Explorer(ax, boxes, flame if is_ours else replace(flame, remark=""))
    explorer.search(search or "")
    if is_ours and _is_live(ax):
        explorer.add_search_field()
    return ax
