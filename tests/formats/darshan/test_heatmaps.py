"""Heat maps and plots of a whole log, and the trace's answers on odd jobs."""

import numpy as np
import pytest

import hatchio

from ...counted_jobs import MIB, heat, in_a_row, log_bytes, log_of, posix
from ...counter_logs import counter_log
from ...support import example, quietly, rows, shared, shared_files
from ...writers import Record, darshan_log

HEATED = {
    "HEATMAP": [
        heat("POSIX", 1, writes=[0, 10, 0, 0, 6], width=2.0),
        heat("POSIX", 6, reads=[4, 0, 0, 0, 1], width=2.0),
        heat("STDIO", 0, writes=[0, 0, 7, 0, 0], width=2.0),
    ]
}
WRITERS = {"POSIX": [posix("/f", rank, in_a_row("write", MIB, 10, each=0.1)) for rank in (0, 1, 5)]}


def test_the_heatmap_module_has_a_row_for_every_rank():
    log = log_of(HEATED)
    table = log.heatmap()
    expected = np.zeros((8, 5))
    expected[1], expected[6] = [0, 10, 0, 0, 6], [4, 0, 0, 0, 1]
    assert np.array_equal(table, expected) and table.columns.tolist() == [0, 2, 4, 6, 8]
    assert table.attrs == {"bin_seconds": 2, "module": "POSIX", "from": "HEATMAP"}
    assert log.heatmap(op="read", ranks=[5, 6]).sum(axis=1).to_dict() == {5: 0, 6: 5}
    assert log.heatmap(module="stdio", by=["rank"]).loc[0].tolist() == [0, 0, 7, 0, 0]
    assert log.heatmap(bins=2).loc[1].tolist() == [10, 6]
    assert log.heatmap(bins=1, time=(3, 9)).loc[1].tolist() == pytest.approx([5 + 3])


def test_a_whole_trace_gives_any_bins_and_a_partial_one_does_not():
    whole = log_of(WRITERS | HEATED, traced=True)
    assert whole.heatmap().attrs["from"] == "HEATMAP"
    assert whole.heatmap(bins=20).loc[5, :1.0].tolist() == pytest.approx([5 * MIB, 5 * MIB, 0])
    assert whole.heatmap(files="/f").attrs["from"] == "DXT"
    cut = {"traced": True, "most": 2, "partial": ["DXT_POSIX"]}
    assert log_of(WRITERS | HEATED, **cut).heatmap(bins=20).attrs["from"] == "HEATMAP"
    with pytest.warns(hatchio.DataWarning, match="partial"):
        log_of(WRITERS, **cut).heatmap()


def test_without_either_it_says_so():
    with pytest.warns(hatchio.DataWarning, match="neither"):
        assert log_of(WRITERS).heatmap().empty
    with pytest.raises(ValueError, match="names hosts"):
        log_of(HEATED).heatmap(by="host")
    with pytest.raises(ValueError, match="one module"):
        log_of(HEATED).heatmap(modules=["POSIX", "STDIO"])


