"""The GraphFrame: a graph, and a table indexed by its nodes."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Unpack, overload

import numpy as np

from ..base.arrays import Array
from ..base.output import Path, replacing
from ..base.released import respell_mpiio
from ..base.storing import State
from ..table.selection import RankFilters, Selection, takes
from . import (
    arithmetic,
    bridge,
    display,
    flames,
    focus,
    hotpath,
    labels,
    matching,
    reshape,
    writers,
)
from .model import CallData, GraphModel
from .nodes import Graph, HatchetShaped, Node, find_node, nodes_of, numbers_of, topology_of
from .stacks import calls_of_graph
from .table import NodeRows

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ..report.notebook import Explorer


class _TreeOptions(RankFilters, total=False):
    """The filters, and those of hatchet's arguments that change nothing in this tree."""

    thread: int
    expand_name: bool
    highlight_name: bool
    colormap: str
    invert_colormap: bool
    colormap_annotations: Any
    min_value: float | None
    max_value: float | None


def _as_hatchet_selects(model: GraphModel, options: Mapping[str, Any]) -> GraphModel:
    """The part that the filters among the options choose. ``rank=0`` is hatchet's default."""
    chosen: Any = {key: options.get(key) for key in RankFilters.__annotations__}
    if chosen["rank"] == 0 and "rank" not in model.rows.levels:
        del chosen["rank"]
    return model.selected(Selection.of(chosen))


def _writer(name: str) -> Callable[..., Any]:
    """A method that hands the frame to hatchet's writer of that name."""

    def write(self: GraphFrame, *arguments: Any, **options: Any) -> Any:
        return bridge.call(self._model(), name, *arguments, **options)

    write.__name__, write.__doc__ = name, f"Call hatchet's ``{name}``, which needs hatchet."
    return write


