"""What a StackProfile says about itself: where the time, the memory and the I/O went."""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array, add_up, group, order_within, rows_of_each
from ...base.text import percent, plural, seconds, shorten, size
from ...graph.labels import short_path
from ...graph.table import COUNT, SECONDS
from ...table.summary import Summary
from . import usage
from .model import NO_UNIT, UNREADABLE, Stacks
from .outline import IMPORT, OWN, Outline, is_passive

_MOST_OWN, _MOST_LIBRARIES, _MOST_MOVERS, _MOST_STEPS, _MOST_RUNS = 6, 3, 3, 4, 8
_SMALL_SHARE = 0.01
_FEW_SAMPLES = 200  # with which a share of a half is good to 7 points, 19 times in 20
_MUCH_LATE, _MUCH_UNREADABLE = 0.1, 0.02
_NEAR_PEAK = 0.95  # of the rise. The last few pages often come long after the bulk.
_LEAST_RISE = 1.0  # MiB
_LEAST_BYTES = 16 << 10
_LONGEST_LINE = 200
_IMPORTS = "imports"


class Origin(NamedTuple):
    """What the samples of one site are put down to."""

    function: str
    file: str
    line: int
    call: str  # that which leaves the user's code, if any
    is_own: bool
    library: str  # the innermost function, if it is a library's


class Row(NamedTuple):
    """The time of one function. `name` has no line, which an edit would move."""

    name: str
    label: str
    time: float
    cpu: float
    sites: Array


