"""One self-contained HTML page on a job's I/O, or on what changed between two jobs."""

from __future__ import annotations

import base64
import io
from collections.abc import Sequence
from importlib import resources
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import __version__
from .._errors import require
from .._text import escape_surrogates, moment, printable, seconds, size

if TYPE_CHECKING:
    from ..sources.iotrace import IOTrace

_TOP_FILES = 12


def _rate(value: float) -> str:
    return f"{size(value)}/s" if np.isfinite(value) else "unknown"


_FORMATS: dict[str, Any] = {
    "requests": "{:,.0f}".format,
    "bytes": size,
    "busy": seconds,
    "bandwidth": _rate,
}


def _picture(trace: IOTrace, height: float, **options: Any) -> str:
    from matplotlib.figure import Figure

    from ..plot.style import lay_out

    figure = Figure((10, height))
    [ax] = lay_out(figure, [1])
    trace.plot(ax=ax, **options)
    data = io.BytesIO()
    figure.savefig(
        data, format="png", dpi=120, metadata={"Software": None}, pil_kwargs={"compress_level": 3}
    )
    return "data:image/png;base64," + base64.b64encode(data.getvalue()).decode()


def _facts(trace: IOTrace) -> dict[str, str]:
    job, facts = trace.job, {}
    if len(trace._jobs) > 1:
        facts["logs"] = f"{len(trace._jobs):,}; the first is described here"
    known: dict[str, tuple[Any, Any]] = {
        "job": (job.id, str),
        "command": (job.command, str),
        "ranks": (job.ranks, "{:,}".format),
        "started": (job.start, moment),
        "run time": (job.run_time, seconds),
    }
    return facts | {name: form(value) for name, (value, form) in known.items() if value is not None}


def _cells(row: Any) -> list[str]:
    return [form(row[name]) for name, form in _FORMATS.items()]


def _describe(name: str, trace: IOTrace) -> dict[str, Any]:
    layer = trace._of_one_module({})
    totals, files = trace.totals(by="op"), layer.totals(by="file").nlargest(_TOP_FILES, "busy")
    findings = trace.findings()
    return {
        "name": escape_surrogates(name),
        "facts": _facts(trace),
        "warnings": trace.warnings,
        "partial": trace._is_partial,
        "figures": totals.set_index(["module", "op"]),
        "totals": [
            [f"{row['module']} {row['op']}", *_cells(row)] for row in totals.to_dict("records")
        ],
        "findings": findings,
        "proofs": [
            _picture(each.rows, 3, kind="offsets" if each.kind == "random access" else "timeline")
            for each in findings[:3]
        ],
        "module": "MPI-IO" if len(layer) and layer.columns["module"][0] else "POSIX",
        "pictures": {
            "Timeline": _picture(trace, 4.6),
            "Heat map": _picture(trace, 4, kind="heatmap"),
        }
        if len(trace)
        else {},
        "files": [[row["file"], *_cells(row)] for row in files.to_dict("records")],
        "file_count": len(layer._used("file")),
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
    for key in dict.fromkeys([*figures[0].index, *figures[1].index]):
        for name, form in _FORMATS.items():
            before, after = (each[name].get(key, 0) for each in figures)
            rows.append(_change(f"{' '.join(key)}: {name}", before, after, form))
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
