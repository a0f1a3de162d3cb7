"""A finding, and a ranked list of them that says what was examined."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ....base.arrays import Array
from ....base.objects import cached
from ....base.storing import State, Storable, Stored
from ....base.text import NO_MATH, percent, printable, seconds
from ....graph.labels import short_path

if TYPE_CHECKING:
    import pandas as pd

_MOST_NAMED, _LEAST_SHARE = 3, 0.01
_PARTIAL = "The input is partial, so the findings are too."


@dataclass(frozen=True)
class CodeLine(Storable):
    """A line of a program, and its share of what a finding blames."""

    function: str
    file: str
    line: int
    share: float

    def __str__(self) -> str:
        place = f" ({short_path(self.file)}:{self.line})" if self.line else ""
        return self.function + place


@dataclass(frozen=True, eq=False, repr=False)
class Finding(Stored):
    """One reason why a job is slow.

    Attributes
    ----------
    kind : str
        Such as "small requests", "repeated writes" or "straggler". The manual's page on I/O
        analysis lists them all. Of several with one cause, the summary mentions the others.
    seconds : float
        The time lost by the process that lost most. Findings can share requests, so do not add
        their seconds.
    summary, advice : str
    figures : dict
    partial : bool
        Whether the trace or the counters lack I/O that the job did.
    code : list
        The places that caused it, heaviest first, each with ``function``, ``file``, ``line`` and
        ``share``. What the shares lack of 1 was seen by no sample. It is empty without samples.
    regions : dict
        Likewise the share of each region, in a run that marks any.
    """

    kind: str
    seconds: float
    summary: str
    advice: str
    figures: dict[str, float]
    partial: bool
    code: list[CodeLine] = field(default_factory=list, kw_only=True)
    regions: dict[str, float] = field(default_factory=dict, kw_only=True)
    _trace: Any = field(kw_only=True)  # the result that was examined
    _mask: Array = field(kw_only=True)

    @cached
    def rows(self) -> Any:
        """The evidence: an :class:`IOTrace` of the requests that show it.

        For a finding from the counters, a :class:`DarshanLog` of the files that show it, with
        their layouts. For one from samples, a :class:`StackProfile` of those.
        """
        return self._trace[self._mask]

    def _restore(self, state: State) -> None:
        super()._restore({"code": [], "regions": {}} | state)

    def __repr__(self) -> str:
        note = " (partial)" if self.partial else ""
        title = f"{self.kind}, {seconds(self.seconds)} at stake{note}"
        lines = [self.summary, *origins_of(self), self.advice]
        return f"{title}: " + "\n   ".join(map(printable, lines))


def origins_of(finding: Finding) -> list[str]:
    """Sentences on the code and the regions that caused a finding, as far as they are known."""

    def listed(shares: list[tuple[str, float]]) -> str:
        named = [f"{name} {percent(share)}" for name, share in shares[:_MOST_NAMED]]
        more = len(shares) - _MOST_NAMED
        return ", ".join(named) + (f", and {more:,} more" if more > 0 else "")

    sentences = []
    if finding.code:
        unseen = 1 - sum(each.share for each in finding.code)
        rest = f"; no sample saw {percent(unseen)}" if unseen >= _LEAST_SHARE else ""
        shares = [(str(each), each.share) for each in finding.code if each.share >= _LEAST_SHARE]
        sentences.append(f"Code: {listed(shares) or 'no line stands out'}{rest}.")
    if finding.regions:
        sentences.append(f"Regions: {listed(list(finding.regions.items()))}.")
    return sentences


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

    def to_pandas(self) -> pd.DataFrame:
        """A row for each finding, with the ``function``, ``file`` and ``line`` most to blame."""
        import pandas as pd

        own, of_code = (
            ["kind", "seconds", "summary", "advice", "partial"],
            ["function", "file", "line"],
        )
        rows = [
            {name: getattr(each, name) for name in own} | (vars(each.code[0]) if each.code else {})
            for each in self
        ]
        return pd.DataFrame(rows, columns=own + of_code).astype({"seconds": float, "line": "Int64"})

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
        import html

        items = "".join(
            f"<li><strong>{each.kind}</strong>, {seconds(each.seconds)} at stake. "
            f"{html.escape(printable(' '.join([each.summary, *origins_of(each)])))}<br>"
            f"<em>{html.escape(each.advice)}</em></li>"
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
