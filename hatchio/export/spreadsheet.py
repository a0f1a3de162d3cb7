"""CSV in which text from a file stays text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..base.output import Path, replacing

if TYPE_CHECKING:
    import pandas as pd


def as_text(label: str) -> str:
    """A spreadsheet shows a cell with a leading apostrophe, where it would run a formula."""
    risky = label.startswith(("\t", "\r")) or label.lstrip("' \n").startswith(("=", "+", "-", "@"))
    return "'" + label if risky else label


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """All text in the frame must be categorical."""
    for name in frame.select_dtypes("category"):
        labels = frame[name].cat.categories
        frame[name] = frame[name].map(dict(zip(labels, map(as_text, labels))))
    with replacing(path) as file:
        # With CRLF as the line end, the writer quotes a CR in a name as well as an LF.
        frame.to_csv(file, index=False, encoding="utf-8", lineterminator="\r\n")
