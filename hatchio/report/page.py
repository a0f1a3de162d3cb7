"""One self-contained HTML page on a job's I/O, or on what changed between two jobs."""

from __future__ import annotations

import base64
import io
from collections.abc import Iterable, Sequence
from importlib import resources
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.image import imsave

from .. import __version__
from ..base.errors import require
from ..base.text import escape_surrogates, moment, printable, seconds, size
from ..formats.dxt.analysis import questions
from ..formats.dxt.filters import Filter
from ..formats.dxt.findings import Finding, evidence_of
from ..formats.dxt.model import Requests
from ..plot import style
from ..plot.boxes import Boxes
from ..table.result import model_of

if TYPE_CHECKING:
    from ..formats.dxt.result import IOTrace

_TOP_FILES = 12
_QUICKLY = {"compress_level": 1}


def _rate(value: float) -> str:
    return f"{size(value)}/s" if np.isfinite(value) else "unknown"


_FORMATS: dict[str, Any] = {
    "requests": "{:,.0f}".format,
    "bytes": size,
    "busy": seconds,
    "bandwidth": _rate,
}


def _embedded(png: io.BytesIO) -> str:
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()


def _picture(trace: IOTrace, height: float, **options: Any) -> str:
    figure = Figure((10, height))
    [ax] = style.lay_out(figure, [1])
    trace.plot(ax=ax, **options)
    figure.savefig(png := io.BytesIO(), format="png", dpi=120, pil_kwargs=_QUICKLY)
    return _embedded(png)


def _proofs(requests: Requests, findings: Sequence[Finding]) -> list[str]:
    """For each finding, a small timeline of its requests among all the others."""
    if not findings:
        return []
    pictures = []
    for finding in findings:
        colors = [style.PALE_GREY, style.VERMILION]
        boxes = Boxes(
            requests["start"], requests["end"], requests.process, evidence_of(finding)[1], colors
        )
        height = min(max(12 * requests.process_count, 24), 120)
        imsave(png := io.BytesIO(), boxes.thumbnail(960, height), format="png", pil_kwargs=_QUICKLY)
        pictures.append(_embedded(png))
    return pictures


def _facts(trace: IOTrace) -> dict[str, str]:
    job, facts = trace.job, {}
    if len(model_of(trace).jobs) > 1:
        facts["logs"] = f"{len(model_of(trace).jobs):,}; the first is described here"
    known: dict[str, tuple[Any, Any]] = {
        "job": (job.id, str),
        "command": (job.command, str),
        "ranks": (job.ranks, "{:,}".format),
        "started": (job.start, moment),
        "run time": (job.run_time, seconds),
    }
    return facts | {name: form(value) for name, (value, form) in known.items() if value is not None}


def _totals(requests: Requests, by: str) -> dict[str, dict[str, float]]:
    """The figures of each group, by its name."""
    table = questions.totals(requests, by)
    names = table["file"] if by == "file" else map(" ".join, zip(table["module"], table[by]))
    return {name: {key: table[key][i] for key in _FORMATS} for i, name in enumerate(names)}


def _cells(totals: Iterable[tuple[str, dict[str, float]]]) -> list[list[str]]:
    return [[name, *(form(row[key]) for key, form in _FORMATS.items())] for name, row in totals]


def _describe(name: str, trace: IOTrace) -> dict[str, Any]:
    layer, findings = model_of(trace).of_one_module(Filter()), trace.findings()
    totals, files = _totals(model_of(trace).filtered(), "op"), _totals(layer, "file")
    kinds = {"Timeline": (4.6, "timeline"), "Heat map": (4, "heatmap")} if len(trace) else {}
    return {
        "name": escape_surrogates(name),
        "facts": _facts(trace),
        "warnings": trace.warnings,
        "partial": model_of(trace).is_partial,
        "figures": totals,
        "totals": _cells(totals.items()),
        "findings": findings,
        "proofs": _proofs(layer, findings),
        "span": " to ".join(f"{edge:.2f} s" for edge in layer.span()),
        "module": "MPI-IO" if len(layer) and layer["module"][0] else "POSIX",
        "pictures": {
            title: _picture(trace, height, kind=kind) for title, (height, kind) in kinds.items()
        },
        "files": _cells(sorted(files.items(), key=lambda file: -file[1]["busy"])[:_TOP_FILES]),
        "file_count": len(files),
    }


def _change(name: str, before: float, after: float, form: Any) -> list[str]:
    if not (np.isfinite(before) and np.isfinite(after)):
        verdict = ""
    elif before == after:
        verdict = "same"
    elif before <= 0 or after <= 0:
        verdict = "new" if before <= 0 else "gone"
    else:
        verdict = f"{after / before - 1:+.0%}" if after < 3 * before else f"×{after / before:,.1f}"
    return [name, form(before), form(after), verdict]


def _changes(traces: Sequence[IOTrace], jobs: list[dict[str, Any]]) -> list[list[str]]:
    before, after = (
        np.nan if trace.job.run_time is None else trace.job.run_time for trace in traces
    )
    rows = [_change("run time", before, after, seconds)]
    figures = [job["figures"] for job in jobs]
    for key in figures[0] | figures[1]:
        for name, form in _FORMATS.items():
            before, after = (each.get(key, {}).get(name, 0) for each in figures)
            rows.append(_change(f"{key}: {name}", before, after, form))
    stakes = [{each.kind: each.seconds for each in job["findings"]} for job in jobs]
    for kind in stakes[0] | stakes[1]:
        rows.append(
            _change(f"at stake: {kind}", stakes[0].get(kind, 0), stakes[1].get(kind, 0), seconds)
        )
    return rows


def _shown(value: Any) -> Any:
    """Control characters become visible. What a macro made is markup, and stays."""
    return value if hasattr(value, "__html__") else printable(value)


def render(names: Sequence[str], traces: Sequence[IOTrace]) -> str:
    """For one trace, or for an earlier and a later one."""
    environment = require("jinja2", "report").Environment(
        autoescape=True, finalize=_shown, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["seconds"] = seconds
    template = environment.from_string(
        resources.files(__package__).joinpath("report.html").read_text("utf-8")
    )
    jobs = list(map(_describe, names, traces))
    return template.render(
        jobs=jobs, changes=_changes(traces, jobs) if len(jobs) == 2 else None, version=__version__
    )
