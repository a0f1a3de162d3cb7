"""Labels and copies of columns, which every result's DataFrame is made of."""

import random

import numpy as np
import pandas as pd
import pytest

from hatchio import _core
from hatchio.table.labels import Labels
from hatchio.table.packed import pack
from hatchio.table.table import Table


@pytest.mark.parametrize("seed", range(12))
def test_labels_sort_as_python_sorts_them(seed):
    rng = random.Random(seed)
    alphabet = rng.choice(["ab", "\0a", "aé数\U0001f4be\uffff", "abcdefghijklmnop/"])
    prefix = "/shared" * rng.choice([0, 1, 30])
    count = rng.choice([0, 1, 13, 3000])
    words = {prefix + "".join(rng.choices(alphabet, k=rng.randrange(12))) for _ in range(count)}
    words = rng.sample(sorted(words), len(words))
    labels = Labels(pack(word.encode() for word in words))
    assert [words[code] for code in labels.order] == sorted(words)


def test_ids_and_escapes_do_not_upset_the_order():
    with_ids = Labels(pack([b"\1" * 8 + b"b", b"\2" * 8 + b"a"]), has_ids=True)
    assert with_ids.order.tolist() == [1, 0]
    assert Labels(pack([b"a", b"\xff", b"A"])).order.tolist() == [2, 1, 0]  # "\\xff" is in between


@pytest.mark.parametrize("labels", [3, 300, 40_000])
def test_a_frame_has_the_columns_and_is_its_users_to_edit(labels):
    rng = np.random.default_rng(labels)
    rows = 300_001  # several tasks, whose borders cut the columns
    names = np.array([f"n{number}" for number in rng.permutation(labels)], object)
    late = np.zeros(rows)
    late[-1] = 1.5
    columns = {
        "flag": rng.random(rows) < 0.5,
        "name": rng.integers(0, labels, rows),
        "strided": rng.random(2 * rows)[::2],
        "zeros": np.zeros(rows, np.int32),
        "late": late,
    }
    table = Table(dict(columns), {"name": Labels(pack(name.encode() for name in names))})
    frame = table.to_pandas()
    for name, column in (columns | {"name": names[columns["name"]]}).items():
        assert np.array_equal(frame[name].to_numpy(), column)
    assert frame["name"].cat.categories.is_monotonic_increasing
    frame.loc[0, ["late", "zeros"]] = 7
    assert late[0] == 0 == table.to_pandas()["zeros"][0]


def test_a_code_beyond_its_labels_is_refused():
    codes = np.array([0, 2], np.int8)
    with pytest.raises(ValueError, match="inconsistent"):
        _core.copy_columns((codes,), (np.array([1, 0], np.int8),), 1)
    with pytest.raises(ValueError, match="inconsistent"):
        _core.sort_labels(b"ab", np.array([1, 3]), 0)
    for number in (-1, 2):
        with pytest.raises(ValueError, match="inconsistent"):
            _core.take_labels(b"ab", np.array([1, 2]), 0, np.array([number]))


@pytest.mark.parametrize("names", [[], [""], ["b", "", "a"], ["é", "数", "z"], ["\udcff", "\\xff"]])
def test_categories_are_those_that_pandas_would_make(names):
    labels = Labels(pack(name.encode("utf-8", "surrogateescape") for name in names))
    ours = labels.categorical(np.arange(len(names)))
    theirs = pd.Categorical(pd.Index(labels.names, dtype=str))
    pd.testing.assert_extension_array_equal(ours, theirs)
    assert ours.categories.is_unique and ours.dtype == theirs.dtype
    assert hash(ours.dtype) == hash(theirs.dtype)


def test_writing_to_a_categorical_leaves_the_table_alone():
    codes = np.array([0, 1], np.int8)
    frame = Table({"name": codes}, {"name": Labels(pack([b"a", b"b"]))}).to_pandas()
    frame["name"].array[0] = "b"
    assert codes.tolist() == [0, 1]