def test_by_host():
    log = log_of(WRITERS, traced=True)
    for result in (log, log.trace):
        moved = result.heatmap(by="host").sum(axis=1).to_dict()
        assert moved == pytest.approx({"node0": 20 * MIB, "node2": 10 * MIB})
    named = {
        "APMPI": [{"file": "APMPI", "rank": r, "node_name": b"n%d" % (r // 4)} for r in (1, 6)]
    }
    modules = HEATED | named
    log = quietly(hatchio.read_darshan, counter_log(modules, ranks=8))
    assert log.heatmap(by="host").sum(axis=1).to_dict() == {"n0": 16, "n1": 5}


def test_many_logs_lie_on_one_clock(tmp_path):
    for name, start in (("a", 1000), ("b", 1010)):
        (tmp_path / name).write_bytes(log_bytes(HEATED, start=start, job_id=start))
    table = hatchio.read_darshan({name: tmp_path / name for name in "ab"}).heatmap(bins=2)
    assert len(table) == 16
    assert table.loc["a", 1].tolist() == [16, 0] and table.loc["b", 1].tolist() == [0, 16]


@pytest.mark.parametrize("path", shared_files("public/*/heatmap-inactive*", "public/*/ior-dfs*"))
def test_against_pydarshan(path):
    darshan = pytest.importorskip("darshan")
    log = hatchio.read_darshan(path)
    with darshan.DarshanReport(str(path), read_all=False) as report:
        report.read_all_heatmap_records()
        assert report.heatmaps
        for layer, theirs in report.heatmaps.items():
            expected = theirs.to_df(["read", "write"]).reindex(range(log.job.ranks), fill_value=0)
            assert np.array_equal(log.heatmap(module=layer), expected)


def test_idle_ranks_of_a_trace_have_rows():
    trace = hatchio.read_dxt(shared("faults/darshan/two-of-64-ranks.txt"))
    table = trace.heatmap()
    assert table.index.tolist() == list(range(64)) and table.any(axis=1).sum() == 2
    assert trace.heatmap(ranks=[1, 63]).index.tolist() == [1, 63]
    last = hatchio.read_dxt(shared("faults/darshan/last-of-4096-ranks.txt")).heatmap()
    assert len(last) == 4096 and last.loc[4095].sum() == pytest.approx(900 * MIB)


def test_no_sum_of_a_wrapped_length_is_negative():
    trace = quietly(hatchio.read_dxt, shared("faults/darshan/wrapped-length.txt"))
    assert trace.columns["length"].tolist() == [-(2**30), MIB]
    assert rows(trace.totals(), ["requests", "bytes", "busy", "bandwidth"]) == [(2, MIB, 4, MIB)]
    assert trace.heatmap().to_numpy().sum() == pytest.approx(MIB)
    assert trace.sizes().bytes.tolist() == trace.mpiio().bytes_asked.tolist() == [MIB]
    assert trace.phases().bytes_written.sum() == MIB and "negative" in trace.findings().examined


def test_totals_by_ost():
    writes = [(0, 3 * MIB, 0.0, 3.0, None), (MIB, MIB, 5.0, 6.0, None)]
    log = darshan_log([Record("POSIX", 1, b"/f", 0, b"h", writes, [])], stripes=(MIB, [7, 9]))
    table = quietly(hatchio.read_dxt, log).totals(by=["ost", "op"])
    assert rows(table, ["ost", "bytes", "time", "busy"]) == [(7, 2 * MIB, 2, 3), (9, 2 * MIB, 2, 4)]
    assert hatchio.read_dxt(example("sim.darshan")).totals(by="ost").empty


def test_each_by_takes_a_list():
    trace = hatchio.read_dxt(example("sim.darshan"))
    for method in (trace.totals, trace.sizes, trace.access, trace.heatmap, trace.mpiio):
        assert method(by=["rank"]).equals(method(by="rank"))
    assert trace.mpiio(by=["rank", "file"]).equals(trace.mpiio(by="rank"))


def test_the_default_plot_is_the_most_that_the_log_can_tell():
    assert log_of(WRITERS | HEATED, traced=True).plot().collections
    ax = log_of(WRITERS | HEATED).plot()
    [image] = ax.images
    assert image.get_extent() == (0, 10, -0.5, 7.5) and image.get_array()[1, 1] == 10
    with pytest.raises(ValueError, match="needs a trace"):
        log_of(WRITERS).plot(kind="offsets")


def test_the_plot_of_files():
    stamps = {"F_OPEN_START_TIMESTAMP": 1.0, "F_CLOSE_END_TIMESTAMP": 8.0}
    stamps |= {"F_WRITE_START_TIMESTAMP": 2.0, "F_WRITE_END_TIMESTAMP": 3.0}
    later = {name: time + 1 for name, time in stamps.items()}
    ax = log_of({"POSIX": [posix("/f", 0, [], **stamps), posix("/f", 1, [], **later)]}).plot()
    spans = [tuple(path.get_extents().intervalx) for path in ax.collections[0].get_paths()]
    assert spans == [(1, 9), (2, 4)] and ax.get_xlim()[1] >= 10


def test_the_bars_of_cost_operations_and_sizes():
    log = log_of({"POSIX": [record | {"F_META_TIME": 2.0} for record in WRITERS["POSIX"]]})

    def widths(kind):
        return [bar.get_width() for bar in log.plot(kind=kind).patches if bar.get_width()]

    assert widths("cost") == pytest.approx([3 / 8, 6 / 8])
    assert widths("operations") == [3, 30] and widths("sizes") == [100]