@dataclass(init=False, repr=False, eq=False)
class GraphFrame(HatchetShaped):
    """A graph with metrics, in hatchet's shape. Each result's ``to_graphframe()`` makes one.

    Attributes
    ----------
    graph
        Has ``roots`` and ``traverse()``. Its nodes have ``frame``, ``parents`` and ``children``.
    dataframe : DataFrame
        Indexed by ``node``, and by ``source`` and ``rank`` where those differ. It holds only the
        pairs that occur. Columns that you add to it work in every method.
    exc_metrics, inc_metrics : list of str
    default_metric : str
    metadata : dict

    Examples
    --------
    >>> frame = hatchio.read(hatchio.examples.path("work.pstats")).to_graphframe()
    >>> frame.exc_metrics, len(frame.dataframe)
    (['time'], 229)
    """

    graph: Graph
    exc_metrics: list[str]
    inc_metrics: list[str]
    default_metric: str
    metadata: dict[str, Any]
    _rows: NodeRows
    _calls: tuple[CallData, ...]
    _labelled: bool
    _dataframe: Any  # None until a user asks for it

    def __init__(self, model: GraphModel, graph: Graph | None = None) -> None:
        self.graph = Graph(model.topology) if graph is None else graph
        self.exc_metrics, self.inc_metrics = list(model.exclusive), list(model.inclusive)
        self.default_metric = model.default_metric
        self.metadata = dict(model.metadata)
        self._rows, self._calls, self._labelled = model.rows, model.calls, model.labelled
        self._dataframe = None

    @property
    def dataframe(self) -> pd.DataFrame:
        if self._dataframe is None:
            self._dataframe = self._rows.to_pandas(nodes_of(self.graph))
        return self._dataframe

    @dataframe.setter
    def dataframe(self, frame: pd.DataFrame) -> None:
        self._dataframe = frame

    def _model(self, table: pd.DataFrame | None = None) -> GraphModel:
        """The model of `table`, or else of the dataframe, which a user may have edited."""
        table, rows = self._dataframe if table is None else table, self._rows
        if table is not None:
            rows = rows.edited(table, lambda nodes: numbers_of(nodes, self.graph))
        model = GraphModel(
            topology=topology_of(self.graph),
            rows=rows,
            exclusive=self.exc_metrics,
            inclusive=self.inc_metrics,
            metadata=self.metadata,
            default_metric=self.default_metric,
            calls=self._calls,
            labelled=self._labelled,
        )
        return model.with_rows(rows)

    def _like(self, model: GraphModel) -> GraphFrame:
        return GraphFrame(model, self.graph if model.topology is topology_of(self.graph) else None)

    def _find(self, function: str | Node) -> Array:
        """The numbers of the nodes that a user means."""
        attrs = topology_of(self.graph).attrs
        if isinstance(function, str):
            return labels.find(attrs, function)
        if not isinstance(function, Node):
            raise TypeError(f"a function is given by its name or as a node, not as {function!r}")
        return find_node(function, self.graph)

    # Views

    @takes(_TreeOptions)
    def tree(
        self,
        metric_column: str | Sequence[str] | None = None,
        *,
        metric: str | Sequence[str] | None = None,
        depth: int | None = None,
        threshold: float = 0.0,
        color: bool | None = None,
        precision: int | None = None,
        name_column: str = "name",
        annotation_column: str | None = None,
        context_column: str = "file",
        render_header: bool = True,
        **filters: Unpack[_TreeOptions],
    ) -> str:
        """The graph as an indented tree, to print or to show in a notebook, where it folds.

        Each node's subtree is printed once, under its heaviest caller. Other calls to it are
        single lines marked "shared" or "recursive". A call that passes through filtered functions
        is marked "indirect". Labelled runs get a column each.

        Parameters
        ----------
        metric, metric_column : str or list of str
            The columns to show; the first orders siblings. By default inclusive and own time.
        depth : int
            How many levels to show.
        threshold : float
            Hide nodes below this share of the first metric's largest value.
        ranks, rank, run
            Show only these ranks or this labelled run, and not all.
        color : bool
            By default only in a terminal or a notebook.
        precision : int
            Show plain numbers with so many decimals, and no units.
        name_column, annotation_column, context_column : str
            The columns that label a node, as in hatchet. Its arguments on threads, colours and
            the length of names are taken too, and change nothing.

        Examples
        --------
        >>> frame = hatchio.read(hatchio.examples.path("mixed.txt")).to_graphframe()
        >>> print(frame.tree(metric="requests (inc)", depth=1))  # doctest: +ELLIPSIS
        requests (inc)
        ...POSIX...
        """
        if metric is not None and metric_column is not None:
            raise TypeError("give metric or metric_column, not both")
        model = _as_hatchet_selects(self._model(), filters)
        metric = metric or metric_column or display.default_metrics(model)
        metrics = [metric] if isinstance(metric, str) else list(metric)
        texts = name_column, annotation_column, context_column
        form: Any = {"depth": depth, "threshold": threshold, "color": color, "precision": precision}
        return display.render_tree(model, metrics, texts=texts, header=render_header, **form)

    @takes(RankFilters)
    def plot(
        self,
        *,
        ax: Axes | None = None,
        metric: str | None = None,
        depth: int = 100,
        search: str | None = None,
        **filters: Unpack[RankFilters],
    ) -> Axes:
        """A flame graph of a metric, to `depth` levels.

        A call graph holds no stacks, so they are estimated; each function keeps its own time. In
        a difference, what grew lies right of zero and what shrank left of it. Labelled runs stand
        side by side.

        `search` marks the boxes whose labels hold that text. In a live figure, a click zooms to a
        box, and a click beside the boxes zooms out. A saved SVG has tooltips.

        Examples
        --------
        >>> frame = hatchio.read(hatchio.examples.path("work.pstats")).to_graphframe()
        >>> frame.without_imports().plot(search="words").figure.savefig("work.svg")
        """
        model = model_of(self, **filters)
        return flames.draw(
            model, ax, metric=model.inclusive_twin(metric), depth=depth, search=search
        )

    def hot_path(
        self, *, start: str | Node | None = None, metric: str | None = None, threshold: float = 0.5
    ) -> list[Node]:
        """Follow the heaviest call for as long as it has `threshold` of its caller's value.

        It begins at `start`, which is given as for :meth:`focus`, or at the heaviest root. The
        list prints with the values. In a difference it follows what grew, unless that is below
        `threshold` of what shrank, and prints both.

        Examples
        --------
        >>> frame = hatchio.read(hatchio.examples.path("work.pstats")).to_graphframe()
        >>> frame.hot_path(start="main")[0].frame["name"]
        'main'
        """
        model = self._model()
        model.check_one_run("hot_path")
        if len(self.graph) == 0:
            return []
        first = None if start is None else self._find(start)
        path, text = hotpath.hot_path(model, model.inclusive_twin(metric), first, threshold)
        return hotpath.HotPath(nodes_of(self.graph)[path].tolist(), text)

    # Other frames

    def filter(
        self,
        keep: Callable[[Any], Any] | str | Any = None,
        squash: bool = True,
        update_inc_cols: bool = True,
        num_procs: int | None = None,
        rec_limit: int | None = None,
        multi_index_mode: str = "off",
        *,
        filter_obj: Any = None,
    ) -> GraphFrame:
        """The rows that a function of one row, a mask, or a query of pandas or hatchet keeps.

        With `squash`, nodes without rows leave the graph and those around them are joined. In a
        hierarchy, `update_inc_cols` sums the inclusive metrics anew. A call graph keeps the
        measured ones, and its stacks give dropped functions' time to their nearest kept callers.

        hatchet's lists and strings see the sum over the ranks, unless `multi_index_mode` is "any"
        or "all". `filter_obj` is its name for `keep`; `num_procs` and `rec_limit` change nothing.

        Examples
        --------
        >>> frame = hatchio.read(hatchio.examples.path("work.pstats")).to_graphframe()
        >>> len(frame.filter("name == 'main'"))
        1
        """
        keep = filter_obj if keep is None else keep
        if bridge.is_query(keep):
            model = bridge.queried(self._model(), keep, multi_index_mode)
        elif callable(keep):
            model = self._model()
            model = model.with_rows(
                reshape.rows_by_function(model.rows, nodes_of(self.graph), keep)
            )
        else:
            mask = self.dataframe.eval(keep, level=1) if isinstance(keep, str) else keep
            model = self._model(reshape.rows_by_mask(self.dataframe, mask))
        return self._like(reshape.squash(model, update_inc_cols) if squash else model)

    def squash(self) -> GraphFrame:
        """Drop the nodes that have no rows, as :meth:`filter` does by default."""
        return self._like(reshape.squash(self._model()))

    def focus(self, function: str | Node, *, callers: bool = False) -> GraphFrame:
        """The frame of the time under a function; with `callers`, of the ways into it, inverted.

        A function is a node or a name, such as ``"solve"`` or ``"sleep"``. Where several have that
        name, add the file: ``"grid.py:solve"`` or ``"solve (grid.py:12)"``. From a call graph
        the result has times alone, which below the direct calls are estimates.

        Examples
        --------
        >>> frame = hatchio.read(hatchio.examples.path("work.pstats")).to_graphframe()
        >>> [root.frame["name"] for root in frame.focus("main").graph.roots]
        ['main']
        """
        select = focus.into if callers else focus.under
        return self._like(select(self._model(), self._find(function)))

    def without_imports(self) -> GraphFrame:
        """The frame of the time that was not spent importing modules.

        That of a profile has times alone, which are estimates for functions that imports call too.
        A frame without imports stays as it is.

        Examples
        --------
        >>> frame = hatchio.read(hatchio.examples.path("work.pstats")).to_graphframe()
        >>> "_find_and_load" in frame.without_imports().tree()
        False
        """
        return self._like(focus.without_imports(self._model()))

    def groupby(self, by: str | Sequence[str]) -> GraphFrame:
        """A node for each value of a column, such as "file", and the calls between them.

        Exclusive metrics and counts are summed. Inclusive ones overlap, and are left out. I/O is
        always grouped by module too.

        Examples
        --------
        >>> frame = hatchio.read(hatchio.examples.path("work.pstats")).to_graphframe()
        >>> frame.groupby("file").exc_metrics
        ['time']
        """
        return self._like(reshape.grouped(self._model(), [by] if isinstance(by, str) else list(by)))

    def merge(self) -> GraphFrame:
        """One row for each node: metrics summed over ranks and runs, and peaks at their largest."""
        return self._like(self._model().merged())

    def runs(self) -> dict[Any, GraphFrame]:
        """A frame for each labelled run, by its label.

        Examples
        --------
        >>> path = hatchio.examples.path("work.pstats")
        >>> runs = hatchio.read_pstats({"before": path, "after": path}).to_graphframe().runs()
        >>> float((runs["after"] - runs["before"]).dataframe["time"].sum())
        0.0
        """
        model = self._model()
        if not model.runs():
            raise ValueError("this frame has no runs: read a mapping such as {'before': path, ...}")
        return {label: GraphFrame(reshape.one_run(model, label)) for label in model.runs()}

    def load_imbalance(self, *, metric: str | None = None) -> GraphFrame:
        """For each node, how unevenly the ranks share a metric.

        Adds to the merged rows ``METRIC.mean``, ``.max``, ``.imbalance`` (max over mean) and
        ``.slowest`` (the rank with the max). A rank without a row for a node counts as zero.
        By default it adds them for own and for inclusive time, and the views show the latter.

        Examples
        --------
        >>> frame = hatchio.read_run(hatchio.examples.path("run")).to_graphframe()
        >>> table = frame.load_imbalance().dataframe
        >>> bool((table["time.max"] >= table["time.mean"]).all())
        True
        """
        model = self._model()
        metrics = [metric] if metric else [self.default_metric, model.inclusive_twin(None)]
        return self._like(arithmetic.load_imbalance(model, metrics))

    # Arithmetic

    def _combine(self, operator: arithmetic.Operator, other: GraphFrame) -> GraphFrame:
        if not isinstance(other, GraphFrame):
            raise TypeError(f"a GraphFrame combines with another, not with {type(other).__name__}")
        return GraphFrame(arithmetic.combine(self._model(), operator, other._model()))

    def sub(self, other: GraphFrame) -> GraphFrame:
        """``self - other``: the change in each metric, over the union of the graphs.

        Functions match by file, name and line; failing that by the ending of their path, and
        by name alone within the file. ``found in`` says "left", "right" or "both".
        """
        return self._combine("-", other)

    def add(self, other: GraphFrame) -> GraphFrame:
        """``self + other``, with nodes matched as in :meth:`sub`."""
        return self._combine("+", other)

    def mul(self, other: GraphFrame) -> GraphFrame:
        """``self * other``, which is NaN where one side lacks the node."""
        return self._combine("*", other)

    def div(self, other: GraphFrame) -> GraphFrame:
        """``self / other``, which is NaN where one side lacks the node."""
        return self._combine("/", other)

    def __sub__(self, other: GraphFrame) -> GraphFrame:
        return self.sub(other) if isinstance(other, GraphFrame) else NotImplemented

    def __add__(self, other: GraphFrame) -> GraphFrame:
        return self.add(other) if isinstance(other, GraphFrame) else NotImplemented

    def __mul__(self, other: GraphFrame) -> GraphFrame:
        return self.mul(other) if isinstance(other, GraphFrame) else NotImplemented

    def __truediv__(self, other: GraphFrame) -> GraphFrame:
        return self.div(other) if isinstance(other, GraphFrame) else NotImplemented

    # hatchet's other everyday names

    def copy(self) -> GraphFrame:
        """A frame with a table of its own, on the same graph."""
        twin = copy.copy(self)
        twin._dataframe = None if self._dataframe is None else self._dataframe.copy()
        return twin

    def deepcopy(self) -> GraphFrame:
        """A frame that shares no table, graph, node or metadata with this one."""
        return GraphFrame(replace(self._model(), metadata=copy.deepcopy(self.metadata)))

    def drop_index_levels(self, function: Any = np.mean) -> None:
        """Keep one row for each node, in place, with `function` of each metric over the ranks.

        A rank without a row for the node counts as zero. Other columns take their first value.
        """
        model = arithmetic.across_processes(self._model(), function)
        self._rows, self._calls, self._dataframe = model.rows, model.calls, None

    def show_metric_columns(self) -> list[str]:
        """The exclusive metrics, and then the inclusive ones."""
        return self.exc_metrics + self.inc_metrics

    # The ways out

    def to_hatchet(self, *, by_rank: bool = True, acyclic: bool = False) -> Any:
        """A real ``hatchet.GraphFrame``, of whichever hatchet is installed.

        Parameters
        ----------
        by_rank : bool
            hatchet needs a row for every node on every rank, and past 2,000,000 of them this
            refuses. False sums over the ranks.
        acyclic : bool
            Keep each node under its heaviest caller alone, and start a new root every 200
            levels. Use it where hatchet overflows the stack or takes minutes.
        """
        model = self._model() if by_rank else self._model().merged()
        return bridge.to_hatchet(reshape.acyclic(model) if acyclic else model)

    to_literal, to_dict, to_json = map(_writer, ("to_literal", "to_dict", "to_json"))
    to_flamegraph, to_hdf = map(_writer, ("to_flamegraph", "to_hdf"))

    @takes(RankFilters)
    def to_folded(
        self, path: Path, *, metric: str | None = None, **filters: Unpack[RankFilters]
    ) -> None:
        """Write folded stacks, for speedscope and flamegraph.pl: ``root;...;leaf N``.

        N is whole nanoseconds, or in the metric's own unit, and has a sign in a difference. A
        function is ``name (file:line)``, with ``,`` in place of ``;``. If very many stacks are
        very deep, they lose their middle, with a warning.

        Examples
        --------
        >>> frame = hatchio.read(hatchio.examples.path("work.pstats")).to_graphframe()
        >>> frame.to_folded("work.folded")
        """
        model = model_of(self, **filters)
        writers.write_folded(model, path, model.inclusive_twin(metric))

    @takes(RankFilters)
    def to_dot(
        self,
        path: Path | None = None,
        *,
        metric: str | None = None,
        threshold: float = 0.01,
        name: str = "name",
        thread: int = 0,
        **filters: Unpack[RankFilters],
    ) -> str:
        """The graph in Graphviz's language, which is also written to `path` if one is given.

        Nodes below `threshold` of the largest value are left out. Edges carry their measured
        time, and are dashed where they pass through filtered functions. As in hatchet, the metric
        may stand first, `name` is the column that labels the nodes, and `thread` changes nothing.

        Examples
        --------
        >>> frame = hatchio.read(hatchio.examples.path("work.pstats")).to_graphframe()
        >>> frame.focus("main").to_dot("main.dot").splitlines()[0]
        'digraph {'
        """
        model = _as_hatchet_selects(self._model(), filters)
        numeric = [key for key, values in model.rows.columns.items() if values.dtype.kind in "iuf"]
        if metric is None and isinstance(path, str) and path in numeric:
            path, metric = None, path
        text = writers.dot_text(model, model.inclusive_twin(metric), threshold, name)
        if path is not None:
            with replacing(path) as file:
                file.write(text.encode())
        return text

    def to_csv(self, path: Path) -> None:
        """Write the table as UTF-8 CSV, with the index as columns.

        ``node`` is the node's place in ``graph.traverse()``. ``parent`` is that of its parent, or
        in a call graph of its heaviest caller, and -1 for a root.
        """
        from ..export.spreadsheet import write_csv

        write_csv(writers.flat_table(self._model()), path)

    def to_parquet(self, path: Path) -> None:
        """Write the table of :meth:`to_csv` as Parquet."""
        from ..export.parquet import write_parquet

        metrics = {"exc_metrics": self.exc_metrics, "inc_metrics": self.inc_metrics}
        write_parquet(writers.flat_table(self._model()), path, metrics)

    @takes(RankFilters)
    def explore(self, **filters: Unpack[RankFilters]) -> Explorer:
        """The flame graph and the table of functions, to zoom and search in a notebook."""
        from ..report.notebook import explore

        return explore(self, filters)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """The table of :meth:`to_csv`, for Polars, pyarrow, DuckDB and their kind.

        Examples
        --------
        >>> import pyarrow
        >>> frame = hatchio.read(hatchio.examples.path("work.pstats")).to_graphframe()
        >>> pyarrow.table(frame).column_names[:3]
        ['node', 'parent', 'name']
        """
        from ..export import arrow

        return arrow.table(writers.flat_table(self._model())).__arrow_c_stream__(requested_schema)

    def __len__(self) -> int:
        return len(self._rows.node if self._dataframe is None else self._dataframe)

    def __repr__(self) -> str:
        return "\n".join(display.overview(self._model()))

    def _repr_html_(self) -> str:
        title, top = display.overview(self._model())
        return f"<strong>{title}</strong>{top._repr_html_()}"

    def _restore(self, state: State) -> None:
        """A call graph of the first release has no calls, so they are made from its edges."""
        super()._restore(state)
        if vars(self.graph).get("_is_respelled"):
            respell_mpiio(self._rows.columns)
            respell_mpiio({} if self._dataframe is None else self._dataframe)
        edges = vars(self.graph).get("_stored_edges", {})
        if not self._calls and edges.get("weight") is not None:
            model = self._model()
            self._calls = (calls_of_graph(model, edges["weight"], timed=edges["timed"]),)