class Account:
    """The samples summed by the function that answers for them. Passive ones are kept apart."""

    def __init__(self, stacks: Stacks) -> None:
        self.stacks, self.outline = stacks, Outline.of(stacks)
        self.is_compiled = usage.is_compiled(stacks)
        self.places = self._places()
        active = np.where(is_passive(stacks), -1, stacks.site)
        self.samples = int(np.count_nonzero((active >= 0) & (stacks["time"] > 0)))
        self.time = add_up(active, stacks["time"], len(self.places))
        self.cpu = add_up(active, stacks["cpu"], len(self.places))

    def _places(self) -> list[Origin]:
        stacks, steps = self.stacks, self.outline.steps
        innermost = stacks.contexts.columns["frame"][stacks.sites.columns["context"]]
        answering = stacks.frames.values(["function", "file", "line", "text"], stacks.answerable)
        inner = stacks.frames.values(["function", "file"], innermost)
        places = []
        for site, (function, file, line, text) in enumerate(zip(*answering.values())):
            step = steps[self.outline.of_site[site]]
            library = function_in(inner["function"][site], inner["file"][site])
            if step.kind == IMPORT:
                library = _IMPORTS
            elif stacks.is_own[innermost[site]]:
                library = ""
            call = steps[step.entry].name if step.own >= 0 and step.kind != OWN else ""
            if spelled := call and re.search(
                rf"[\w.]+\.{re.escape(call)}(?=\()", text[:_LONGEST_LINE]
            ):
                call = spelled[0]
            function = steps[step.own].name if step.own >= 0 else function
            places.append(Origin(function, short_path(file), line, call, step.own >= 0, library))
        return places

    def _rows(self, names: list[str]) -> list[tuple[str, Array]]:
        """The sites of each name that is not empty, most time first."""
        sites: dict[str, list[int]] = {}
        for site in np.flatnonzero(self.time).tolist():
            sites.setdefault(names[site], []).append(site)
        named = [(name, np.array(each)) for name, each in sites.items() if name]
        return sorted(named, key=lambda each: -self.time[each[1]].sum())

    def own(self) -> list[Row]:
        """The user's functions with what they call in libraries, and each one's busiest line."""
        if self.is_compiled:
            return []
        rows = []
        names = [
            function_in(each.function, each.file) if each.is_own else "" for each in self.places
        ]
        for name, sites in self._rows(names):
            lines, calls = Counter[int](), Counter[tuple[int, str]]()
            for site in sites.tolist():
                place = self.places[site]
                lines[place.line] += self.time[site]
                calls[place.line, place.call] += self.time[site]
            line = max(lines, key=lines.__getitem__)
            call = max((each for each in calls if each[0] == line), key=calls.__getitem__)[1]
            label = _located(place._replace(line=line, call=call))
            rows.append(Row(name, label, self.time[sites].sum(), self.cpu[sites].sum(), sites))
        return rows

    def libraries(self) -> list[Row]:
        """The functions of libraries, whoever called them."""
        return [
            Row(name, name, self.time[sites].sum(), self.cpu[sites].sum(), sites)
            for name, sites in self._rows([place.library for place in self.places])
        ]

    def _by_function(self, of_site: Array) -> list[tuple[str, float]]:
        sums = Counter[str]()
        for site in np.flatnonzero(of_site).tolist():
            sums[_short(self.places[site])] += of_site[site]
        return list(sums.most_common())

    def _movers(self, column: str) -> str:
        """Who read or wrote most, unless it was only imports."""
        sums = self._by_function(self.stacks.by_site(self.stacks[column]))
        least = max(_SMALL_SHARE * sum(moved for _, moved in sums), _LEAST_BYTES)
        shown = [each for each in sums[:_MOST_MOVERS] if each[1] >= least]
        if all(name == _IMPORTS for name, _ in shown):
            return ""
        return ", ".join(f"{name} {size(moved)}" for name, moved in shown)

    def _peak(self) -> str:
        """The stack that reached the highest peak. What a child inherits is not its doing."""
        stacks, recordings = self.stacks, self.stacks.recordings.columns
        rows = np.flatnonzero(stacks["growth"])
        if len(rows) == 0:
            return ""
        began_with = np.where(recordings["parent"], 0, recordings["resident"])
        resident = dict(zip(zip(recordings["rank"], recordings["pid"]), began_with))
        process, firsts = group(stacks["rank"][rows], stacks["pid"][rows])
        peaks = []
        for each in rows_of_each(
            process, order_within(process, stacks["start"][rows]), len(firsts)
        ):
            risen = np.cumsum(stacks["growth"][rows[each]], dtype=float)
            until = rows[each[: np.argmax(risen >= _NEAR_PEAK * risen.max()) + 1]]
            row = until[-1]
            base = resident.get((stacks["rank"][row], stacks["pid"][row]), 0)
            if risen.max() >= _LEAST_RISE:
                peaks.append((base + risen.max(), risen.max(), until))
        if not peaks:
            return ""
        _, rise, until = max(peaks, key=lambda each: each[0])
        row = until[-1]
        place, path = self.places[stacks.site[row]], self.outline.of_site[stacks.site[row]]
        callers = [step.name for step in self.outline.path(path) if step.kind == OWN][:-1]
        callers = [shorten(name, 24) for name in callers if name != "<module>"]
        if len(callers) >= _MOST_STEPS:
            callers = ["…", *callers[1 - _MOST_STEPS :]]
        stack = " > ".join([*callers, _located(place)])
        whose = f" of rank {stacks['rank'][row]}" if len(stacks.processes) > 1 else ""
        when = seconds(stacks["start"][row] + stacks["time"][row])
        grown = add_up(stacks.site[until], stacks["growth"][until], len(self.places))
        most, its_rise = self._by_function(grown)[0]
        cause = "" if most == _short(place) else f", of which {size(its_rise * 2**20)} in {most}"
        return f"{stack}{whose}, at {when}, after a rise of {size(rise * 2**20)}{cause}"

    def _left_out(self) -> str:
        passive = self.stacks.by_site(self.stacks["time"]) - self.time
        if passive.sum() <= _SMALL_SHARE * self.time.sum():
            return ""
        most = _located(self.places[int(passive.argmax())])
        return f"{seconds(passive.sum())} of threads that are idle or wait for others, as in {most}"

    def _doubts(self) -> str:
        doubts, recordings = [], self.stacks.recordings.columns
        if self.samples < _FEW_SAMPLES:
            doubts.append(f"they rest on only {plural(self.samples, 'sample')}")
        late, whole = recordings["late"].sum(), recordings["time"].sum()
        if late > _MUCH_LATE * whole > 0:
            doubts.append(f"the sampler was late for {percent(late / whole)} of the time")
        unread = self.time[[place.function == UNREADABLE for place in self.places]].sum()
        if unread > _MUCH_UNREADABLE * self.time.sum():
            doubts.append(f"{percent(unread / self.time.sum())} of the stacks were unreadable")
        return f"the shares are rough: {'; '.join(doubts)}" if doubts else ""

    def facts(self) -> dict[str, str]:
        """Only those that there is something to say about."""
        if self.is_compiled:
            return {"regions": "none, as the program is not Python", **usage.facts(self.stacks)}
        facts = {
            "peak in": self._peak(),
            "read by": self._movers("bytes_read"),
            "written by": self._movers("bytes_written"),
            "left out": self._left_out(),
            "caution": self._doubts(),
        }
        return {name: text for name, text in facts.items() if text}

    def table(self) -> list[list[str]]:
        if self.is_compiled:
            return usage.table(self.stacks)
        whole = self.time.sum()

        def cells(rows: list[Row]) -> list[list[str]]:
            return [
                [row.label, seconds(row.time), percent(row.time / whole), seconds(row.cpu)]
                for row in rows
                if row.time >= _SMALL_SHARE * whole
            ]

        own, libraries = cells(self.own()[:_MOST_OWN]), cells(self.libraries()[:_MOST_LIBRARIES])
        if not own:
            return [["in libraries", "time", "share", "CPU"], *libraries]
        table = [["your functions, each at its busiest line", "time", "share", "CPU"], *own]
        if libraries:
            table.append(["in libraries, whoever called them:", "", "", ""])
        return table + [[f"  {label}", *figures] for label, *figures in libraries]


