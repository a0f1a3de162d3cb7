"""Each inflater really runs when it is chosen, so that a lost library cannot go unnoticed."""

import importlib.util
import random

import pytest

import hatchio
from hatchio import _core

from ...counter_logs import counter_log
from ...support import REQUEST, quietly, rows
from ...writers import darshan_log, random_records, rows_of


def inflaters_used(work):
    before = _core.streams_inflated()
    work()
    return {name for name, count in _core.streams_inflated().items() if count > before[name]}


@pytest.mark.parametrize(
    ("setting", "codec", "used"),
    [
        ("", 0, {"libdeflate"}),
        ("libdeflate", 0, {"libdeflate"}),
        ("zlib", 0, {"zlib"}),
        ("python", 0, {"python"}),
        ("", 1, {"python"}),  # bzip2
        ("", 2, set()),
    ],
)
def test_which_inflater_runs(setting, codec, used, monkeypatch):
    if "libdeflate" in used and importlib.util.find_spec("deflate") is None:
        pytest.skip("the package deflate, which carries libdeflate, is not installed")
    monkeypatch.setenv("HATCHIO_INFLATER", setting)
    records = random_records(random.Random(1))
    traced = darshan_log(records, codec=codec)
    counted = counter_log({"POSIX": [{"file": "/a", "READS": 3}]}, codec=codec)

    def read_both():
        assert rows(quietly(hatchio.read_dxt, traced), REQUEST) == rows_of(records)
        assert rows(quietly(hatchio.read_darshan, counted), ["file", "reads"]) == [("/a", 3)]

    assert inflaters_used(read_both) == used
