"""A table of calls that prints its Unix times in full."""

from __future__ import annotations

from typing import Any

import pandas as pd


class CallsFrame(pd.DataFrame):
    """A DataFrame in all but its display, where pandas would round every time to 1.798196e+09."""

    @property
    def _constructor(self) -> type[CallsFrame]:
        return CallsFrame

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return pd.DataFrame, (pd.DataFrame(self),)

    def _for_display(self) -> Any:
        """Pandas prints its nullable floats without an exponent."""
        times = {
            name: "Float64"
            for name, dtype in self.dtypes.items()
            if name in ("start", "end") and dtype == "float64"
        }
        return pd.DataFrame(self).astype(times)

    def __repr__(self) -> str:
        return repr(self._for_display())

    def _repr_html_(self) -> str | None:
        return self._for_display()._repr_html_()