def function_in(function: str, file: str) -> str:
    """Such as ``solve (heat.py)``."""
    return f"{shorten(function, 40)} ({shorten(short_path(file), 32)})" if file else function


def _short(place: Origin) -> str:
    if place.library == _IMPORTS:
        return _IMPORTS
    return shorten(place.file if place.function == "<module>" else place.function, 32)


def _located(place: Origin) -> str:
    """Such as ``solve (heat.py:40, np.sort)``."""
    if place.function == UNREADABLE:
        return UNREADABLE
    call = f", {shorten(place.call.strip('()'), 32)}" if place.call else ""
    return f"{shorten(place.function, 40)} ({shorten(place.file, 32)}:{place.line}{call})"


def extent(stacks: Stacks) -> str:
    """How many samples there are, and of how many threads."""
    if len(stacks) == 0:
        return "no samples"
    return f"{plural(len(stacks), 'sample')} of {plural(int(stacks.is_thread.sum()), 'thread')}"


def own_weights(stacks: Stacks) -> Counter[str]:
    """The time, or else the count, of each innermost function."""
    member, firsts = group(stacks["function"], stacks["file"])
    names = map(function_in, *stacks.table.values(["function", "file"], firsts).values())
    sums = Counter[str]()
    for name, weight in zip(names, add_up(member, stacks[stacks.figures[0]], len(firsts))):
        sums[name] += weight
    return sums


def _of_folded(stacks: Stacks) -> Summary:
    figure, processes = stacks.figures[0], stacks.processes
    show = (SECONDS if figure == "time" else COUNT).format
    title = f"StackProfile: {plural(len(stacks), 'folded stack')}"
    result = Summary(title, {} if figure == "time" else {"unit": NO_UNIT})
    if len(np.unique(processes.run)) > 1:
        sums = add_up(processes.run[processes.of_row], stacks[figure], len(processes.runs))
        result.table = [["run", figure], *map(list, zip(processes.runs, map(show, sums)))]
        return result
    own, whole = own_weights(stacks), np.abs(stacks[figure]).sum() or 1
    result.facts |= {figure: show(own.total()), "ranks": f"{len(processes):,}"}
    rows = [[name, show(n), percent(n / whole)] for name, n in own.most_common(_MOST_OWN)]
    result.table = [["innermost function", figure, "share"], *rows]
    return result


def summary(stacks: Stacks) -> Summary:
    """Labelled runs are not added up: each gets a line."""
    if stacks.is_folded:
        return _of_folded(stacks)
    processes = stacks.processes
    result = Summary(f"StackProfile: {extent(stacks)}")
    if len(stacks) == 0:
        return result
    if len(runs := np.unique(processes.run)) > 1:
        result.title += f", {plural(len(runs), 'run')}"
        for run in runs[:_MOST_RUNS]:
            account = Account(stacks.take((processes.run == run)[processes.of_row]))
            text = seconds(account.time.sum())
            for row in (account.own() or account.libraries())[:1]:
                text += f", of which {seconds(row.time)} in {row.label}"
            result.facts[shorten(processes.runs[run], 24)] = text
        return result
    if len(processes) > 1:
        result.title += f" in {plural(len(processes), 'rank')}"
    account = Account(stacks)
    result.facts, result.table = account.facts(), account.table()
    result.facts.pop("regions", None)  # which is for a run to say
    return result
