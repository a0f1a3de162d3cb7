"""The processes of a result: how runs, ranks and sources tell them apart."""

from __future__ import annotations

import numpy as np

from ..base.arrays import Array, group
from ..base.objects import cached, light_dataclass
from ..base.text import short_names
from .selection import Selection
from .table import Table

NO_RANK = np.iinfo(np.int32).min  # -1 is taken: Darshan gives it to a record that all ranks share
_MOST_NAMED = 20


@light_dataclass(kw_only=True)
class Processes:
    """A row for each process of a table, with its `run`, its `rank` and its `source`.

    `of_row` numbers the process of each row of the table. `source` is a code into `sources`, and
    `run` one into `runs`: the labels of runs that are compared and never added up. Where the input
    has no labels `runs` is empty, and all processes are of run 0. `keys` are the columns that tell
    the processes apart, among "source" and "rank".
    """

    of_row: Array
    run: Array
    rank: Array
    source: Array
    runs: list[str]
    sources: list[str]
    keys: list[str]

    @classmethod
    def of(cls, table: Table, *, is_labelled: bool, keys: list[str] | None = None) -> Processes:
        """By default the keys are the fewest that tell all pairs of source and rank apart."""
        columns = table.columns
        used = [key for key in (keys or ("source", "rank")) if key in columns]
        if used:
            of_row, firsts = group(*(columns[key] for key in used))
        else:
            of_row, firsts = np.zeros(len(table), np.int32), np.zeros(1, np.intp)
        rank = columns["rank"][firsts] if "rank" in columns else np.full(len(firsts), NO_RANK)
        source = columns["source"][firsts] if "source" in columns else np.zeros(len(firsts), int)
        if keys is None and len(used) == 2 and not is_labelled and len(set(rank)) == len(rank):
            return cls.of(table, is_labelled=False, keys=["rank"])
        sources = table.labels["source"].names if "source" in columns else [""]
        return cls(
            of_row=of_row,
            run=source if is_labelled else np.zeros(len(firsts), np.int8),
            rank=rank,
            source=source,
            runs=sources if is_labelled else [],
            sources=sources,
            keys=used,
        )

    def __len__(self) -> int:
        return len(self.rank)

    @cached
    def levels(self) -> dict[str, Array]:
        """For each key, its value in each process: the levels of an index."""
        values = {"source": np.array(self.sources, object)[self.source], "rank": self.rank}
        return {key: values[key] for key in self.keys}

    @cached
    def names(self) -> list[str]:
        """What people call each process, such as "before, rank 2"; empty for a lone file."""
        sources = self.runs or short_names(self.sources)
        parts = {
            "source": [sources[code] for code in self.source.tolist()],
            "rank": [f"rank {rank}" for rank in self.rank.tolist()],
        }
        return [", ".join(parts[key][i] for key in self.keys) for i in range(len(self))]

    def code_of_run(self, label: int | str) -> int:
        if not self.runs:
            raise ValueError(
                "the runs have no labels: read a mapping such as {'before': path, ...}"
            )
        if not isinstance(label, str) or label not in self.runs:
            known = ", ".join(map(repr, self.runs[:_MOST_NAMED]))
            raise ValueError(f"no run is labelled {label!r}; there are {known}")
        return self.runs.index(label)

    def chosen(self, selection: Selection, *, up_to: int = 0) -> Array:
        """A mask of the processes of the wanted run and ranks.

        A rank must have rows, unless it is below `up_to`: the size of a job that has idle ranks.
        """
        chosen = np.ones(len(self), bool)
        if selection.run is not None:
            chosen = self.run == self.code_of_run(selection.run)
        if selection.ranks is not None:
            selection.check_ranks(self.rank[chosen], up_to=up_to)
            chosen &= np.isin(self.rank, selection.ranks)
        return chosen
