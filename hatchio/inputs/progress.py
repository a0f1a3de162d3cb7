"""A progress bar for long reads, in a terminal or a notebook and nowhere else."""

from __future__ import annotations

import _thread
import importlib.util
import sys
import time
from typing import Any

DELAY = 0.75


def _in_notebook() -> bool:
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    return hasattr(shell, "kernel")


class Progress:
    """Counts up to a total, which may be unknown. The bar appears only after DELAY seconds."""

    def __init__(self, total: int | None, unit: str, wanted: bool) -> None:
        self._total, self._unit, self._wanted = total, unit, wanted
        self._began = time.monotonic()
        self._bar: Any = None
        self._lock = _thread.allocate_lock()

    def _open(self, done: int) -> None:
        self._wanted = False
        notebook = _in_notebook()
        if not notebook and not (sys.stderr and sys.stderr.isatty()):
            return
        with_widgets = notebook and importlib.util.find_spec("ipywidgets")
        bar = importlib.import_module("tqdm.auto" if with_widgets else "tqdm").tqdm
        self._bar = bar(
            desc="reading",
            total=self._total,
            initial=done,
            unit=self._unit,
            unit_scale=self._unit == "B",
            leave=False,
        )

    def reach(self, done: int) -> None:
        with self._lock:
            if self._wanted and time.monotonic() - self._began >= DELAY:
                self._open(done)
            if self._bar is not None:
                self._bar.update(done - self._bar.n)

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
