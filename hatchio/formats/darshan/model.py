"""The one model of Darshan's jobs. It decides which layer counts, and which evidence answers."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ...base.arrays import Array, add_up
from ...base.errors import check_choice
from ...base.notes import Note, news
from ...base.objects import cached, light_dataclass
from ...base.storing import State
from ...base.text import plural
from ...table.labels import Labels
from ...table.model import Model
from ...table.selection import EVERYTHING, Selection
from .job import Jobs
from .modules import LAYERS, OPS, TRACED, TRACERS, WITH_HEATMAP, module_name
from .requests import Requests

if TYPE_CHECKING:  # a trace that is read by itself needs none of these
    from .counters import Counters
    from .records import Records
    from .reopening import LogFiles

_UNCUT = "counters cannot be cut by time: these are all of the files that were in use then"


def checked(selection: Selection, *, has_counters: bool) -> Selection:
    """The selection with its modules and ops spelled as in tables. Unknown ones are refused."""
    modules = None if selection.modules is None else tuple(map(module_name, selection.modules))
    ops = None if selection.ops is None else tuple(map(str.lower, selection.ops))
    for op in ops or ():
        from .counters import FIGURES_OF_OP

        check_choice("op", op, list(FIGURES_OF_OP) if has_counters else OPS)
    for module in () if has_counters else modules or ():
        check_choice("module", TRACERS.get(module, module), TRACED)
    return replace(selection, modules=modules, ops=ops)


def _lowest_layer(moved: Any) -> Any:
    """The first layer that saw at least 1% of any one's bytes. Each is a row of `moved`."""
    moved = np.asarray(moved, float)
    return (100 * moved >= moved.max(axis=0)).argmax(axis=0)


