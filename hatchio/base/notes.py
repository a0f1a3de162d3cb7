"""What is wrong with an input that could still be read. It is data until it is shown."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from .objects import light_dataclass
from .text import printable

if TYPE_CHECKING:
    from .. import _core

_MOST_PATHS = 3


@light_dataclass()
class Note:
    """One warning.

    `lost` says that records are missing, and not merely in doubt. Notes of one `kind` say the same,
    though their texts may differ, so only one is shown. Without one, a note is a kind of its own.
    """

    text: str
    lost: bool = False
    kind: str = ""
    paths: tuple[str, ...] = ()
    refused: tuple[str, str] | None = None  # the path of a file that was skipped, and why

    def __post_init__(self) -> None:
        self.kind = self.kind or self.text

    @classmethod
    def of_engine(cls, note: _core.EngineNote) -> Note:
        text = note["text"]
        if note["count"] > 1:
            text += f" (and {note['count'] - 1:,} more like it)"
        return cls(text, lost=note["lost"])

    def about(self, path: str) -> Note:
        return replace(self, paths=(path,))

    def __str__(self) -> str:
        if not self.paths:
            return printable(self.text)
        if len(self.paths) <= _MOST_PATHS:
            return printable(f"{', '.join(self.paths)}: {self.text}")
        return printable(f"{self.paths[0]} and {len(self.paths) - 1} other files: {self.text}")


def merge(notes: Iterable[Note]) -> list[Note]:
    """Say once what many files share."""
    alike: dict[str, list[Note]] = {}
    for note in notes:
        alike.setdefault(note.kind, []).append(note)
    return [
        replace(each[0], paths=tuple(dict.fromkeys(path for note in each for path in note.paths)))
        for each in alike.values()
    ]


def news(notes: Iterable[Note], said: Iterable[Note]) -> list[Note]:
    """The notes of the kinds that have not been said."""
    kinds = {note.kind for note in said}
    return [note for note in notes if note.kind not in kinds]
