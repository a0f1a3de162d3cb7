"""Findings: the faults that cost a job time, ranked by the seconds at stake."""

from __future__ import annotations

import html
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ....base.arrays import Array
from ....base.caching import cached
from ....base.text import NO_MATH, printable, seconds
from ..model import Requests
from .faults import Inspection, Thresholds

if TYPE_CHECKING:
    from ..result import IOTrace

PARTIAL = "The trace is partial, so its findings are too."


@dataclass(frozen=True, eq=False, repr=False)
class Finding:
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

    __module__ = "hatchio"

    kind: str
    seconds: float
    summary: str
    advice: str
    figures: dict[str, float]
    partial: bool
    _trace: IOTrace = field(kw_only=True)
    _mask: Array = field(kw_only=True)

    @cached
    def rows(self) -> IOTrace:
        """The requests that show it."""
        return self._trace[self._mask]

    def __repr__(self) -> str:
        note = " (partial trace)" if self.partial else ""
        title = f"{self.kind}, {seconds(self.seconds)} at stake{note}"
        return f"{title}: {printable(self.summary)}\n   {self.advice}"


class Findings(list[Finding]):
    """A list that reads well at a prompt and in a notebook."""

    partial = False

    def _notes(self) -> list[str]:
        return ["No findings."] * (not self) + [PARTIAL] * self.partial

    def __repr__(self) -> str:
        return "\n".join([*(f"{i}. {each!r}" for i, each in enumerate(self, 1)), *self._notes()])

    def _repr_html_(self) -> str:
        items = "".join(
            f"<li><strong>{each.kind}</strong>, {seconds(each.seconds)} at stake. "
            f"{html.escape(printable(each.summary))}<br><em>{html.escape(each.advice)}</em></li>"
            for each in self
        )
        return f'<div class="{NO_MATH}"><ol>{items}</ol>{" ".join(self._notes())}</div>'


def find(
    trace: IOTrace,
    requests: Requests,
    limits: Thresholds,
    ranks: int,
    run_time: float,
) -> Findings:
    """`requests` are all those of `trace`, and of one module. `ranks` counts idle ones too."""
    findings = Findings()
    findings.partial = partial = trace._is_partial
    if len(requests) == 0:
        return findings
    inspection = Inspection(requests, limits, ranks, run_time, trace._cohorts())
    for fault in sorted(inspection.faults(), key=lambda fault: -fault.seconds):
        text = fault.kind, fault.seconds, fault.summary, fault.advice
        findings.append(Finding(*text, fault.figures, partial, _trace=trace, _mask=fault.mask))
    return findings
