"""Each kind of plot of a trace and of a log, against the answer that was planted in the job.

On 4 ranks, rank 1 writes 2 MiB to /out from 2 s to 4 s, in 2 requests. Rank 3 reads 6,000 bytes at
offset 3 MiB of /in from 6 s to 9 s, in 3 requests.
"""

import numpy as np
import pytest
from matplotlib.colors import to_hex

import hatchio

from ..counted_jobs import MIB, heat, in_a_row, log_bytes, lustre, posix
from .looking import READ, WRITE, extent, has_color, lanes, legend, pixels


def stamps(op, first, last):
    """The counters of a file that is open for a second before and after its requests."""
    times = {
        "OPEN_START": first - 1,
        f"{op}_START": first,
        f"{op}_END": last,
        "CLOSE_END": last + 1,
    }
    return {f"F_{name}_TIMESTAMP": time for name, time in times.items()}


def job(traced):
    writes = in_a_row("write", MIB, 2, each=1, first=2)
    reads = in_a_row("read", 2000, 3, at=3 * MIB, each=1, first=6)
    modules = {
        "POSIX": [
            posix("/out", 1, writes, **stamps("WRITE", 2, 4)),
            posix("/in", 3, reads, **stamps("READ", 6, 9)),
        ],
        "LUSTRE": [lustre("/out", 1), lustre("/in", 4)],
    }
    if not traced:
        modules["HEATMAP"] = [
            heat("POSIX", 1, writes=[0, 0, MIB, MIB, 0, 0, 0, 0, 0, 0]),
            heat("POSIX", 3, reads=[0, 0, 0, 0, 0, 0, 2000, 2000, 2000, 0]),
        ]
    return log_bytes(modules, traced=traced, ranks=4)


SOURCES = ("trace", "traced log", "counters")


def of(*names):
    return pytest.mark.parametrize("source", names, indirect=True)


@pytest.fixture
def source(request, tmp_path):
    (path := tmp_path / "job.darshan").write_bytes(job(traced=request.param != "counters"))
    return hatchio.read_dxt(path) if request.param == "trace" else hatchio.read_darshan(path)


of_requests, of_logs, of_all = of("trace", "traced log"), of("traced log", "counters"), of(*SOURCES)


def near(*values):
    return pytest.approx(values, abs=0.06)


def by_the_second(source, kind):
    """A log's plot spans its job of 10 s. One of requests spans only them, unless it is told."""
    is_counted = isinstance(source, hatchio.DarshanLog) and "HEATMAP" in source.counters
    return source.plot(kind=kind, bins=10, time=None if is_counted else (0, 10))


def in_mib(values):
    return tuple(value / MIB for value in values)


@of_requests
@pytest.mark.parametrize("kind", ["timeline", "phases"])
def test_requests_lie_at_their_time_and_rank(source, kind):
    ax = source.plot(kind=kind)
    assert extent(ax, "write") == near(2, 4, 0.6, 1.4)
    assert extent(ax, "read") == near(6, 9, 2.6, 3.4)


@of_requests
def test_phases_are_shaded_and_point_at_their_slowest(source):
    ax = source.plot(kind="phases", time=(0, 10))
    row = pixels(ax)[5].astype(int)  # below all requests
    is_yellow = row[:, 0] - row[:, 2] > 10
    assert tuple(10 * np.flatnonzero(np.diff(is_yellow)) / len(row)) == near(2, 4, 6, 9)
    assert ax.lines[-1].get_xydata().tolist() == [[4, 1], [9, 3]]
    assert legend(ax) == ["read", "write", "phase", "slowest"]


@of_requests
@pytest.mark.parametrize(
    ("rows", "writer", "reader"), [("file", "out", "in"), ("host", "node0", "node1")]
)
def test_lanes_by_name(source, rows, writer, reader):
    ax = source.plot(rows=rows)
    for color, name, times in ((WRITE, writer, (2, 4)), (READ, reader, (6, 9))):
        lane = lanes(ax).index(name)
        assert extent(ax, color) == near(*times, lane - 0.4, lane + 0.4)


@of_requests
@pytest.mark.parametrize(
    ("color", "writer", "reader"),
    [("file", "out", "in"), ("rank", "rank 1", "rank 3"), ("size", "100 KiB to 1 MiB", "≤ 10 KiB")],
)
def test_the_legend_names_each_colour(source, color, writer, reader):
    ax = source.plot(color=color)
    assert extent(ax, writer) == near(2, 4, 0.6, 1.4)
    assert extent(ax, reader) == near(6, 9, 2.6, 3.4)


