"""The image of a heat map, in which no cell is lost between two pixels."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from matplotlib.artist import allow_rasterization
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from ..base.arrays import Array, run_starts
from .style import unheard

_LEAST_PIXELS = 2  # of a cell's height and width


class Heat(AxesImage):
    """Row i of `matrix` lies at ``lanes[i]``. Where cells share a place, the largest shows.

    The cells are joined anew for each view, so zooming in parts them again.
    """

    def __init__(
        self,
        ax: Axes,
        edges: Array,
        matrix: Array,
        lanes: Array,
        span: tuple[int, int],
        **options: Any,
    ) -> None:
        super().__init__(ax, origin="lower", interpolation="nearest", **options)
        if (np.diff(lanes) < 0).any():
            order = np.argsort(lanes)
            matrix, lanes = matrix[order], lanes[order]
        self._edges, self._matrix, self._lanes, self._span = edges, matrix, lanes, span
        self._joined: tuple[int, ...] = ()
        self._join(*span, rows=256, columns=matrix.shape[1])

    def _join(self, first: int, last: int, *, rows: float, columns: float) -> None:
        """Show the lanes from `first` to `last` in at most so many rows and columns."""
        count, bins = last - first + 1, self._matrix.shape[1]
        step, bin_step = math.ceil(count / max(rows, 1)), math.ceil(bins / max(columns, 1))
        if self._joined == (first, last, step, bin_step):
            return
        self._joined = first, last, step, bin_step
        shown = slice(*np.searchsorted(self._lanes, [first, last + 1]))
        cells = np.zeros((math.ceil(count / step), bins))
        # The rows share the lanes evenly, so that none reaches past the last.
        row = (self._lanes[shown].astype(np.int64) - first) * len(cells) // count
        starts = run_starts(row)
        for each, values in zip(row[starts], np.split(self._matrix[shown], starts[1:])):
            cells[each] = np.fmax.reduce(values)
        cells = np.fmax.reduceat(cells, np.arange(0, bins, bin_step), axis=1)
        self.set_data(np.ma.masked_less_equal(cells, 0))
        width = (self._edges[-1] - self._edges[0]) * cells.shape[1] * bin_step / bins
        self._place = self._edges[0], self._edges[0] + width, first - 0.5, last + 0.5

    def get_extent(self) -> tuple[float, float, float, float]:
        return self._place

    @allow_rasterization
    def draw(self, renderer: Any) -> None:
        ax: Any = self.axes
        bottom, top = sorted(ax.get_ylim())
        left, right = sorted(ax.get_xlim())
        first, last = max(round(bottom), self._span[0]), min(round(top), self._span[1])
        if first > last:
            return
        cells_to_a_unit = renderer.get_image_magnification() / _LEAST_PIXELS
        height = ax.bbox.height * (last - first + 1) / (top - bottom)
        width = ax.bbox.width * (self._edges[-1] - self._edges[0]) / (right - left)
        with unheard(self):
            self._join(first, last, rows=height * cells_to_a_unit, columns=width * cells_to_a_unit)
        super().draw(renderer)
