"""All that a GraphFrame holds, under plain names for its views."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..base.arrays import Array
from .calls import Calls
from .metrics import INCLUSIVE
from .rows import Rows, find_processes
from .topology import Topology

TIME = "time"


@dataclass(frozen=True)
class Model:
    """`calls` is empty for a hierarchy, and has one entry for each profile in a difference.

    If it is `labelled`, the "source" level holds runs that do not add up.
    """

    topology: Topology
    rows: Rows
    exclusive: list[str]
    inclusive: list[str]
    metadata: dict[str, Any]
    default_metric: str = TIME
    calls: tuple[Calls, ...] = ()
    labelled: bool = False

    @property
    def is_difference(self) -> bool:
        return "found in" in self.rows.columns

    @property
    def is_estimated(self) -> bool:
        """Whether the figures in the rows come from estimated stacks."""
        return self.metadata.get("estimated") is True

    def with_rows(self, rows: Rows) -> Model:
        """Metrics that the rows lack are no longer listed."""
        exclusive = [name for name in self.exclusive if name in rows.columns]
        inclusive = [name for name in self.inclusive if name in rows.columns]
        return replace(self, rows=rows, exclusive=exclusive, inclusive=inclusive)

    def moved(self, topology: Topology, number: Array) -> Model:
        """On another topology, in which each node has a new number, or -1 if it has no rows."""
        rows = replace(self.rows, node=number[self.rows.node]).combined()
        calls = tuple(each.moved(number) for each in self.calls)
        return replace(self, topology=topology, rows=rows, calls=calls)

    def inclusive_twin(self, metric: str | None) -> str:
        """The inclusive form of a metric if it has one, and else the metric itself."""
        metric = metric or self.default_metric
        return metric + INCLUSIVE if metric + INCLUSIVE in self.inclusive else metric

    def summable(self) -> list[str]:
        """The exclusive metrics whose inclusive twins are their sums over subtrees."""
        return [
            name
            for name in self.exclusive
            if {name, name + INCLUSIVE} <= self.rows.columns.keys()
            and self.rows.metric(name).combine == "sum"
        ]

    def by_node(self, metric: str) -> Array:
        return self.rows.by_node(metric, len(self.topology))

    def present_calls(self) -> tuple[Calls, ...]:
        """The calls of those processes that still have rows."""
        present = self.rows.present_levels()
        return tuple(
            calls.of_processes(find_processes(calls.levels, present) >= 0)
            if present and present.keys() <= calls.levels.keys()
            else calls
            for calls in self.calls
        )

    def merged(self) -> Model:
        """Summed over the processes, and over the runs too."""
        return replace(self, rows=self.rows.merged(), labelled=False, calls=self.present_calls())

    def runs(self) -> list[Any]:
        """The labels of the runs that have rows."""
        if not self.labelled or "source" not in self.rows.levels:
            return []
        return list(dict.fromkeys(self.rows.present_levels()["source"].tolist()))

    def of_run(self, label: object) -> Model:
        """One run's rows on the graph of all, without the "source" level."""
        is_ours = np.array([each == label for each in self.rows.levels["source"].tolist()], bool)
        rows = self.rows.take(is_ours[self.rows.process])
        calls = replace(self, rows=rows).present_calls()
        levels = {key: values[is_ours] for key, values in rows.levels.items() if key != "source"}
        process = (np.cumsum(is_ours) - 1)[rows.process]
        return replace(
            self,
            rows=replace(rows, process=process, levels=levels),
            metadata=self.metadata | {"run": label},
            labelled=False,
            calls=calls,
        )

    def check_one_run(self, view: str) -> None:
        if len(runs := self.runs()) > 1:
            raise ValueError(
                f"{view} would add up {len(runs)} runs. Take one, as in frame.runs()[{runs[0]!r}], "
                "or sum them with merge()"
            )