@light_dataclass(kw_only=True)
class Log(Model):
    """The jobs of a read, with their `counters` and their `requests`.

    A DXT text, or a trace that was read by itself, has no counters. Otherwise the table is that of
    the counters, and the requests are read from the `files` when they are first used.
    """

    rows: Counters | Requests
    files: LogFiles | None = None
    selections: tuple[Selection, ...] = ()  # those since the read, which hold for the requests too
    is_masked: bool = False  # a mask has picked records, and their requests go with them
    asked_of: Log | None = None  # the log that a question with the last selection was put to

    @classmethod
    def of(cls, rows: Counters | Requests, **more: Any) -> Self:
        shared = {name: getattr(rows, name) for name in ("table", "origin", "notes", "is_labelled")}
        return cls(rows=rows, **shared, **more)

    @classmethod
    def of_records(
        cls, records: dict[str, Records], names: Labels, files: LogFiles, **about: Any
    ) -> Self:
        """`about` has the other fields of the counters."""
        from .counters import Counters, common_table

        table = common_table(records, names, files.jobs.labels if files.many else None)
        return cls.of(Counters(table=table, records=records, jobs=files.jobs, **about), files=files)

    def _with(self, rows: Counters | Requests, **changes: Any) -> Self:
        return replace(self, table=rows.table, rows=rows, **changes)

    # ---- What there is

    @property
    def jobs(self) -> Jobs:
        return self.rows.jobs

    @property
    def counters(self) -> Counters | None:
        return None if isinstance(self.rows, Requests) else self.rows

    @property
    def has_trace(self) -> bool:
        """Whether there can be requests. Asking opens no file."""
        return self.counters is None or bool(self.jobs.is_traced.any())

    @property
    def has_several_runs(self) -> bool:
        """Whether the logs have labels, and are thus to be compared."""
        return self.is_labelled and len(self.jobs) > 1

    @cached
    def requests(self) -> Requests:
        """The DXT requests, of which there may be none."""
        about: State = {"origin": self.origin, "is_labelled": self.is_labelled}
        if isinstance(self.rows, Requests):
            return replace(self.rows, **about)
        if self.asked_of is not None:
            return self._of_program(self.asked_of.requests, self.question)
        assert self.files is not None
        requests = replace(self.files.requests, **about)
        for selection in self.selections:
            requests = requests.select(selection)
        return requests.take(self._recorded(requests)) if self.is_masked else requests

    def notes_of_trace(self) -> list[Note]:
        """What reading the requests has to add to the notes of the counters."""
        return news(self.requests.notes, self.notes)

    def _recorded(self, requests: Requests) -> Array:
        """A mask of the requests that one of the counters' records counts."""
        rows, mask = self.rows, np.zeros(len(requests), bool)
        ids, traced_ids = (each.table.labels["file"].ids[each["file"]] for each in (rows, requests))
        for code, module in enumerate(TRACED):
            kept = rows.categories["module"][rows["module"]] == module
            keys = np.rec.fromarrays([rows.log[kept], ids[kept], rows["rank"][kept]], "i8,u8,i8")
            for rank in (requests["rank"], np.full(len(requests), -1)):
                traced = np.rec.fromarrays([requests.log, traced_ids, rank], "i8,u8,i8")
                mask |= (requests["module"] == code) & np.isin(traced, keys)
        return mask

    # ---- Choosing a part

    @property
    def all_selections(self) -> tuple[Selection, ...]:
        return self.selections if self.files is None else (self.files.selection, *self.selections)

    @property
    def question(self) -> Selection:
        return EVERYTHING if self.asked_of is None else self.selections[-1]

    @property
    def chosen_ranks(self) -> Array | None:
        """Those that every selection keeps; None if none names any."""
        chosen = [set(each.ranks) for each in self.all_selections if each.ranks is not None]
        return np.array(sorted(set.intersection(*chosen)), np.int64) if chosen else None

    def check_ranks(self, selection: Selection) -> None:
        """A job's idle ranks are no error, nor is -1, the rank of the records that all share."""
        if selection.ranks is not None:
            present = self["rank"] if self.counters is None else np.append(self["rank"], [-1])
            selection.check_ranks(present, up_to=int(self.jobs.ranks.max()))

    def notes_on_untraced(self) -> list[Note]:
        """The logs that an answer from the requests leaves out."""
        untraced = tuple(np.array(self.jobs.sources, object)[~self.jobs.is_traced])
        if self.counters is None or not untraced:
            return []
        return [Note("left out, since only a trace can answer this", lost=True, paths=untraced)]

    def notes_on_counters(self) -> list[Note]:
        """What to say of an answer from the counters, where others come from a cut trace."""
        return [Note(_UNCUT)] if self.counters is not None and self.is_cut else []

    def notes_on(self, selection: Selection) -> list[Note]:
        """What the counters cannot tell of a selection."""
        if (counters := self.counters) is None:
            return []
        notes = []
        if selection.time is not None:
            notes = self.notes_on_untraced() if self.has_trace else [Note(_UNCUT)]
        if selection.ranks is None or -1 in selection.ranks:
            return notes
        if shared := len(counters.select(replace(selection, ranks=(-1,)))):
            text = (
                f"the choice of ranks leaves out {plural(shared, 'shared record')}, in which "
                "Darshan has merged the I/O of all ranks. To keep them, add -1 to the ranks"
            )
            notes.append(Note(text, lost=True))
        return notes

    def take(self, rows: Array) -> Self:
        return self._with(self.rows.take(rows), is_masked=True, asked_of=None)

    def select(self, selection: Selection) -> Self:
        selection = checked(selection, has_counters=self.counters is not None)
        self.check_ranks(selection)
        if selection == EVERYTHING:
            return self
        rows = self.rows.select(selection)
        return self._with(rows, selections=(*self.selections, selection), asked_of=None)

    def _counts_recorder(self, selection: Selection) -> bool:
        """The recorder's own files count only where files were chosen by name."""
        chosen = [selection] if self.counters is None else [*self.all_selections, selection]
        return any(each.files is not None for each in chosen)

    def _of_program(self, requests: Requests, selection: Selection) -> Requests:
        own = None if self._counts_recorder(selection) else requests.own_writes()
        return requests.select(selection, without=own)

    def asked(self, selection: Selection = EVERYTHING) -> Self:
        """What a question with these filters is about: the program's I/O, and not the recorder's.

        The heat maps and the layouts stay, whichever modules are chosen.
        """
        selection = checked(selection, has_counters=self.counters is not None)
        self.check_ranks(selection)
        rows = self.rows
        if isinstance(rows, Requests):
            rows = self._of_program(self.requests, selection)
        else:
            if selection != EVERYTHING:
                modules = selection.modules and (*selection.modules, "HEATMAP", "LUSTRE", "APMPI")
                rows = rows.select(replace(selection, modules=modules))
            if not self._counts_recorder(selection) and (is_own := rows.recorder_files()).any():
                rows = rows.of_files(~is_own)
        return self._with(rows, selections=(*self.selections, selection), asked_of=self)

    @property
    def has_all_ranks(self) -> bool:
        """Whether a rank without rows was idle. A selection of a trace may have dropped it."""
        return self.counters is not None or not (self.asked_of or self).requests.is_selection

    def span(self) -> tuple[float, float]:
        """From the first job's start to the last one's end, and further if requests lie outside.

        A selection of a trace, and a trace without a job, span only their requests.
        """
        if self.asked_of is not None:
            return self.asked_of.span()
        end = float((self.jobs.delay + np.nan_to_num(self.jobs.run_time)).max())
        if self.counters is not None:
            return 0.0, end
        first, last = self.requests.span()
        is_placed = end > 0 and not self.requests.is_selection
        return (min(first, 0.0), max(last, end)) if is_placed else (first, last)

    # ---- Which layer counts

    @cached
    def _layers(self) -> Array:
        """The layer of each row of the counters; -1 for STDIO, and for DAOS where DFS called it."""
        counters = self.counters
        assert counters is not None
        layers = np.full(len(counters), -1, np.int8)
        for number, modules in enumerate(LAYERS):
            layers[counters.rows_of(*modules)] = number
        with_dfs = counters.log[counters.place_of("DFS")]
        layers[counters.rows_of("DAOS") & np.isin(counters.log, with_dfs)] = -1
        return layers

    def by_layer(self, values: Array) -> Array:
        """Sums over the counters' rows: a row for each layer, and a column for each log."""
        log, count = self.rows.log, len(self.jobs)
        cell = np.where(self._layers < 0, -1, self._layers.astype(np.int64) * count + log)
        return add_up(cell, values.astype(float), len(LAYERS) * count).reshape(-1, count)

    def rows_of_layer(self, layer: Array) -> Array:
        """A mask of the counters' rows of STDIO and of one layer, which is given for each log."""
        counters = self.counters
        assert counters is not None
        return counters.rows_of("STDIO") | (self._layers == layer[counters.log])

    @cached
    def counted(self) -> Array:
        """A mask of the counters' rows in which each byte of each job appears once."""
        return self.rows_of_layer(_lowest_layer(self.by_layer(self.rows.moved)))

    @cached
    def waited(self) -> Array:
        """A mask of the counters' rows whose rate the program saw: where it spent most time."""
        has_rate = self.by_layer(self.rows.moved) > 0
        return self.rows_of_layer((self.by_layer(self.rows.seconds) * has_rate).argmax(axis=0))

    def named_module(self) -> str | None:
        """The one module that the question names, for an answer that cannot keep several apart."""
        modules = {TRACERS.get(name, name) for name in self.question.modules or ()}
        if len(modules) > 1:
            raise ValueError("choose one module: the layers see the same bytes")
        return next(iter(modules), None)

    def heat_records(self, module: str) -> Records | None:
        """The module's records of HEATMAP, if there are any."""
        if self.counters is None or (records := self.counters.records.get("HEATMAP")) is None:
            return None
        width = records["bin_width_seconds"]
        wanted = self.counters.files.array[records.file] == f"heatmap:{module}"
        wanted &= (width > 0) & (width < np.inf)
        return records.take(wanted) if wanted.any() else None

    @cached
    def module(self) -> str:
        """The module of an answer about one: POSIX, unless it saw under 1% of another's bytes."""
        if (named := self.named_module()) is not None:
            return named
        counters = (self.asked_of or self).counters
        if counters is None or not counters.moved.any():
            with_heat = (name for name in WITH_HEATMAP if self.heat_records(name) is not None)
            return next(with_heat, self.traced_module if self.has_trace else "POSIX")
        moved = {name: counters.moved[counters.place_of(name)].sum() for name in WITH_HEATMAP}
        busiest = max(moved, key=moved.__getitem__)
        return ("POSIX", busiest)[_lowest_layer([moved["POSIX"], moved[busiest]])]

    @cached
    def traced_module(self) -> str:
        """The same, among the modules of the trace."""
        named = {TRACERS.get(name, name) for name in self.question.modules or ()} & set(TRACED)
        if len(named) == 1 or (self.counters is None and self.named_module()):
            return named.pop()
        requests = (self.asked_of or self).requests.uncached()
        if not requests["module"].any() or requests["module"].all():
            return requests.layer
        return TRACED[_lowest_layer(add_up(requests["module"], requests.moved, len(TRACED)))]

    def requests_of(self, module: str) -> Requests:
        return self.requests.select(Selection(modules=(module,)))

    @cached
    def counted_requests(self) -> Requests:
        """The requests in which each byte appears once."""
        return self.requests_of(self.traced_module)

    # ---- Which evidence answers

    def traces(self, module: str) -> bool:
        """Whether the trace has requests of the module."""
        if module not in TRACED or not self.has_trace:
            return False
        return bool((self.requests["module"] == TRACED.index(module)).any())

    def traces_all_of(self, module: str) -> bool:
        return self.traces(module) and not self.requests.is_partial and all(self.jobs.is_traced)

    def wholly_traced(self) -> Array:
        """For each log, whether its trace has about all the requests that were counted."""
        counters, count = self.counters, len(self.jobs)
        if counters is None or not self.has_trace or len(self.requests.jobs) != count:
            return np.zeros(count, bool)
        rows = counters.place_of(self.traced_module)
        counted = add_up(counters.log[rows], (counters["reads"] + counters["writes"])[rows], count)
        traced = add_up(self.counted_requests.log, None, count)
        return (traced > 0) & (traced >= 0.95 * counted)

    @property
    def is_cut(self) -> bool:
        """Whether a span of time was chosen, and there is a trace to cut to it."""
        return self.has_trace and any(each.time is not None for each in self.all_selections)

    def evidence(self, *, needs_requests: bool = False) -> Counters | Requests:
        """The counters, which miss least, unless only requests can tell, as of a span of time."""
        if needs_requests or self.is_cut or self.counters is None:
            return self.requests
        return self.counters

    def traced_share(self) -> float | None:
        """The share of the I/O time that lies in the trace. Only counters can tell."""
        total = 0 if self.counters is None else self.counters.seconds[self.counted].sum()
        if not total > 0:
            return None
        traced = np.nansum(self.counted_requests.seconds) if self.has_trace else 0.0
        return float(min(traced, total) / total)

    # ---- Pickles

    def state(self) -> State:
        if self.counters is None or self.files is None:
            return self.requests.state()
        return {
            "origin": self.origin,
            "is_labelled": self.is_labelled,
            "records": {name: each.state() for name, each in self.counters.records.items()},
            "files": self.counters.files.state(),
            "logs": self.files.state(),
            "selections": [selection.state() for selection in self.selections],
            "is_masked": self.is_masked,
            "is_partial": self.counters.is_partial,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        from .records import Records
        from .reopening import LogFiles

        if "logs" not in state:
            return cls.of(Requests.from_state(state))
        files = LogFiles.from_state(state["logs"])
        files.selection = checked(files.selection, has_counters=True)
        records = {
            module_name(name): Records.from_state(module_name(name), each)
            for name, each in state["records"].items()
        }
        log = cls.of_records(
            records,
            Labels.from_state(state["files"]),
            files,
            origin=state["origin"],
            is_labelled=state["is_labelled"],
            is_partial=state.get(
                "is_partial", any(files.jobs.is_partial(n).any() for n in records)
            ),
            is_selection=state.get("is_masked", False),
        )
        log = log._with(log.rows.select(files.selection))
        for stored in state["selections"]:  # the modules that were left out are not in `records`
            selection = checked(Selection.from_state(stored), has_counters=True)
            rows = log.rows.select(replace(selection, modules=None))
            log = log._with(rows, selections=(*log.selections, selection))
        return replace(log, is_masked=state.get("is_masked", False))
