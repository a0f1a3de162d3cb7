"""What the explorer shows of a Darshan log: its requests or its heat maps, and its files."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...base.arrays import Array, add_up, group, largest
from ...base.text import short_names
from ...formats.darshan.counters import Counters, lifetimes
from ...formats.darshan.evidence import Evidence
from ...formats.darshan.findings.result import Findings, evidence_of
from ...formats.darshan.flow import flow_of
from ...formats.darshan.model import Log
from ...formats.darshan.modules import OPS, TRACED, WITH_HEATMAP, in_prose
from ...formats.darshan.requests import Requests
from ...formats.run.model import Recorded
from ...table.model import Model
from ...table.result import model_of
from .packing import DETAIL, Part, fitted, packed

_MOST_REQUESTS, _ROOM = 300_000, 4_200_000
_MOST_FILES, _MOST_RECORDS, _MOST_HEAT_ROWS = 5_000, 12_000, 256
_MOST_FINDINGS = 31  # bits of a mask


def evidence_in(rows: Model, found: Findings) -> Array:
    """For each row, a bit for each finding that it shows.

    Among requests, a finding from the counters is shown by all of its ranks on its files.
    """
    bits = np.zeros(len(rows), np.int32)
    for number, finding in enumerate(found[:_MOST_FINDINGS]):
        result, mask = evidence_of(finding)
        examined = model_of(result)
        examined = examined.rows if isinstance(examined, Log) else examined
        if isinstance(examined, Requests) and isinstance(rows, Requests):
            of_layer = np.flatnonzero(rows["module"] == TRACED.index(examined.layer))
            bits[of_layer[mask]] |= 1 << number
        elif isinstance(examined, Counters) and isinstance(rows, Requests):
            files = set(examined.categories["file"][np.unique(examined["file"][mask])])
            is_named = np.array([name in files for name in rows.categories["file"]], bool)
            ranks = np.append(np.unique(examined["rank"][mask]), [-1])
            of_ranks = np.isin(rows["rank"], ranks) | (ranks[0] < 0)
            bits[is_named[rows["file"]] & of_ranks] |= 1 << number
        elif type(examined) is type(rows):
            bits[mask] |= 1 << number
    return bits


def _costliest(rows: Evidence, notes: list[str], time: Array) -> tuple[Array, list[str]]:
    """Each row's file and the names of those. Among very many, one name stands for the cheapest."""
    file, firsts = group(rows["file"])
    names = rows.categories["file"][rows["file"][firsts]]
    if len(names) <= _MOST_FILES:
        return file, names.tolist()
    top = np.argsort(-add_up(file, time, len(names)), kind="stable")[:_MOST_FILES]
    place = np.full(len(names), _MOST_FILES, np.int32)
    place[top] = np.arange(_MOST_FILES)
    others = f"{len(names) - _MOST_FILES:,} other files"
    notes.append(f"The {others} that took least time are added up. {DETAIL}")
    return place[file], [*names[top], f"({others})"]


