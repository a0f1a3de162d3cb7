"""On a real cluster of two worker processes, on loopback."""

import os
import random
import shutil
import signal

import pytest

import hatchio

from ..support import DATA, example, quietly, rows
from ..writers import Record, dxt_text, random_records

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.xdist_group("dask")


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


@pytest.fixture
def logs(tmp_path):
    folder = shutil.copytree(DATA / "per-process", tmp_path / "logs")
    for path in (
        example("mixed.txt"),
        example("sim.darshan"),
        DATA / "darshan/threads-dev.darshan",
    ):
        shutil.copy(path, folder)
    return folder


def assert_same(lazy, local):
    frame, expected = lazy.compute(), local.to_pandas()
    assert (
        list(map(str, frame.dtypes))
        == list(map(str, expected.dtypes))
        == list(map(str, lazy.dtypes))
    )
    assert list(frame.columns) == list(expected.columns) and rows(frame) == rows(expected)


@pytest.mark.parametrize(
    "filters",
    [{}, {"op": "write", "ranks": [0, 2], "files": "*.dat"}, {"time": (0, 2)}, {"ranks": []}],
    ids=str,
)
def test_batches_of_logs(client, logs, filters):
    lazy = hatchio.dask.read_dxt(logs, partition_size=50_000, **filters)
    assert 1 < lazy.npartitions < 7
    assert_same(lazy, hatchio.read_dxt(logs, **filters))


@pytest.mark.parametrize("size", [700, 5000])
def test_a_text_split_by_byte_range(client, size, tmp_path):
    long_block = Record(
        "MPIIO", 9, b"/long", 1, b"h", [(i, 1, 1.0, 2.0, 10**14) for i in range(150)], []
    )
    (path := tmp_path / "text").write_bytes(
        text := dxt_text([*random_records(random.Random(1), threads=True, most=9), long_block])
    )
    lazy = hatchio.dask.read_dxt(path, partition_size=size)
    assert lazy.npartitions == -(-len(text) // size)
    assert_same(lazy, hatchio.read_dxt(path))
    path.write_bytes(text[:-300] + b"?" + text[-299:])
    with pytest.raises(hatchio.FormatError) as caught:
        hatchio.dask.read_dxt(path, partition_size=size).compute()
    assert caught.value.line == text[:-300].count(b"\n") + 1


def test_any_split_of_a_sound_text_is_silent_and_joined_texts_are_refused(client, tmp_path):
    lazy = hatchio.dask.read_dxt(example("mixed.txt"), partition_size=450)
    with pytest.importorskip("dask").config.set(scheduler="sync"):  # so that a warning raises here
        assert_same(lazy, hatchio.read(example("mixed.txt")))
    (path := tmp_path / "text").write_bytes(example("mixed.txt").read_bytes() * 2)
    with pytest.raises(hatchio.FormatError, match="several jobs"):
        hatchio.dask.read_dxt(path).compute()


def test_summarize_has_a_row_for_each_job_and_each_failure(client, logs):
    (logs / "cut.darshan").write_bytes(example("sim.darshan").read_bytes()[:3000])
    table = hatchio.dask.summarize(logs, partition_size=50_000).compute().set_index("source")
    assert len(table) == 8 and table.error.dropna().index.tolist() == [str(logs / "cut.darshan")]
    assert "cut off" in table.error[str(logs / "cut.darshan")]
    sim = table.loc[str(logs / "sim.darshan")]
    assert (sim.id, sim.ranks, sim.posix_reads, sim.posix_writes, sim.mpiio_bytes_written) == (
        25464,
        4,
        32,
        324,
        48 << 20,
    )
    with pytest.warns(hatchio.DataWarning, match="cut.darshan"):
        assert_same(
            hatchio.dask.read_dxt(logs, errors="skip"),
            quietly(hatchio.read_dxt, logs, errors="skip"),
        )


def test_a_worker_killed_midway(client, logs, tmp_path):
    def die_once(frame, marker):
        if (frame["file"].astype(str).str.endswith("model.bin")).any() and not os.path.exists(
            marker
        ):
            open(marker, "w").close()
            os.kill(os.getpid(), signal.SIGKILL)
        return frame

    lazy = hatchio.dask.read_dxt(logs, partition_size=20_000)
    assert_same(
        lazy.map_partitions(die_once, str(tmp_path / "died"), meta=lazy.head(0)),
        hatchio.read_dxt(logs),
    )
    assert (tmp_path / "died").exists()


def test_a_partition_of_bad_logs_names_each_and_a_text_without_rows_is_whole(client, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.darshan").write_bytes(example("sim.darshan").read_bytes()[:3000])
    (tmp_path / "c.txt").write_bytes(dxt_text(random_records(random.Random(2), records=30)))
    (tmp_path / "d.txt").write_bytes(dxt_text([]) + b"#\n" * 30_000)
    lazy = hatchio.dask.read_dxt(tmp_path, errors="skip", partition_size=50_000, rank=7)
    in_this_process = pytest.importorskip("dask").config.set(scheduler="sync")
    with in_this_process, pytest.warns(hatchio.DataWarning) as caught:
        assert_same(lazy, quietly(hatchio.read_dxt, tmp_path, errors="skip", rank=7))
    told = "".join(str(each.message) for each in caught)
    assert [told.count(name) for name in ("a.darshan", "b.darshan", "c.txt")] == [1, 1, 0]
    assert "d.txt" in told
