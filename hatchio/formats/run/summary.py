"""What a Run says about itself."""

from __future__ import annotations

import shlex

import numpy as np

from ...base.text import moment, plural, seconds, shorten, size
from ...table.result import model_of
from ...table.summary import Summary
from ..darshan.summary import headline
from ..pstats.result import CallProfile
from ..pstats.summary import cost_of
from ..pstats.summary import summarize as summarize_profile
from ..regions.model import Regions
from ..stacks.summary import Account, extent
from .findings.missed import missed
from .findings.traffic import Traffic
from .memory import total_peak
from .model import Recorded


def _memory(recorded: Recorded) -> str:
    if np.isnan(recorded["peak"]).all():
        return "no samples"
    row = int(np.nanargmax(recorded["peak"]))
    text = f"peak {size(recorded['peak'][row] * 2**20)}"
    if len(recorded) == 1:
        return text
    whose = "a child of rank" if recorded["parent"][row] else "rank"
    text += f", in {whose} {recorded['rank'][row]}"
    if not recorded.samples:
        return text
    text += f"; {size(total_peak(recorded) * 2**20)} in all processes at once"
    if recorded.sharing:
        return f"{text}, with shared pages counted once"
    return f"{text}, with any shared pages counted in each" if recorded["parent"].any() else text


def _commands(recorded: Recorded) -> str:
    cpu = sum(cpu for cpu, _ in recorded.commands)
    peak = max((peak for _, peak in recorded.commands), default=0)
    parts = [f"peak {size(peak * 2**20)}"] if peak else []
    if cpu >= 0.05:
        parts.append(f"{seconds(cpu)} of CPU time")
    return ", ".join(parts)


def _regions(regions: Regions) -> str:
    if len(regions) == 0:
        return "none. hatchio.tracing.region marks them"
    names = regions.categories["name"]
    own, used = regions.own_time_of_names(), len(np.unique(regions["name"]))
    most = f"{shorten(names[own.argmax()], 40)}, {seconds(own.max())}"
    return f"{plural(len(regions), 'call')} of {plural(used, 'region')}; most own time: {most}"


def _profile(profile: CallProfile) -> str:
    functions, text = model_of(profile), seconds(np.nansum(profile.columns["time"]))
    return f"{text}; {cost_of(functions)}" if functions.slowdown else text


def _io(recorded: Recorded) -> dict[str, str]:
    """Darshan's totals, and the kernel's where Darshan has none or too few."""
    io, stacks = recorded.io, recorded.stack_samples
    facts = {"io": recorded.why_absent("io") if io is None else headline(model_of(io).asked())}
    if not stacks:
        return facts
    traffic = Traffic(stacks)
    if io is None:
        counted = f"{traffic.totals()}, as the kernel counts{traffic.apart()}"
        facts = {"io": counted, "Darshan": facts["io"]}
    elif lacking := missed(recorded, traffic):
        facts["io"] += f". The kernel counts {traffic.totals()}"
        facts["Darshan missed"] = lacking
    if line := traffic.mapped():
        facts["unseen"] = f"mapped files, as in {line}"
    return facts


def duration(recorded: Recorded) -> float:
    """From the first start to the last end; NaN if a rank has none."""
    ends = recorded["end"][(recorded["parent"] == 0) | ~np.isnan(recorded["end"])]
    return float(ends.max() - recorded["start"].min()) if len(ends) else np.nan


def account_of(recorded: Recorded) -> Account | None:
    return Account(stacks) if (stacks := recorded.stack_samples) else None


def facts_of(recorded: Recorded, account: Account | None) -> dict[str, str]:
    facts = {"folder": recorded.folder}
    if recorded.job:
        facts["job"] = recorded.job
    if len(recorded):
        facts["started"] = moment(recorded.origin + recorded["start"].min())
        if np.isfinite(lasted := duration(recorded)):
            facts["started"] += f", for {seconds(lasted)}"
    stacks, regions = recorded.stack_samples, recorded.region_calls
    parts: dict[str, str | None] = {}
    if "stacks" in recorded.recordings or "profile" not in recorded.recordings:
        parts["stacks"] = None if stacks is None else extent(stacks)
    if "profile" in recorded.recordings:
        parts["profile"] = None if recorded.profile is None else _profile(recorded.profile)
    parts |= {
        "memory": None if recorded.memory is None else _memory(recorded),
        "regions": None if regions is None else _regions(regions),
    }
    facts |= {name: text or recorded.why_absent(name) for name, text in parts.items()}
    facts |= _io(recorded)
    if commands := _commands(recorded):
        facts["commands"] = commands
    if len(recorded) > 1:
        facts["times"] = "those of all processes are added up"
    return facts if account is None else facts | account.facts()


def title_of(recorded: Recorded) -> str:
    children = int(np.count_nonzero(recorded["parent"]))
    is_cell = recorded.command[:1] == ["%%hatchio"]
    parts = [shorten((" ".join if is_cell else shlex.join)(recorded.command), 80)]
    if len(recorded) - children > 1:
        parts.append(plural(len(recorded) - children, "rank"))
    if children:
        parts.append(plural(children, "child process"))
    return ", ".join(parts)


def summarize(recorded: Recorded) -> Summary:
    account = account_of(recorded)
    summary = Summary(f"Run: {title_of(recorded)}", facts_of(recorded, account))
    if account is not None:
        summary.table = account.table()
    elif recorded.profile is not None:
        summary.table = summarize_profile(model_of(recorded.profile)).table
    return summary