def model_of(frame: GraphFrame, **filters: Unpack[RankFilters]) -> GraphModel:
    """What a frame holds of the wanted run and ranks."""
    return frame._model().selected(Selection.of(filters))


@overload
def unify(frames: Mapping[Any, GraphFrame]) -> dict[Any, GraphFrame]: ...
@overload
def unify(frames: Iterable[GraphFrame]) -> list[GraphFrame]: ...
def unify(frames: Any) -> Any:
    """The same frames over one graph, with functions matched as a difference matches them.

    hatchet and Thicket match functions by their exact file and line, so unify runs between which
    lines or folders moved. A function gets the place that it has in the first frame that has it.
    A mapping gives a dict with the same keys.

    Examples
    --------
    >>> frame = hatchio.read(hatchio.examples.path("work.pstats")).to_graphframe()
    >>> whole, part = hatchio.unify([frame, frame.focus("main")])
    >>> whole.graph is part.graph
    True
    """
    if isinstance(frames, Mapping):
        return dict(zip(frames, unify(frames.values())))
    frames = list(frames)
    if not all(isinstance(frame, GraphFrame) for frame in frames):
        raise TypeError("unify takes GraphFrames: call to_graphframe() on each result")
    if not frames:
        return []
    models = matching.unify([frame._model() for frame in frames])
    graph = Graph(models[0].topology)
    return [GraphFrame(model, graph) for model in models]