@of_requests
def test_offsets_over_time(source):
    ax = source.plot(kind="offsets")
    for color, wanted in ((WRITE, (2, 4, 0, 2)), (READ, (6, 9, 3, 3))):
        found = extent(ax, color)
        assert found[:2] + in_mib(found[2:]) == near(*wanted)


@of_requests
def test_the_bytes_that_each_rank_touched(source):
    ax = source.plot(kind="spatial")
    for color, wanted in ((WRITE, (0, 2, 0.6, 1.4)), (READ, (3, 3, 2.6, 3.4))):
        found = extent(ax, color)
        assert in_mib(found[:2]) + found[2:] == near(*wanted)


@of_all
def test_bandwidth(source):
    ax = by_the_second(source, "bandwidth")
    steps = {to_hex(each.get_edgecolor()): each.get_data().values for each in ax.patches}
    assert steps[WRITE] == pytest.approx([0, 0, MIB, MIB, 0, 0, 0, 0, 0, 0])
    assert steps[READ] == pytest.approx([0, 0, 0, 0, 0, 0, 2000, 2000, 2000, 0])
    assert extent(ax, WRITE)[3] == pytest.approx(MIB, rel=0.01)


def check_heat(ax, writer, reader):
    """Each of the two lanes has the colour that the colour bar gives for its bytes a second."""
    [image] = ax.images
    wanted = {MIB: (2, 4, writer - 0.5, writer + 0.5), 2000: (6, 9, reader - 0.5, reader + 0.5)}
    for moved, place in wanted.items():
        assert extent(ax, image.to_rgba(np.array([moved]))[0].tolist()) == near(*place)


@of_all
def test_a_heat_map_of_ranks(source):
    check_heat(by_the_second(source, "heatmap"), writer=1, reader=3)


@of_requests
def test_a_heat_map_of_osts(source):
    ax = by_the_second(source, "osts")
    check_heat(ax, writer=lanes(ax).index("0"), reader=lanes(ax).index("3"))


def bars(ax, color):
    """The lengths of the bars of a colour that can be seen, by the name of their lane."""
    assert has_color(pixels(ax), color).any()
    found = {}
    for bar in ax.patches:
        if to_hex(bar.get_facecolor()) == color and bar.get_width():
            lane = lanes(ax)[round(bar.get_center()[1])]
            found.setdefault(lane, []).append(round(bar.get_width(), 2))
    return found


@of("trace")
def test_the_sizes_of_a_trace_show_who_carries_the_bytes(source):
    ax = source.plot(kind="sizes")
    assert bars(ax, WRITE) == {"100 KiB to 1 MiB": [-40, 99.71]}
    assert bars(ax, READ) == {"1 KiB to 10 KiB": [-60, 0.29]}
    assert {"2", "3", "2 MiB", "5.86 KiB"} <= {text.get_text() for text in ax.texts}


@of("counters")
def test_the_sizes_of_counters_are_shares_of_the_requests(source):
    ax = source.plot(kind="sizes")
    assert bars(ax, WRITE) == {"100 KiB to 1 MiB": [40]}
    assert bars(ax, READ) == {"1 KiB to 10 KiB": [60]}


@of_logs
def test_when_each_file_was_open_read_and_written(source):
    ax = source.plot(kind="files")
    written, read = lanes(ax).index("out"), lanes(ax).index("in")
    assert extent(ax, WRITE) == near(2, 4, written - 0.3, written)
    assert extent(ax, READ) == near(6, 9, read, read + 0.3)
    assert extent(ax, "open")[:2] == near(1, 10)


@of_logs
def test_the_cost_is_the_mean_time_of_a_rank(source):
    ax = source.plot(kind="cost")
    assert (bars(ax, READ), bars(ax, WRITE)) == ({"POSIX": [3 / 4]}, {"POSIX": [2 / 4]})


@of_logs
def test_operations_are_counted(source):
    ax = source.plot(kind="operations")
    assert (bars(ax, READ), bars(ax, WRITE)) == ({"POSIX reads": [3]}, {"POSIX writes": [2]})


@of("trace")
@pytest.mark.parametrize(
    "kind", ["timeline", "phases", "offsets", "spatial", "bandwidth", "heatmap", "osts", "sizes"]
)
def test_a_plot_of_nothing_says_so(source, kind):
    ax = source.plot(kind=kind, ranks=[])
    assert any(text.get_text().startswith("no ") for text in ax.texts)
    assert not any(has_color(pixels(ax), color).any() for color in (READ, WRITE))
