"""The counters through Dask. Its local scheduler runs the same tasks as a cluster would."""

import random

import pandas as pd
import pytest

import hatchio

from .. import counter_logs as made
from ..counter_logs import counter_log
from ..support import DATA, example, quietly, rows, shared

pytest.importorskip("distributed")
pytestmark = pytest.mark.xdist_group("dask")

UNTRACED = {
    "POSIX": [
        {"file": "/a", "rank": -1, "READS": 3, "BYTES_READ": 300, "WRITES": -1}
        | {"F_META_TIME": 8.0, "F_SLOWEST_RANK_TIME": 2.0}
    ],
    "STDIO": [{"file": "/b", "WRITES": 7, "BYTES_WRITTEN": 100, "F_WRITE_TIME": 2.0}],
}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """A log for each version of each module."""
    folder = tmp_path_factory.mktemp("archive")
    for i, (module, version) in enumerate(made.versions()):
        record = made.random_record(random.Random(i), module, version)
        content = counter_log({module: [record]}, versions={module: version}, job_id=i)
        (folder / f"{i}.darshan").write_bytes(content)
    return folder


def test_the_common_columns(archive):
    lazy = hatchio.dask.read_darshan(archive, partition_size=100_000)
    assert lazy.npartitions > 2
    assert rows(lazy.compute()) == rows(hatchio.read_darshan(archive))
    local = hatchio.read_darshan(archive).totals().set_index("module").bytes_read
    assert lazy.groupby("module", observed=True).bytes_read.sum().compute().to_dict() == dict(local)


@pytest.mark.parametrize("module", ["POSIX", "LUSTRE", "PNETCDF_FILE", "APMPI", "HEATMAP", "DFS"])
def test_every_counter(archive, module):
    lazy = hatchio.dask.read_darshan(archive, counters=module, partition_size=100_000)
    found, local = lazy.compute(), hatchio.read_darshan(archive).counters[module]
    assert list(map(str, found.dtypes)) == list(map(str, lazy.dtypes))
    newest = made.table()[module, made.newest(module), "record"]
    assert {field.name for field in newest if field.name.isupper()} <= set(found)
    plain = dict.fromkeys(("file", "source"), str)
    pd.testing.assert_frame_equal(
        found.reset_index(drop=True).astype(plain), local[list(found)].astype(plain)
    )


def test_bad_logs(tmp_path):
    for name, content in (("1", b"cut"), ("2", b"off"), ("3", counter_log(UNTRACED))):
        (tmp_path / f"{name}.darshan").write_bytes(content)
    with pytest.raises(hatchio.FormatError, match=r"1\.darshan"):
        hatchio.dask.read_darshan(tmp_path).compute()
    lazy = hatchio.dask.read_darshan(tmp_path, modules="STDIO", errors="skip", partition_size=100)
    with pytest.warns(hatchio.DataWarning) as caught:
        assert lazy.compute().writes.tolist() == [7]
    assert sum("was skipped" in str(each.message) for each in caught) == 2


def test_summarize_has_figures_for_a_log_without_dxt(tmp_path):
    (path := tmp_path / "a.darshan").write_bytes(counter_log(UNTRACED, partial=["STDIO"]))
    logs = [path, example("sim.darshan"), example("mixed.txt")]
    table = hatchio.dask.summarize(logs).compute().set_index("source").loc[list(map(str, logs))]
    names = ["posix_reads", "posix_writes", "posix_bytes_read", "mpiio_reads", "stdio_writes"]
    names += ["files", "meta_time", "io_share", "bandwidth", "partial"]
    assert table[names].iloc[0].tolist() == [3, 0, 300, 0, 7, 2, 8, 0.25, 100, True]
    assert "STDIO module is partial" in table.warnings.iloc[0]
    assert table.traced.tolist() == [False, True, True]
    assert table.posix_busy.isna().tolist() == [True, False, False]
    assert table.io_share.isna().tolist() == [False, False, True]


@pytest.mark.parametrize("name", ["read_darshan", "read_dxt"])
@pytest.mark.parametrize(
    "filters", [{"run": "b"}, {"time": (0, 5)}, {"op": "read", "module": "POSIX"}], ids=str
)
def test_the_filters_are_those_of_the_local_readers(name, filters):
    runs = {"a": example("sim.darshan"), "b": DATA / "darshan/threads-dev.darshan"}
    local = quietly(getattr(hatchio, name), runs, **filters)
    lazy = getattr(hatchio.dask, name)(runs, partition_size=1, **filters)
    assert rows(quietly(type(lazy).compute, lazy)) == quietly(rows, local)
    assert 0 < len(local) < len(quietly(getattr(hatchio, name), runs))


def test_summarize_counts_what_a_partial_trace_lacks():
    path = shared("data/public/darshan/partial_data_dxt.darshan")
    [job] = hatchio.dask.summarize(path).compute().itertuples()
    assert job.posix_reads == 1_000_000 and job.partial and pd.isna(job.posix_busy)


def test_summarize_has_a_row_for_each_job_of_a_text(tmp_path):
    (path := tmp_path / "text").write_bytes(example("mixed.txt").read_bytes() * 2)
    lines = [line.split() for line in example("mixed.txt").read_text().splitlines()]
    writes = sum(words[:1] == ["X_POSIX"] and words[2] == "write" for words in lines)
    table = hatchio.dask.summarize(path).compute()
    assert table.posix_writes.tolist() == [writes] * 2 and (table.posix_busy > 0).all()
    assert not table.partial.any()


@pytest.mark.parametrize("reader", ["read_darshan", "read_dxt"])
def test_an_absent_rank_is_refused(reader):
    with pytest.raises(ValueError, match="there is no rank 4"):
        getattr(hatchio.dask, reader)(hatchio.examples.path("sim.darshan"), ranks=[3, 4])


def test_a_folder_of_parser_texts(tmp_path):
    text = DATA / "parser-text/mixed-3.5.0-pfl.by-3.5.0.txt.gz"
    (tmp_path / text.name).write_bytes(text.read_bytes())
    log = hatchio.read_darshan(DATA / "darshan/mixed-3.5.0-pfl.darshan")
    [job] = hatchio.dask.summarize(tmp_path).compute().itertuples()
    assert job.posix_bytes_written == log.counters["POSIX"]["POSIX_BYTES_WRITTEN"].sum()
    assert hatchio.dask.triage(tmp_path).compute()["id"].tolist() == [log.job.id]
    of_rank = quietly(lambda path: hatchio.dask.read_darshan(path, ranks=1).compute(), tmp_path)
    assert len(of_rank) == (log.columns["rank"] == 1).sum() > 0
