"""What all results share: columns, tables, selections, summaries and files."""

import csv
import gc
import os
import pickle

import numpy as np
import pandas as pd
import pytest

import hatchio
from hatchio.base.output import replacing

from ..support import DATA, example, python, rows, trace_of

PATHS = [*map(example, ("sim.darshan", "work.pstats", "nested.dat")), DATA / "regions-v1"]
each_kind = pytest.mark.parametrize("path", PATHS, ids=lambda path: path.name)


@pytest.fixture(params=[False, True], ids=["default", "copy-on-write"])
def shares(request):
    if pd.__version__ >= "3":
        yield True
    else:
        with pd.option_context("mode.copy_on_write", request.param):
            yield request.param


def last_float(result):
    return [name for name, column in result.columns.items() if column.dtype == float][-1]


@each_kind
def test_columns_are_read_only_views_that_outlive_the_result(path):
    result = hatchio.read(path)
    columns = dict(result.columns)
    copies = {name: column.copy() for name, column in columns.items()}
    for name, labels in result.categories.items():
        assert labels[columns[name]].tolist() == result.to_pandas()[name].tolist()
    del result
    gc.collect()
    for name, column in columns.items():
        assert not column.flags.owndata and np.array_equal(column, copies[name])
        with pytest.raises(ValueError):
            column.flags.writeable = True


@each_kind
@pytest.mark.parametrize("keep_result", [True, False])
def test_editing_a_frame_changes_nothing_else(path, keep_result, shares):
    result = hatchio.read(path)
    name = last_float(result)
    column, frame, before = result.columns[name], result.to_pandas(), rows(result)
    assert np.shares_memory(column, frame[name].to_numpy()) == shares
    if not keep_result:
        del result
        gc.collect()
    frame.loc[0, name] = -5.0
    frame.iloc[1] = frame.iloc[-1]
    assert frame[name][0] == -5 and column[0] != -5
    assert not keep_result or rows(result) == before


@each_kind
def test_pickling(path):
    result = hatchio.read(path)
    repr(result)
    copy = pickle.loads(pickle.dumps(result))
    assert (rows(copy), repr(copy), copy.origin) == (rows(result), repr(result), result.origin)
    assert not copy.columns[last_float(copy)].flags.writeable


def test_categories_sort_by_name():
    frame = trace_of(
        (0, "read", 0, 1, 0.0, 1.0, "/z"),
        (0, "read", 0, 1, 0.0, 1.0, "/a"),
        columns="rank op offset length start end file",
    ).to_pandas()
    assert frame.file.tolist() == ["/z", "/a"] and frame.sort_values("file").file.tolist() == [
        "/a",
        "/z",
    ]


def test_the_way_back_from_pandas():
    trace = hatchio.read(example("mixed.txt"))
    frame = trace.to_pandas()
    small = frame[frame.length < 4096]
    assert rows(trace[frame.length < 4096]) == rows(trace[small.index]) == rows(small) != []
    with pytest.raises(IndexError, match="sort_index"):
        trace[frame.sort_values("length").length < 4096]
    assert rows(trace[2:5]) == rows(frame[2:5]) and rows(trace[[-1]]) == rows(frame.tail(1))
    assert trace[[0]].job == trace.job and len(trace[[0]].files) == 1 and len(trace[[]]) == 0
    assert rows(hatchio.IOTrace.from_pandas(small)) == rows(small)
    assert trace.duration == frame.end.max() - frame.start.min()
    with pytest.raises(IndexError):
        trace[[True, False]]


@pytest.mark.parametrize(
    "change",
    [
        {"op": "open"},
        {"rank": 0.5},
        {"rank": 2**31},
        {"length": None},
        {"start": np.nan},
        {"end": "late"},
    ],
)
def test_from_pandas_refuses_what_it_would_misread(change):
    with pytest.raises(ValueError, match=next(iter(change))):
        trace_of((0, "read", 0, 1, 0.0, 1.0), **change)


