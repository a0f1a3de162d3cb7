"""What a result says about itself, in a terminal and in a notebook."""

from __future__ import annotations

from dataclasses import field

from ..base.objects import light_dataclass
from ..base.text import NO_MATH, printable

_WIDEST = 160
_MOST_WARNINGS = 8


def _clip(text: object) -> str:
    text = printable(text)
    return text if len(text) <= _WIDEST else text[: _WIDEST - 1] + "…"


@light_dataclass()
class Summary:
    """A title, some facts, and a small table whose first row is its header."""

    title: str
    facts: dict[str, str] = field(default_factory=dict)
    table: list[list[str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def _warnings(self) -> list[str]:
        more = len(self.warnings) - _MOST_WARNINGS
        shown = [printable(text) for text in self.warnings[:_MOST_WARNINGS]]
        return [*shown, f"and {more} more"] if more > 0 else shown

    def text(self) -> str:
        lines = [_clip(self.title)]
        width = max(map(len, self.facts), default=0)
        lines += [f"  {name:<{width}}  {_clip(value)}" for name, value in self.facts.items()]
        if len(self.table) > 1:
            rows = [[_clip(cell) for cell in row] for row in self.table]
            first, *widths = (max(map(len, column)) for column in zip(*rows))
            lines.append("")
            for label, *figures in rows:
                lines.append("  ".join(["", label.ljust(first), *map(str.rjust, figures, widths)]))
        return "\n".join(lines + [f"  warning: {text}" for text in self._warnings()])

    def html(self) -> str:
        from html import escape

        def cell(tag: str, text: str, side: str = "left") -> str:
            return f'<{tag} style="text-align:{side}">{escape(_clip(text))}</{tag}>'

        parts = [
            f'<div class="{NO_MATH}">',
            cell("strong", self.title),
            "<table>",
        ]
        parts += [
            f"<tr>{cell('th', name)}{cell('td', value)}</tr>" for name, value in self.facts.items()
        ]
        parts.append("</table><table>")
        for i, row in enumerate(self.table if len(self.table) > 1 else []):
            cells = (
                cell("td" if i else "th", text, "right" if j else "left")
                for j, text in enumerate(row)
            )
            parts.append(f"<tr>{''.join(cells)}</tr>")
        parts.append("</table>")
        parts += [f"<p><strong>Warning:</strong> {escape(text)}</p>" for text in self._warnings()]
        return "".join([*parts, "</div>"])
