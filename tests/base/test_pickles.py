"""What a user pickled with any release loads, and works through its views."""

import contextlib
import copy
import inspect
import io
import pickle
import pickletools
import re

import numpy as np
import pandas as pd
import pytest

import hatchio
from hatchio.base import storing

from .. import stored
from ..support import DATA, ROOT, example, rows

PICKLES = sorted((DATA / "pickles").glob("*/*.pickle"))


@pytest.fixture(scope="module")
def originals():
    with contextlib.chdir(ROOT):
        return stored.originals()


def _labelled(frame):
    table = frame.dataframe.reset_index()
    return table.assign(node=[node.frame["name"] for node in table["node"]])


def _same_frame(loaded, original):
    assert _labelled(loaded).to_csv() == _labelled(original).to_csv()
    assert loaded.tree() == original.tree()
    assert loaded.default_metric == original.default_metric
    assert loaded.metadata.items() <= original.metadata.items()
    for node, twin in zip(loaded.graph.traverse(), original.graph.traverse(), strict=True):
        assert [each.frame for each in node.children] == [each.frame for each in twin.children]
    assert len(loaded.filter(lambda row: True)) == len(loaded)
    assert loaded.hot_path()[0] in loaded.graph.roots
    loaded.plot().figure.canvas.draw()


def _same_result(loaded, original):
    assert rows(loaded) == rows(original)
    assert (loaded.origin, loaded.warnings) == (original.origin, original.warnings)
    assert repr(loaded) == repr(original)
    for table in ("jobs", "files", "osts", "edges", "calls"):
        if hasattr(original, table):
            pd.testing.assert_frame_equal(getattr(loaded, table), getattr(original, table))
    if isinstance(loaded, hatchio.IOTrace):
        pd.testing.assert_frame_equal(loaded.heatmap(), original.heatmap())
        assert repr(loaded.findings()) == repr(original.findings())
    if isinstance(loaded, hatchio.DarshanLog):
        assert rows(loaded.trace) == rows(original.trace)
        for module, table in original.counters.items():
            pd.testing.assert_frame_equal(loaded.counters[module], table)
    _same_frame(loaded.to_graphframe(), original.to_graphframe())
    np.ravel(loaded.plot())[0].figure.canvas.draw()


def _same_findings(loaded, original):
    [finding] = loaded
    assert (finding.kind, finding.seconds) == ("small requests", pytest.approx(2.0))
    assert len(finding.rows) == 200 and not loaded.partial
    assert (finding.code, finding.regions) == ([], {})
    assert "small requests" in repr(loaded) and "small requests" in loaded._repr_html_()


def assert_same(loaded, original):
    assert type(loaded) is type(original) or (type(loaded) is str and isinstance(original, str))
    if isinstance(original, hatchio.GraphFrame):
        _same_frame(loaded, original)
    elif isinstance(original, hatchio.Findings):
        _same_findings(loaded, original)
    elif hasattr(original, "to_pandas"):
        _same_result(loaded, original)
    elif isinstance(original, list):
        assert [len(node.children) for node in loaded] == [len(n.children) for n in original]
        assert [node.frame for node in loaded] == [node.frame for node in original]
    elif isinstance(original, hatchio.FormatError):
        assert (str(loaded), loaded.line) == ("a.txt, line 3: the cause", 3)
    elif callable(original):
        assert loaded(9) == 3
    else:
        assert loaded == original


@pytest.mark.parametrize("path", PICKLES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_pickle(path, originals):
    assert_same(pickle.loads(path.read_bytes()), originals[path.stem])


class _Recording(pickle.Unpickler):
    def __init__(self, data):
        super().__init__(io.BytesIO(data))
        self.named = set()

    def find_class(self, module, name):
        self.named.add(f"{module}:{name}")
        return super().find_class(module, name)


@pytest.mark.parametrize("name", sorted({path.stem for path in PICKLES}))
def test_a_new_pickle_names_only_what_is_public(name, originals):
    data = pickle.dumps(originals[name])
    unpickler = _Recording(data)
    assert type(unpickler.load()) is (str if name == "tree" else type(originals[name]))
    texts = {text for _, text, _ in pickletools.genops(data) if isinstance(text, str)}
    ours = {each for each in unpickler.named | texts if re.match(r"hatchio[\w.]*:", each)}
    public = {f"hatchio:{each}" for each in hatchio.__all__} | {"hatchio.tracing:region"}
    assert ours <= public
    assert ours or name == "tree"
    assert "pickle version" in texts or name in ("tree", "error", "function")


def test_a_stored_frame_has_one_spelling_of_mpiio(originals):
    frame = originals["counters"].to_graphframe()
    assert len(frame.focus("MPI-IO").dataframe) == (frame.dataframe["module"] == "MPIIO").sum()
    stored = pickle.loads(pickle.dumps(frame, 2).replace(b"\5\0\0\0MPIIO", b"\6\0\0\0MPI-IO"))
    assert set(stored.dataframe["module"]) == {"MPIIO", "POSIX"}
    assert set((frame - stored).dataframe["found in"]) == {"both"}


def test_a_pickle_of_a_later_release_is_refused(originals, monkeypatch):
    monkeypatch.setattr(storing, "VERSION", storing.VERSION + 1)
    data = pickle.dumps(originals["log"])
    monkeypatch.undo()
    with pytest.raises(ValueError, match="later release"):
        pickle.loads(data)


@pytest.mark.parametrize(
    "twin_of", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_what_a_user_sets_on_a_result_goes_with_it(twin_of):
    trace = hatchio.read_dxt(example("sim.darshan"))
    trace.origin, trace.remark = 5.0, "mine"
    twin = twin_of(trace)
    assert (twin.origin, twin.remark, rows(twin)) == (5.0, "mine", rows(trace))
    assert twin_of(trace.job) == trace.job


@pytest.mark.parametrize(
    "name", ["IOTrace", "CallProfile", "DarshanLog", "Run", "GraphFrame", "Finding", "Job"]
)
def test_the_source_of_a_public_class_can_be_shown(name):
    assert f"class {name}(" in inspect.getsource(getattr(hatchio, name))