@dataclass
class PlacedLog:
    """An `asked` log on the page's axes: its own, or those of the run that has `recorded` it."""

    log: Log
    found: Findings
    recorded: Recorded | None = None

    def _first_ranks(self) -> Array:
        """Among many logs, each one's ranks follow those of the log before."""
        return np.cumsum([0, *np.maximum(self.log.jobs.ranks, 1)])

    def rank_labels(self) -> list[str] | None:
        """What each rank of the page stands for, if there are many logs."""
        if self.recorded is not None or len(self.log.jobs) == 1:
            return None
        sizes = np.diff(self._first_ranks())
        return [
            name if size == 1 else f"{name}, rank {rank}"
            for name, size in zip(short_names(self.log.jobs.sources), sizes)
            for rank in range(size)
        ]

    def place(self, rows: Evidence) -> tuple[Array, Array]:
        """Each row's rank on the page, or -1 for all; and the seconds to add to its times."""
        rank = rows["rank"]
        if self.recorded is None:
            if len(self.log.jobs) > 1:
                rank = np.where(rank < 0, -1, rank + self._first_ranks()[rows.log])
            return rank, np.zeros(len(rows))
        row = self.recorded.rows_of(rows)
        return np.where(row < 0, rank, self.recorded["rank"][row]), self.recorded.io_shifts[row]

    def requests(self, notes: list[str]) -> Part:
        requests = self.log.requests
        rank, shift = self.place(requests)
        file, names = _costliest(requests, notes, requests.seconds)
        rows = {name: requests[name] for name in ("op", "module", "offset")}
        rows |= {"start": requests["start"] + shift, "rank": rank, "file": file}
        rows |= {"end": rows["start"] + requests.seconds, "seconds": requests.seconds}
        rows |= {"bytes": requests.moved, "evidence": evidence_in(requests, self.found)}
        part, step = fitted(rows, "requests", _MOST_REQUESTS, _ROOM, notes)
        return part | {
            "modules": list(map(in_prose, TRACED)),
            "files": names,
            "rankStep": step,
        }

    def heat(self, notes: list[str]) -> list[Part]:
        """The reads and the writes of each module that has records of HEATMAP."""
        maps = []
        for module in WITH_HEATMAP:
            flow = flow_of(self.log, module)
            if flow is None or flow.source != "HEATMAP" or len(flow.rows) == 0:
                continue
            (rank, shift), edges = self.place(flow.rows), flow.edges(self.log, None)
            low, high = int(rank.min()), int(rank.max())
            if self.recorded is None and self.log.chosen_ranks is None:
                low, high = 0, max(high, int(self._first_ranks()[-1]) - 1)  # idle ranks too
            step = (high - low) // _MOST_HEAT_ROWS + 1
            if step > 1:
                notes.append(f"A row of a heat map adds up {step:,} ranks. {DETAIL}")
            ranks = np.arange(low, high + 1, step)
            member = (flow.rows["op"] * np.int32(len(ranks)) + (rank - low) // step).astype(
                np.int32
            )
            matrices = np.split(flow.binned(member, len(OPS) * len(ranks), edges), len(OPS))
            axes = {"edges": packed(edges + shift.mean(), "f8"), "ranks": packed(ranks)}
            maps += [
                {"title": f"{in_prose(module)} {OPS[op]}s", "op": op, "rankStep": step}
                | axes
                | {"bytes": packed(matrix, "f8")}
                for op, matrix in enumerate(matrices)
                if matrix.any()
            ]
        return maps

    def files(self, counters: Counters, notes: list[str], *, is_traced: bool) -> Part | None:
        """A row for each file of each rank, in the layer that counts, MPI-IO, and any evidence."""
        bits, log = evidence_in(counters, self.found), self.log
        shown = log.counted | counters.rows_of("MPIIO") | (bits > 0)
        counters, module = counters.take(shown), counters["module"][shown]
        if len(counters) == 0:
            return None
        times = np.full((2, 3, len(counters)), np.nan)
        for name, place in counters.places.items():
            times[:, :, place] = lifetimes(counters.records[name], self.log.jobs.delay)
        rank, shift = self.place(counters)
        file, names = _costliest(counters, notes, counters.seconds)
        row, firsts = group(file, module, rank)
        if len(firsts) > _MOST_RECORDS:
            notes.append(f"The table of files adds up all ranks. {DETAIL}")
            rank, (row, firsts) = np.full(len(rank), -1), group(file, module)
        count, evidence = len(firsts), np.zeros(len(firsts), np.int32)
        np.bitwise_or.at(evidence, row, bits[shown])
        sums = {name: counters[name] for name in ("reads", "writes")}
        sums |= {name: counters[f"bytes_{name}"] for name in ("read", "written")}
        sums["seconds"] = counters.seconds
        return {name: packed(add_up(row, each, count), "f8") for name, each in sums.items()} | {
            "name": [names[each] for each in file[firsts]],
            "layer": list(map(in_prose, counters.categories["module"][module[firsts]])),
            "isCounted": packed(log.counted[shown][firsts], "u1"),
            "rank": packed(rank[firsts]),
            "start": packed(-largest(row, -np.fmin.reduce(times[0]) - shift, count), "f8"),
            "end": packed(largest(row, np.fmax.reduce(times[1]) + shift, count), "f8"),
            "evidence": packed(evidence, "u4"),
            "isTraced": is_traced,
            "isCut": log.is_cut,
            "isOfRanks": log.chosen_ranks is not None,
        }
