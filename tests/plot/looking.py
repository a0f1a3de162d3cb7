"""Reading a plot as a person would: by its pixels, ticks and legend."""

import numpy as np
from matplotlib.colors import to_rgb

READ, WRITE = "#0072b2", "#d55e00"  # Okabe and Ito's blue and vermilion


def pixels(ax):
    """What is inside the Axes, bottom row first."""
    ax.set_axis_off()
    ax.figure.canvas.draw()
    x0, y0, x1, y1 = np.floor(ax.bbox.extents + 0.5).astype(int)
    return np.asarray(ax.figure.canvas.buffer_rgba())[::-1][y0:y1, x0:x1, :3].copy()


def has_color(image, color):
    return (np.abs(image - np.array(to_rgb(color)) * 255) < 2).all(axis=-1)


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def lanes(ax):
    """The names up the side, bottom first."""
    return list(filter(None, ax.yaxis.get_major_formatter().format_ticks(ax.get_yticks())))


def extent(ax, color):
    """The left, right, bottom and top of a colour, which an entry of the legend may name."""
    if ax.get_legend() and color in legend(ax):
        color = ax.get_legend().legend_handles[legend(ax).index(color)].get_facecolor()
    y, x = np.nonzero(has_color(pixels(ax), color))
    corners = np.array([(x.min(), y.min()), (x.max() + 1, y.max() + 1)]) + ax.bbox.min
    return tuple(ax.transData.inverted().transform(corners).T.ravel())
