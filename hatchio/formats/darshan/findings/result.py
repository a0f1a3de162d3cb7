"""A finding, and a ranked list of them that says what was examined."""

from __future__ import annotations

import html
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ....base.arrays import Array
from ....base.caching import cached
from ....base.storing import State, Stored
from ....base.text import NO_MATH, printable, seconds

_PARTIAL = "The input is partial, so the findings are too."


@dataclass(frozen=True, eq=False, repr=False)
class Finding(Stored):
    """One reason why a job's I/O is slow.

    Attributes
    ----------
    kind : str
        "small requests", "misaligned", "random access", "repeated reads", "read-modify-write",
        "straggler", "single rank", "overloaded OST", "shared stripes" or "overlapping writes".
        From the counters also "metadata", "fsync", "STDIO", "independent MPI-IO",
        "imbalanced file" or "one stripe".
    seconds : float
        The time lost by the process that lost most. Findings can share requests, so do not add
        their seconds.
    summary, advice : str
    figures : dict
    partial : bool
        Whether the trace or the counters lack I/O that the job did.
    """

    kind: str
    seconds: float
    summary: str
    advice: str
    figures: dict[str, float]
    partial: bool
    _trace: Any = field(kw_only=True)  # the IOTrace or DarshanLog that was examined
    _mask: Array = field(kw_only=True)

    @cached
    def rows(self) -> Any:
        """The evidence: an :class:`IOTrace` of the requests that show it.

        For a finding from the counters, a :class:`DarshanLog` of the files that show it, with
        their layouts.
        """
        return self._trace[self._mask]

    def __repr__(self) -> str:
        note = " (partial)" if self.partial else ""
        title = f"{self.kind}, {seconds(self.seconds)} at stake{note}"
        return f"{title}: {printable(self.summary)}\n   {self.advice}"


class Findings(Stored, list[Finding]):
    """A list of :class:`Finding`, the costliest first, with what was examined.

    Attributes
    ----------
    examined : str
        What was examined, and what could not be seen.
    coverage : float or None
        The share of the job's I/O time that lies in the trace. Only the counters can tell.
    partial : bool
        Whether the trace or the counters lack I/O that the job did.
    """

    examined = ""
    coverage: float | None = None
    partial = False

    def _state(self) -> State:
        about = {"partial": self.partial, "examined": self.examined, "coverage": self.coverage}
        return {"findings": list(self), **about}

    def _restore(self, state: State) -> None:
        self.extend(state.get("findings", []))
        self.partial = state["partial"]
        self.examined, self.coverage = state.get("examined", ""), state.get("coverage")

    def _notes(self) -> list[str]:
        notes = [] if self else ["No findings."]
        if self.examined:
            notes.append(self.examined)
        if self.partial:
            notes.append(_PARTIAL)
        return notes

    def __repr__(self) -> str:
        return "\n".join([*(f"{i}. {each!r}" for i, each in enumerate(self, 1)), *self._notes()])

    def _repr_html_(self) -> str:
        items = "".join(
            f"<li><strong>{each.kind}</strong>, {seconds(each.seconds)} at stake. "
            f"{html.escape(printable(each.summary))}<br><em>{html.escape(each.advice)}</em></li>"
            for each in self
        )
        notes = html.escape(" ".join(self._notes()))
        return f'<div class="{NO_MATH}"><ol>{items}</ol>{notes}</div>'


def evidence_of(finding: Finding) -> tuple[Any, Array]:
    """The result that was examined, and a mask of its rows that show the finding."""
    return finding._trace, finding._mask


def ranked(
    found: Iterable[Finding], examined: list[str], *, partial: bool, coverage: float | None = None
) -> Findings:
    """The findings in order of their seconds, with the sentences on what was examined."""
    findings = Findings(sorted(found, key=lambda finding: -finding.seconds))
    findings.examined, findings.partial, findings.coverage = " ".join(examined), partial, coverage
    return findings
