"""What a column of figures measures, how its rows combine, and how a value is shown."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from ..base.arrays import Array
from ..base.text import seconds, size

INCLUSIVE = " (inc)"
Unit = Literal["s", "bytes", "MiB", "count", "ratio"]


@dataclass(frozen=True)
class Metric:
    """`combine` says how the figures of several rows become one."""

    unit: Unit | None = None
    combine: Literal["sum", "max", "mean"] = "sum"

    def formatter(self, values: Array, *, signed: bool) -> Callable[[float], str]:
        """`format` for these values, by the shortest way: a tree has many thousands."""
        if self.unit == "s" and not signed and np.isfinite(values).all():
            return seconds
        return partial(self.format, signed=signed)

    def format(self, value: float, *, signed: bool = False) -> str:
        if math.isnan(value):
            return "?"
        if signed and value > 0 and self.unit != "ratio":
            return "+" + self.format(value)
        if math.isinf(value):
            return str(value)
        if self.unit == "s":
            return seconds(value)
        if self.unit == "bytes":
            return size(value)
        if self.unit == "MiB":
            return size(value * 2**20)
        if self.unit == "ratio":
            return f"{value:.2f}"
        return f"{value:,.0f}" if float(value).is_integer() else f"{value:.4g}"


SECONDS = Metric("s")
BYTES = Metric("bytes")
MIB = Metric("MiB")
PEAK_MIB = Metric("MiB", "max")
COUNT = Metric("count")
RATIO = Metric("ratio", "mean")


def users_metric(name: object) -> Metric:
    """A column that a user added has no unit. One named ``peak...`` takes the maximum."""
    return Metric(None, "max" if str(name).startswith("peak") else "sum")
