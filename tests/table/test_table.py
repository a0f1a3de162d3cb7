"""The DataFrames of results: their labels, and that each is its user's to edit."""

import gc
import io
import random

import numpy as np
import pandas as pd
import pytest

import hatchio

from ..counter_logs import counter_log
from ..support import trace_of


def trace_with(files):
    given = {"file": pd.Series(files, dtype=object), "rank": 0, "op": "read", "length": 1}
    return hatchio.IOTrace.from_pandas(pd.DataFrame(given | {"start": 0.0, "end": 1.0}))


def log_with(*files):
    records = [{"file": file, "rank": 0, "OPENS": 5, "F_READ_TIME": 0.5} for file in files]
    return hatchio.read_darshan(io.BytesIO(counter_log({"POSIX": records})))


@pytest.mark.parametrize("seed", range(12))
def test_labels_sort_as_python_sorts_them(seed):
    rng = random.Random(seed)
    alphabet = rng.choice(["ab", "aé数\U0001f4be\uffff", "abcdefghijklmnop/"])
    prefix = "/shared" * rng.choice([1, 30])
    count = rng.choice([0, 1, 13, 3000])
    words = {prefix + "".join(rng.choices(alphabet, k=rng.randrange(12))) for _ in range(count)}
    words = rng.sample(sorted(words), len(words))
    ours = trace_with(words).to_pandas()["file"].array
    pd.testing.assert_extension_array_equal(ours, pd.Categorical(pd.Index(words, dtype=str)))


def test_ids_and_escapes_do_not_upset_the_order():
    assert log_with("/c", "/a", "/b").to_pandas()["file"].cat.codes.tolist() == [2, 0, 1]
    escaped = trace_with(["a", "\udcff", "A"]).to_pandas()["file"]
    assert escaped.cat.categories.tolist() == ["A", "\\xff", "a"]


@pytest.mark.parametrize("labels", [3, 300, 40_000])
def test_many_rows_keep_their_labels(labels):
    rng = np.random.default_rng(labels)
    names = np.array([f"n{number}" for number in range(labels)], object)
    files = rng.choice(names, 300_001)  # several tasks for the engine's threads
    assert np.array_equal(trace_with(files).to_pandas()["file"].to_numpy(), files)


def test_writing_to_a_categorical_changes_no_other_frame():
    trace = trace_of((0, "read", 0, 1, 0.0, 1.0), (0, "write", 0, 1, 1.0, 2.0))
    earlier, edited = trace.to_pandas(), trace.to_pandas()
    edited["op"].values[:] = "read"
    assert earlier["op"].tolist() == trace.to_pandas()["op"].tolist() == ["read", "write"]


@pytest.mark.parametrize("keep_log", [True, False])
def test_frames_of_counters_can_be_edited(keep_log):
    log = log_with("/a", "/b")
    other, *frames = log.counters["POSIX"], log.counters["POSIX"], log.counters["POSIX"].iloc[:, :]
    if not keep_log:
        del log
        gc.collect()
    for frame in frames:
        frame.loc[0, ["rank", "POSIX_OPENS", "POSIX_F_READ_TIME"]] = 7
        frame["file"].values[:] = "/a"
        assert frame["POSIX_OPENS"].tolist() == [7, 5]
    for frame in [other, log.counters["POSIX"]] if keep_log else [other]:
        assert frame.loc[0, ["rank", "POSIX_OPENS", "POSIX_F_READ_TIME"]].tolist() == [0, 5, 0.5]
        assert frame["file"].tolist() == ["/a", "/b"]


def test_the_last_frame_of_a_dropped_log_can_be_edited():
    frame = log_with("/a").counters["POSIX"].set_index("file")
    gc.collect()
    frame.loc["/a", "POSIX_OPENS"] = 7
    assert frame["POSIX_OPENS"].tolist() == [7]
