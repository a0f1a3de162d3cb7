"""The page on a run: its code, memory and I/O on one clock. Or on what changed between two."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ..base.errors import warn
from ..base.text import escape_surrogates, seconds, size
from ..formats.darshan.findings.result import evidence_of
from ..formats.darshan.result import IOTrace
from ..formats.regions.clock import Clock
from ..formats.regions.doubts import percent
from ..formats.run import causes, summary
from ..formats.run.model import Recorded
from ..formats.run.result import Run
from ..table.result import model_of
from . import job, run_tables, templates
from .changes import changes
from .run_pictures import Pictures
from .tables import Figure, Table

_MOST_CAUSES = 4
_LEADS = {
    causes.REQUESTS: "Regions, by the time of these requests",
    causes.FILES: "Regions, by the time of all requests to these files",
    causes.OPENS: "Regions in which these files were first opened",
}


@dataclass(kw_only=True)
class Page:
    """`absent` says why a part was not recorded, and `remarks` where each finding arose."""

    name: str
    title: str
    warnings: list[str]
    facts: dict[str, str]
    absent: dict[str, str]
    timeline: str
    flame: str
    regions: Table | None
    functions: Table | None
    processes: Table
    figures: dict[str, Figure]
    io: job.Content | None = None
    remarks: list[str] = field(default_factory=list)


def _remark(found: causes.Causes) -> str:
    shares = [f"{name} ({percent(share)})" for name, share in found.shares[:_MOST_CAUSES]]
    if len(found.shares) > _MOST_CAUSES:
        shares.append(f"and {len(found.shares) - _MOST_CAUSES:,} more")
    return f"{_LEADS[found.basis]}: {', '.join(shares)}." if shares else ""


def _on_the_runs_clock(content: job.Content, recorded: Recorded, pictures: Pictures) -> job.Content:
    """Darshan's own pictures count from another start, so the page has none of them."""
    proofs = list(content.proofs)
    for i, finding in enumerate(content.findings):
        examined, mask = evidence_of(finding)
        if isinstance(examined, IOTrace):
            proofs[i] = pictures.proof(recorded.with_ranks(model_of(examined)), mask)
    sections = [section for section in content.sections if not section.picture]
    return replace(content, proofs=proofs, sections=sections)


def _figures(recorded: Recorded) -> dict[str, Figure]:
    figures = {"run time": Figure(summary.duration(recorded), seconds)}
    if recorded.memory is not None:
        figures["peak memory"] = Figure(recorded.memory.peak() * 2**20, size)
    return figures


def describe(name: str, run: Run) -> Page:
    recorded = model_of(run)
    regions, requests = recorded.region_calls, recorded.requests
    clock = None if regions is None or requests is None else Clock(regions, requests, None)
    doubts = [] if clock is None else clock.notes
    warn(doubts)
    pictures = Pictures(recorded, clock)
    parts = {"profile": run.profile, "memory": run.memory, "regions": run.regions, "io": run.io}
    page = Page(
        name=escape_surrogates(name),
        title=summary.title_of(recorded),
        warnings=[*run.warnings, *map(str, doubts)],
        facts=summary.facts_of(recorded),
        absent={key: recorded.why_absent(key) for key, part in parts.items() if part is None},
        timeline=pictures.timeline(),
        flame=pictures.flame(),
        regions=run_tables.regions(recorded, clock),
        functions=run_tables.functions(recorded),
        processes=run_tables.processes(recorded),
        figures=_figures(recorded),
    )
    if run.io is not None:
        page.io = _on_the_runs_clock(job.describe(name, run.io), recorded, pictures)
        page.warnings = list(dict.fromkeys([*page.warnings, *page.io.warnings]))
        if clock is not None and recorded.has_regions:
            found = (causes.causes_of(recorded, clock, each) for each in page.io.findings)
            page.remarks = list(map(_remark, found))
    return page


def render_run(names: Sequence[str], runs: Sequence[Run]) -> str:
    """For one run, or for an earlier and a later one."""
    pages = list(map(describe, names, runs))
    tables = []
    if len(pages) == 2:
        before, after = pages
        tables = run_tables.changes(
            model_of(runs[0]), model_of(runs[1]), before.figures, after.figures
        )
        if before.io is not None and after.io is not None:
            of_io = changes(before.io, after.io)
            rows = [row for row in of_io.rows if row[0] != "run time"]  # Darshan's is shorter
            tables.append(replace(of_io, header=["I/O", *of_io.header[1:]], rows=rows))
    return templates.render("run.html", pages=pages, changes=tables)
