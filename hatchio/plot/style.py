"""What all plots share: colours, legends, ticks, and text that stays text."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgb
from matplotlib.legend_handler import HandlerTuple
from matplotlib.patches import Patch
from matplotlib.ticker import Formatter, Locator, MaxNLocator

from ..base.text import shorten, size
from .layout import BLUE as BLUE
from .layout import COLORS as COLORS
from .layout import GREEN as GREEN
from .layout import GREY as GREY
from .layout import OP_COLORS as OP_COLORS
from .layout import PALE_GREY as PALE_GREY
from .layout import PURPLE as PURPLE
from .layout import VERMILION as VERMILION
from .layout import YELLOW as YELLOW

_TEX_SYMBOLS = {code: f"\\symbol{{{code}}}" for code in b"\\{}$&#^_~%<>|"}
_OURS = "hatchio"
_LONGEST_ROW = 64  # letters of a legend that lies above the Axes


def plain(text: object, width: int = 200) -> str:
    """Text from a file, in which matplotlib finds no mathtext or TeX."""
    text = shorten(str(text), width)
    if mpl.rcParams["text.usetex"]:
        return text.replace("…", "...").translate(_TEX_SYMBOLS)
    return text.replace("$", r"\$") if mpl.rcParams["text.parse_math"] else text


def paler(color: Any, ax: Axes, share: float = 0.6) -> tuple[float, ...]:
    """The colour, with a share of the Axes' background mixed in."""
    ink, paper = np.array(to_rgb(color)), np.array(to_rgb(ax.get_facecolor()))
    return tuple((1 - share) * ink + share * paper)