def test_vertices():
    assert trace_of((3, "read", 0, 1, 1.0, 2.0)).vertices().tolist() == [
        [[1, 2.5], [1, 3.5], [2, 3.5], [2, 2.5]]
    ]


def test_text_stays_text(tmp_path):
    names = ["=1+1", "@SUM(A1)", "-2", "'=x", "a,\r\nb", "<script>\x1b[2J\u202e$x$", "plain"]
    regions = hatchio.RegionTrace.from_pandas(
        pd.DataFrame({"rank": 0, "name": names, "start": 0.0, "end": 1.0})
    )
    assert "\x1b" not in repr(regions) and "\u202e" not in repr(regions)
    assert "<script>" not in regions._repr_html_() and "&lt;script&gt;" in regions._repr_html_()
    regions.to_csv(tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
        assert [row["name"] for row in csv.DictReader(file)] == [
            "'" + name for name in names[:4]
        ] + names[4:]


@each_kind
def test_exports_read_back(path, tmp_path):
    result = hatchio.read(path)
    result.to_csv(tmp_path / "out.csv")
    result.to_parquet(tmp_path / "out.parquet")
    name = last_float(result)
    with (tmp_path / "out.csv").open(encoding="utf-8") as file:
        assert [float(row[name]) for row in csv.DictReader(file)] == result.columns[name].tolist()
    assert rows(pd.read_parquet(tmp_path / "out.parquet")) == rows(result)


def test_output_is_whole_or_absent(tmp_path):
    (path := tmp_path / "out").write_text("old")
    with pytest.raises(ZeroDivisionError), replacing(path) as file:
        file.write(b"half")
        raise ZeroDivisionError
    assert os.listdir(tmp_path) == ["out"] and path.read_text() == "old"


def test_reading_and_tracing_load_neither_pandas_nor_matplotlib(tmp_path):
    code = """
        import sys, hatchio, hatchio.tracing
        for name in ("sim.darshan", "work.pstats", "nested.dat"):
            repr(hatchio.read(hatchio.examples.path(name)))
        print({"pandas", "matplotlib", "mpi4py"} & set(sys.modules))
    """
    assert python(tmp_path, code).stdout == "set()\n"


@pytest.mark.parametrize(
    ("reader", "name", "most"),
    [("dxt", "sim.darshan", 46), ("pstats", "work.pstats", 32), ("mprofile", "nested.dat", 32)],
)
def test_a_read_loads_few_modules_and_no_view(tmp_path, reader, name, most):
    code = f"""
        import sys, numpy
        before = set(sys.modules)
        import hatchio
        hatchio.read_{reader}({str(hatchio.examples.path(name))!r}).columns
        print(*(name for name in set(sys.modules) - before if sys.modules[name].__spec__))
    """
    loaded = python(tmp_path, code).stdout.split()
    words = {word for module in loaded for word in module.split(".")}
    assert not words & {"graph", "plot", "plots", "summary", "export", "tracing", "json", "ma"}
    assert sum(module.startswith("hatchio") for module in loaded) <= most


def test_a_child_forked_during_another_threads_question_can_ask_too(tmp_path):
    """The thread is held inside a cached property, where functools' would hold its lock."""
    code = f"""
        import os, signal, sys, threading, hatchio

        trace = hatchio.read_dxt({str(example("sim.darshan"))!r})
        trace[:].findings()  # its imports have locks of their own
        inside, done = threading.Event(), threading.Event()

        def hold(frame, event, argument):
            is_ours = frame.f_globals["__name__"].startswith("hatchio")
            if event == "call" and is_ours and frame.f_back.f_code.co_name == "__get__":
                inside.set()
                done.wait()

        threading.Thread(target=lambda: (sys.setprofile(hold), trace.findings())).start()
        assert inside.wait(30)
        if os.fork() == 0:
            signal.alarm(20)
            trace.findings()
            os._exit(0)
        done.set()
        print(os.wait()[1])
    """
    assert python(tmp_path, code).stdout == "0\n"
