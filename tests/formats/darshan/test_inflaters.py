"""Each inflater really runs when it is chosen, so that a lost library cannot go unnoticed."""

import importlib.util
import random
import zlib

import pytest

import hatchio

from ...counter_logs import counter_log
from ...support import REQUEST, example, quietly, rows
from ...writers import darshan_log, random_records, rows_of


@pytest.mark.parametrize("setting", ["", "libdeflate", "python"])
def test_pythons_zlib_runs_only_when_it_is_chosen(setting, monkeypatch):
    if setting != "python" and importlib.util.find_spec("deflate") is None:
        pytest.skip("the package deflate, which carries libdeflate, is not installed")
    records = random_records(random.Random(1))
    traced = darshan_log(records)
    counted = counter_log({"POSIX": [{"file": "/a", "READS": 3}]})
    streams, start_stream = [], zlib.decompressobj
    monkeypatch.setattr(zlib, "decompressobj", lambda: streams.append(1) or start_stream())
    monkeypatch.setenv("HATCHIO_INFLATER", setting)
    assert rows(quietly(hatchio.read_dxt, traced), REQUEST) == rows_of(records)
    assert rows(quietly(hatchio.read_darshan, counted), ["file", "reads"]) == [("/a", 3)]
    assert bool(streams) == (setting == "python")


def test_an_unknown_inflater_is_refused(monkeypatch):
    monkeypatch.setenv("HATCHIO_INFLATER", "zlib")
    with pytest.raises(ValueError, match=r"HATCHIO_INFLATER.*libdeflate.*python"):
        hatchio.read(example("sim.darshan"))
