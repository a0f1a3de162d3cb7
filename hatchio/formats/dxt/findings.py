"""Findings: the faults that cost a job time, ranked by the seconds at stake."""

from __future__ import annotations

import html
from dataclasses import dataclass, field, fields
from typing import Any

from ...base.arrays import Array
from ...base.caching import cached
from ...base.storing import State, Stored
from ...base.text import NO_MATH, printable, seconds
from .analysis.faults import Fault

PARTIAL = "The trace is partial, so its findings are too."


@dataclass(frozen=True, eq=False, repr=False)
class Finding(Stored):
    """One reason why a job's I/O is slow.

    Attributes
    ----------
    kind : str
        "small requests", "misaligned", "random access", "repeated reads", "straggler",
        "single rank", "overloaded OST", "shared stripes" or "overlapping writes".
    seconds : float
        What it cost the process that it cost most. Findings can share requests, so do not add
        their seconds.
    summary, advice : str
    figures : dict
    partial : bool
        Whether the trace lacks requests that the job made.
    """

    kind: str
    seconds: float
    summary: str
    advice: str
    figures: dict[str, float]
    partial: bool
    _trace: Any = field(kw_only=True)
    _mask: Array = field(kw_only=True)

    @cached
    def rows(self) -> Any:
        """The requests that show it, as an :class:`IOTrace`."""
        return self._trace[self._mask]

    def _state(self) -> State:
        return {each.name.removeprefix("_"): getattr(self, each.name) for each in fields(self)}

    def _restore(self, state: State) -> None:
        vars(self).update({each.name: state[each.name.removeprefix("_")] for each in fields(self)})

    def __repr__(self) -> str:
        note = " (partial trace)" if self.partial else ""
        title = f"{self.kind}, {seconds(self.seconds)} at stake{note}"
        return f"{title}: {printable(self.summary)}\n   {self.advice}"


class Findings(Stored, list[Finding]):
    """A list that reads well at a prompt and in a notebook."""

    partial = False

    def _state(self) -> State:
        return {"findings": list(self), "partial": self.partial}

    def _restore(self, state: State) -> None:
        self.extend(state.get("findings", []))
        self.partial = state["partial"]

    def _notes(self) -> list[str]:
        notes = [] if self else ["No findings."]
        return [*notes, PARTIAL] if self.partial else notes

    def __repr__(self) -> str:
        return "\n".join([*(f"{i}. {each!r}" for i, each in enumerate(self, 1)), *self._notes()])

    def _repr_html_(self) -> str:
        items = "".join(
            f"<li><strong>{each.kind}</strong>, {seconds(each.seconds)} at stake. "
            f"{html.escape(printable(each.summary))}<br><em>{html.escape(each.advice)}</em></li>"
            for each in self
        )
        return f'<div class="{NO_MATH}"><ol>{items}</ol>{" ".join(self._notes())}</div>'


def mask_of(finding: Finding) -> Array:
    """Which requests of the examined module show it."""
    return finding._mask


def findings_of(faults: list[Fault], examined: Any, *, partial: bool) -> Findings:
    """`examined` is the trace that the faults' masks are of."""
    findings = Findings(
        Finding(
            kind=fault.kind,
            seconds=fault.seconds,
            summary=fault.summary,
            advice=fault.advice,
            figures=fault.figures,
            partial=partial,
            _trace=examined,
            _mask=fault.mask,
        )
        for fault in faults
    )
    findings.partial = partial
    return findings
