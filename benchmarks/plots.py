"""Timelines, against a plain PolyCollection and against dxt_analyzer.py."""

from __future__ import annotations

import io
from collections.abc import Callable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.collections import PolyCollection

import hatchio
from hatchio.base.text import size

from . import inputs
from .harness import agree, command, faster, once, timed, within


def _saved(draw: Callable[[Any], Any], kind: str) -> bytes:
    figure, ax = plt.subplots(figsize=(10, 4.8))
    draw(ax)
    figure.savefig(data := io.BytesIO(), format=kind)
    plt.close(figure)
    return data.getvalue()


def _inked(png: bytes) -> Any:
    return (plt.imread(io.BytesIO(png))[70:420, 135:890, :3] < 0.98).any(axis=2)


def saving() -> None:
    trace = hatchio.read_dxt(inputs.openpmd_text())

    def plain(ax: Any) -> None:
        ax.add_collection(PolyCollection(trace.vertices()))
        ax.margins(x=0.01)
        ax.autoscale()

    def ours(ax: Any) -> None:
        trace.plot(ax=ax)

    theirs, mine = _inked(_saved(plain, "png")), _inked(_saved(ours, "png"))
    agree(mine[theirs].mean() > 0.97, "the pixels that hold requests")
    for kind, target in (("png", 10), ("pdf", 50)):
        peer = timed(lambda kind=kind: _saved(plain, kind), least=1)
        faster(
            f"plot and save as {kind.upper()}: a plain PolyCollection",
            timed(lambda kind=kind: _saved(ours, kind)),
            peer,
            target,
        )
    within("  the PDF's size: 1 MB", len(_saved(ours, "pdf")), 1e6, 1, size)


def _redraw(ax: Any, seconds: float) -> float:
    """The time to draw a new view of so many of the trace's 100 seconds."""
    starts = iter(np.random.default_rng(5).uniform(0, 100.1 - seconds, 1000))

    def zoom() -> None:
        start = next(starts)
        ax.set_xlim(start, start + seconds)
        ax.figure.canvas.draw()

    def several() -> None:
        for _ in range(5):
            zoom()

    return timed(several) / 5


def zooming() -> None:
    for order, shuffled in (("in Darshan's order", False), ("shuffled", True)):
        ax = inputs.made_trace(10_000_000, shuffled=shuffled).plot()
        _, empty = plt.subplots(figsize=ax.figure.get_size_inches())
        empty.set(xlabel="time (s)", ylabel="rank", ylim=ax.get_ylim())
        for seconds in (10,) if shuffled else (100, 10, 0.1):
            name = f"redraw {seconds}% of 10 million requests, {order}: empty Axes"
            within(name, _redraw(ax, seconds), _redraw(empty, seconds), 4.5)
        plt.close("all")


def dxt_analyzer() -> None:
    """The original takes minutes."""
    if inputs.original_dxt_analyzer() is None:
        return
    flags = ("-i", inputs.openpmd_text(), "--read", "-o", inputs.CACHE / "dxt_plot.pdf")
    peer, _ = once(command(inputs.SHARED / "reference" / "dxt_analyzer.py", *flags))
    faster(
        "the dxt_analyzer --read command: the original",
        timed(command("-m", "hatchio.compat.dxt_analyzer", *flags), least=5),
        peer,
        150,
    )
