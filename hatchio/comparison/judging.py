"""Comparing the measures of the runs before a change with those after it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

from ..formats.darshan.result import DarshanLog, IOTrace
from ..table.result import model_of
from .measures import (
    FINDINGS,
    FUNCTIONS,
    IO_TIME,
    LAYERS,
    PEAK,
    RUN_TIME,
    TOTAL_COUNT,
    TOTAL_TIME,
    TOTALS,
    WALL_TIME,
    Measures,
    Quantities,
    Quantity,
    measures_of,
)

_HEADLINES = (WALL_TIME, RUN_TIME, TOTAL_TIME, IO_TIME, TOTAL_COUNT)
_LEAST_SPREAD = 0.02  # of a time, where no side has several runs to tell
_ENOUGH_RUNS = 3
_COARSE = 0.1
_LEAST_SHARE = 0.01  # of its table, for a function or a region to be listed
_ONE_EACH = (
    "With one run on each side the spread is unknown, so a change may be chance. "
    f"A time within {_LEAST_SPREAD:.0%} counts as noise."
)
Inputs = Sequence[tuple[str, Any]]  # names and results


@dataclass(frozen=True)
class Change:
    """The medians of one measure, and the largest difference between them that is `noise`."""

    name: str
    unit: str
    before: float
    after: float
    noise: float

    @property
    def percent(self) -> float | None:
        """None if there was nothing before."""
        return 100 * (self.after / self.before - 1) if self.before else None

    @property
    def is_noise(self) -> bool:
        return abs(self.after - self.before) <= self.noise


@dataclass
class Comparison:
    """What changed between the inputs that `before` and `after` name.

    The `verdict` is "faster", "slower", "no clear change", or "not comparable" for the reason in
    `obstacle`. A gate looks at `watched`: the headline time, and then the peak memory.
    """

    before: list[str]
    after: list[str]
    tables: dict[str, list[Change]]
    watched: list[Change]
    went: list[str]
    came: list[str]
    notes: list[str]
    obstacle: str

    @property
    def verdict(self) -> str:
        if self.obstacle:
            return "not comparable"
        if (time := self.watched[0]).is_noise:
            return "no clear change"
        return "slower" if time.after > time.before else "faster"

    def passes(self, percent: float) -> bool:
        """Whether all runs ended well, and nothing watched grew by more, unless as noise."""
        return not self.obstacle and all(
            each.is_noise or each.after <= each.before * (1 + percent / 100)
            for each in self.watched
        )


def _spread(old: list[float], new: list[float]) -> float:
    """How far apart the medians may be by chance: the range of the less steady side.

    If both have enough runs, a gap between them as wide as the steadier one's range is no chance.
    """
    steady, unsteady = sorted(max(side) - min(side) for side in (old, new))
    if min(len(old), len(new)) < _ENOUGH_RUNS:
        return unsteady
    low, high = sorted((old, new), key=median)
    return min(unsteady, max(low) - median(low) + median(high) - min(high) + steady)


def _change(name: str, before: list[Quantities], after: list[Quantities]) -> Change | None:
    """None if a run does not know the value, or if it is zero on both sides."""
    unit = next(table[name].unit for table in before + after if name in table)
    sides = [[table.get(name, Quantity(0)) for table in side] for side in (before, after)]
    old, new = ([float(each.value) for each in side] for side in sides)
    if not all(map(math.isfinite, old + new)) or median(old) == median(new) == 0:
        return None
    error = math.hypot(*(max(each.error for each in side) for side in sides))
    spread = _spread(old, new)
    if len(old) == len(new) == 1 and unit in ("s", "B/s"):
        spread = _LEAST_SPREAD * old[0]
    return Change(name, unit, median(old), median(new), max(error, spread))


def with_earlier_names(before: list[Quantities], after: list[Quantities]) -> list[Quantities]:
    """The later functions, with those of a renamed file named as before, where that is clear."""
    old, new = ({name for table in side for name in table} for side in (before, after))
    unpaired: dict[str, tuple[list[str], list[str]]] = {}
    for name in old ^ new:
        bare = name.partition(" (")[0].rpartition(".")[2]  # cProfile leaves out a method's class
        unpaired.setdefault(bare, ([], []))[name in new].append(name)
    earlier = {came[0]: went[0] for went, came in unpaired.values() if len(went) == len(came) == 1}
    return [{earlier.get(name, name): each for name, each in table.items()} for table in after]


def _changes(title: str, before: list[Quantities], after: list[Quantities]) -> list[Change]:
    if title == FUNCTIONS:
        after = with_earlier_names(before, after)
    names = list({name: None for table in before + after for name in table})
    if title == TOTALS:
        names = [name for name in names if all(name in table for table in before + after)]
    changes = [each for name in names if (each := _change(name, before, after))]
    if title == TOTALS:
        return changes
    if title == LAYERS:
        return sorted(changes, key=lambda each: each.name.split()[0])
    least = _LEAST_SHARE * sum(max(each.before, each.after) for each in changes)
    listed = [
        each for each in changes if title == FINDINGS or max(each.before, each.after) >= least
    ]
    return sorted(listed, key=lambda each: (each.is_noise, -abs(each.after - each.before)))


def _only_in(side: list[Measures], other: list[Measures]) -> list[str]:
    """The kinds of finding that every run of a side has, and none of the other."""
    return [
        kind
        for kind in side[0].tables[FINDINGS]
        if all(kind in each.tables[FINDINGS] for each in side)
        and not any(kind in each.tables[FINDINGS] for each in other)
    ]


def _is_coarse(every: list[Measures]) -> bool:
    """Whether the run times are so short that their clock can hide any change that matters."""
    return all((time := each.totals[RUN_TIME]).error > _COARSE * time.value for each in every)


def compare(before: list[Measures], after: list[Measures]) -> Comparison:
    """Compare what all runs measured. Each side has one run or more."""
    every = before + after
    recorded = [each.recorded for each in every]
    tables = {
        title: _changes(title, *([each.tables[title] for each in side] for side in (before, after)))
        for title in every[0].tables
        if all(title in each.tables for each in every)
    }
    totals = {each.name: each for each in tables[TOTALS]}
    headline = [totals[name] for name in _HEADLINES if name in totals][:1]
    if headline and headline[0].name == RUN_TIME and headline[0].is_noise and _is_coarse(every):
        io_time = totals.get(IO_TIME)
        headline = [io_time] if io_time and not io_time.is_noise else headline
    obstacles = [f"{each.name} {each.failure}" for each in every if each.failure]
    if not headline:
        obstacles.append("there is no time that all inputs measured")
    if {"a trace"} in recorded and any("counters" in each for each in recorded):
        obstacles.append("counters and a trace do not measure the same. Give the logs themselves")
    notes = [_ONE_EACH] if len(every) == 2 else []
    notes += [f"{each.name} lacks some of its I/O." for each in every if each.is_partial]
    if uneven := sorted(set.union(*recorded) - set.intersection(*recorded)):
        notes.append(f"Only some inputs have {' or '.join(uneven)}: that alone can make a change.")
    has_findings = FINDINGS in tables and not obstacles  # those of half a run prove nothing
    return Comparison(
        before=[each.name for each in before],
        after=[each.name for each in after],
        tables={title: changes for title, changes in tables.items() if changes},
        watched=headline + ([totals[PEAK]] if PEAK in totals else []),
        went=_only_in(before, after) if has_findings else [],
        came=_only_in(after, before) if has_findings else [],
        notes=notes,
        obstacle=obstacles[0] if obstacles else "",
    )


def comparison_of(before: Inputs, after: Inputs) -> Comparison:
    """Compare results. Beside a DXT text a log stands for its trace, which sees the same."""
    has_text = any(isinstance(result, IOTrace) for _, result in [*before, *after])

    def measured(name: str, result: Any) -> Measures:
        if has_text and isinstance(result, DarshanLog) and model_of(result).has_trace:
            result = result.trace
        return measures_of(name, result)

    comparison = compare([measured(*each) for each in before], [measured(*each) for each in after])
    if has_text and any(isinstance(result, DarshanLog) for _, result in [*before, *after]):
        comparison.notes.append("Beside a DXT text, a log is measured by its trace if it has one.")
    return comparison