def neutral_lines(ax: Axes, count: int) -> list[dict[str, Any]]:
    """The options of lines that differ in their grey and their dashes, and have no hue."""
    greys = [paler(ax.xaxis.label.get_color(), ax, share) for share in (0.0, 0.5)]
    dashes = ("-", (0, (1, 1)), (0, (5, 1, 1, 1)), (0, (4, 1.5)))
    return [{"color": greys[i % 2], "linestyle": dashes[i // 2 % 4]} for i in range(count)]


def lay_out(figure: Any, rows: Sequence[float]) -> list[Axes]:
    """Stacked Axes with fixed margins, since a layout engine would cost more than the redraw."""
    height = figure.get_figheight()
    axes = figure.subplots(len(rows), 1, sharex=True, squeeze=False, height_ratios=rows)
    if figure.get_layout_engine() is None:
        figure.subplots_adjust(
            left=0.09, right=0.97, bottom=0.62 / height, top=1 - 0.55 / height, hspace=0.22
        )
        figure.set_gid(_OURS)
    return list(axes[:, 0])


def new_axes(rows: Sequence[float], height: float) -> list[Axes]:
    import matplotlib.pyplot as plt

    return lay_out(plt.figure(figsize=(10, height)), rows)


def axes_or_new(ax: Axes | None, height: float = 4.8) -> Axes:
    return new_axes([1], height)[0] if ax is None else ax


def make_room(ax: Axes, side: str, characters: int, font: str, inches: float) -> bool:
    """Widen a margin of a figure of ours. False for a user's figure that will not make room."""
    figure: Any = ax.figure
    if figure.get_gid() != _OURS:
        return figure.figure.get_layout_engine() is not None
    points = mpl.font_manager.FontProperties(size=font).get_size_in_points()
    share = min((characters * points * 0.6 / 72 + inches) / figure.get_figwidth(), 0.4)
    now = getattr(figure.subplotpars, side)
    if side == "left":
        figure.subplots_adjust(left=max(now, share))
    else:
        figure.subplots_adjust(right=min(now, 1 - share))
    return True


def set_title(ax: Axes, text: str) -> None:
    """A title of plain text, clear of a legend that lies above the Axes."""
    ax.set_title(plain(text), pad=22)


def _handle(key: Any) -> Any:
    if isinstance(key, list):
        return tuple(map(_handle, key))
    return key if isinstance(key, Artist) else Patch(facecolor=key, linewidth=0)


def legend(ax: Axes, entries: Sequence[tuple[str, Any]], title: str | None = None) -> None:
    """Add a legend. Each entry is a label and a colour, a list of colours or an artist.

    A short legend goes above the Axes, and a long one beside them.
    """
    if not entries:
        return
    labels = [plain(label, 36) for label, _ in entries]
    handles = [_handle(key) for _, key in entries]
    options: dict[str, Any] = {"fontsize": "small", "handlelength": 1.2, "frameon": False}
    options["handler_map"] = {tuple: HandlerTuple(ndivide=None, pad=0)}
    if title is None and sum(len(label) + 5 for label in labels) <= _LONGEST_ROW:
        options |= {"loc": "lower right", "bbox_to_anchor": (1, 1), "ncols": len(labels)}
        options |= {"borderaxespad": 0.1, "columnspacing": 1.2, "handletextpad": 0.5}
    elif make_room(ax, "right", max(map(len, [*labels, title or ""])), "small", 0.55):
        options |= {"loc": "upper left", "bbox_to_anchor": (1, 1), "alignment": "left"}
    else:
        options |= {"loc": "upper right", "frameon": True}
    # matplotlib hides a label that starts with an underscore, as "__main__.f" does.
    drawn = ax.legend(handles, [" "] * len(labels), title=title, title_fontsize="small", **options)
    for text, label in zip(drawn.get_texts(), labels):
        text.set_text(label)


def _lane_name(names: Sequence[str], lane: float, _place: int | None = None) -> str:
    return plain(names[round(lane)], 32) if 0 <= round(lane) < len(names) else ""


def label_lanes(ax: Axes, label: str, names: Sequence[str] | None) -> None:
    """Label the y axis with the numbers of the lanes, or with their names."""
    ax.set_ylabel(label)
    ax.yaxis.set_major_locator(
        MaxNLocator("auto" if names is None else 22, integer=True, min_n_ticks=1)
    )
    if names is None:
        ax.yaxis.set_major_formatter("{x:.0f}")
        return
    ax.yaxis.set_major_formatter(functools.partial(_lane_name, names))
    ax.tick_params(axis="y", labelsize="small")
    make_room(ax, "left", min(max(map(len, names), default=0), 32), "small", 0.55)


class _BinaryTicks(Locator):
    def tick_values(self, vmin: float, vmax: float) -> Any:
        low, high = sorted((vmin, vmax))
        step = 2.0 ** math.ceil(math.log2(max((high - low) / 8, 1)))
        return np.arange(math.ceil(low / step), math.floor(high / step) + 1) * step

    def __call__(self) -> Any:
        return self.tick_values(*self.axis.get_view_interval()) if self.axis else []


class _Bytes(Formatter):
    """Ticks in binary units, with as many digits as tell them apart."""

    def __init__(self, suffix: str) -> None:
        self.suffix = suffix

    def __call__(self, x: float, pos: int | None = None) -> str:
        return size(x) + self.suffix

    def format_ticks(self, values: list[float]) -> list[str]:
        top = max(map(abs, values), default=0)
        power = min(int(math.log2(max(top, 1)) // 10), 5)
        unit = ("B", "KiB", "MiB", "GiB", "TiB", "PiB")[power]
        step = abs(values[1] - values[0]) / 1024**power if len(values) > 1 else 1
        digits = 0 if step >= 1 or step == 0 else math.ceil(-math.log10(step)) + 1
        return [
            f"{round(value / 1024**power, digits):.15g} {unit}{self.suffix}" for value in values
        ]


def label_bytes(axis: Axis, label: str, suffix: str = "") -> None:
    axis.set_major_locator(_BinaryTicks())
    axis.set_major_formatter(_Bytes(suffix))
    axis.set_label_text(label)
    if axis is axis.axes.yaxis:
        make_room(axis.axes, "left", 8 + len(suffix), "medium", 0.45)


def say_empty(ax: Axes, text: str) -> None:
    """Say why there is nothing to see, and drop the ticks, unless other Axes share them."""
    ax.tick_params(left=False, labelleft=False)
    if len(ax.get_shared_x_axes().get_siblings(ax)) == 1:
        ax.tick_params(bottom=False, labelbottom=False)
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", color=GREY)


@contextlib.contextmanager
def without_redraw(artist: Artist) -> Iterator[None]:
    """Let an artist change itself while it draws, without asking for another draw."""
    callback, artist.stale_callback = artist.stale_callback, None
    try:
        yield
    finally:
        artist.stale_callback = callback
