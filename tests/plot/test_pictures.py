"""Pictures against a truth that was planted in their input."""

import io
import pickle
import re
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb

import hatchio
from hatchio.compat import dxt_analyzer

from ..counted_jobs import in_a_row, log_bytes, posix
from ..support import example, quietly, shared, trace_of
from .looking import READ, WRITE, has_color, lanes, pixels

SVG = "{http://www.w3.org/2000/svg}"
FAINTEST = 0.25


def trace(start, end, rank=0, op="write", **columns):
    frame = pd.DataFrame({"start": start, "end": end, "rank": rank, "op": op, "length": 1})
    return hatchio.IOTrace.from_pandas(frame.assign(**columns))


def busy(image, color):
    """The share of the time that each pixel claims, from how much of the colour lies on white."""
    ink = 255 - 255 * np.array(to_rgb(color))
    return ((255.0 - image) @ ink / (ink @ ink) - FAINTEST) / (1 - FAINTEST)


def between(image, first, last):
    """The columns between two shares of the width."""
    return image[:, round(first * image.shape[1]) : round(last * image.shape[1])]


def middle_rows(image):
    return image[len(image) // 5 : -len(image) // 5]


@pytest.mark.parametrize("count", [4_000, 200_000])
def test_a_pixel_shows_the_planted_duty_cycle(count):
    duties = np.array([0.04, 0.25, 0.6, 1.0])
    start = np.linspace(0, 40, count, endpoint=False)
    end = start + duties[(start // 10).astype(int)] * 40 / count
    image = middle_rows(pixels(trace(start, end).plot(time=(0, 40))))
    for i, duty in enumerate(duties):
        stretch = between(image, i / 4 + 0.02, i / 4 + 0.23)
        assert busy(stretch, WRITE).mean() == pytest.approx(duty, abs=0.02)


def test_many_ranks_on_a_row_of_pixels_do_not_add_up():
    rng = np.random.default_rng(0)
    start = rng.uniform(0, 10, 1_000_000)
    idle = trace(start, start + 0.01, rank=np.arange(len(start)) // 100)  # a tenth of the time
    image = middle_rows(pixels(idle.plot(time=(1, 9))))
    assert busy(image, WRITE).mean() == pytest.approx(0.1, abs=0.02)


def test_threads_that_wait_together_count_once():
    start = np.repeat(np.linspace(0, 10, 1000), 8)
    image = middle_rows(pixels(trace(start, start + 0.002).plot(time=(1, 9))))
    assert busy(image, WRITE).mean() == pytest.approx(0.2, abs=0.05)


def test_reads_and_writes_share_a_lane_by_their_time():
    start = np.linspace(0, 10, 100_000, endpoint=False)
    is_read = np.arange(len(start)) % 2 == 0
    mixed = trace(
        start, start + np.where(is_read, 6e-6, 2e-6), op=np.where(is_read, "read", "write")
    )
    image = pixels(mixed.plot(time=(1, 9))).astype(int)
    blueness = image[:, :, 2] - image[:, :, 0]
    assert (blueness > 0).sum() / (blueness != 0).sum() == pytest.approx(0.75, abs=0.02)


def test_a_lone_read_shows_among_dense_writes():
    start = np.linspace(0, 10, 100_001)
    op = np.where(np.arange(len(start)) == 70_000, "read", "write")
    image = pixels(trace(start, start + 4e-6, op=op).plot(time=(0, 10)))
    [column] = np.flatnonzero(has_color(image, READ).mean(axis=0) > 0.5)
    assert column / image.shape[1] == pytest.approx(0.7, abs=0.002)


def test_the_real_dense_timeline_looks_as_idle_as_it_is():
    log = hatchio.read_dxt(shared("data/public/darshan/nonmpi_dxt_anonymized.darshan"))
    frame = log.to_pandas().query("start > 18.5 and end < 28.5")
    seconds = (frame["end"] - frame["start"]).groupby(frame["op"], observed=True).sum()
    assert seconds.sum() < 0.5 and seconds["read"] > seconds["write"]
    ax = log.plot(time=(0, 30))
    ax.set_ylim(-0.39, 0.39)
    image = between(pixels(ax), 18.5 / 30, 28.5 / 30)
    is_blue = image[:, :, 2] > image[:, :, 0]
    for op, color, own in (("read", READ, is_blue), ("write", WRITE, ~is_blue)):
        shown = 10 * (busy(image, color) * own).mean()
        assert shown == pytest.approx(seconds[op], abs=10 / 255)  # one step of a colour


def test_writes_do_not_hide_reads_of_the_same_bytes():
    both = trace_of((0, "write", 0, 100, 0.0, 1.0), (0, "read", 0, 100, 2.0, 3.0))
    image = pixels(both.plot(kind="spatial"))
    read, written = (has_color(image, color).mean() for color in (READ, WRITE))
    assert read == pytest.approx(written, rel=0.02) and read > 0.3


def test_the_pixels_do_not_depend_on_the_order_of_the_requests():
    rng = np.random.default_rng(2)
    count = 300_000
    start, rank = rng.uniform(0, 100, count), rng.integers(0, 3000, count)
    end = start + rng.choice([0, 0.01, 0.5, 30], count, p=[0.2, 0.79, 0.0099, 0.0001])
    requests = trace(start, end, rank, rng.choice(["read", "write"], count))
    image = pixels(requests.plot())
    assert (image != 255).any(axis=2).mean() > 0.3
    assert np.array_equal(image, pixels(requests[np.argsort(start)].plot()))


def test_a_shaded_svg_has_shapes_where_the_requests_are():
    start = np.linspace(2, 4, 4000)
    ax = trace([*start, 7.0], [*start + 1e-4, 9.0], op=["write"] * 4000 + ["read"]).plot(
        time=(0, 10)
    )
    root, _ = tooltips_of(ax)
    [tiles] = [each for each in root.iter(f"{SVG}g") if each.get("shape-rendering")]
    for color, wanted in ((WRITE, (2, 4)), (READ, (7, 9))):
        paths = [each.get("d") for each in tiles.iter(f"{SVG}path") if color in each.get("style")]
        points = np.array(re.findall(r"[\d.]+", " ".join(paths)), float).reshape(-1, 2)
        times = ax.transData.inverted().transform(points * ax.figure.dpi / 72)[:, 0]
        assert (times.min(), times.max()) == pytest.approx(wanted, abs=0.02)


def test_the_dxt_analyzer_drop_in_stays_solid(tmp_path):
    rows = [f" X_POSIX 0 write {i} {i} 1 {i / 1000:.4f} {i / 1000:.4f}\n" for i in range(30_000)]
    head = "# DXT, file_id: 1, file_name: /a\n# DXT, rank: 0, hostname: n\n"
    (tmp_path / "t.txt").write_text(head + "".join(rows))
    assert dxt_analyzer.main(["-i", str(tmp_path / "t.txt"), "-o", str(tmp_path / "t.png")]) == 0
    image = plt.imread(tmp_path / "t.png")[:, :, :3] * 255
    assert has_color(between(middle_rows(image), 0.2, 0.8), "red").all()


def test_two_busy_ranks_of_64_look_so():
    log = quietly(hatchio.read_dxt, shared("faults/darshan/two-of-64-ranks.txt"))
    for kind in ("heatmap", "timeline"):
        inked = (pixels(log.plot(kind=kind)) != 255).any(axis=(1, 2))
        assert 1.3 / 64 < inked.mean() < 2.2 / 64
        assert log.plot(kind=kind, time=(1.2, 1.5)).get_ylim()[1] > 63
        assert log.plot(kind=kind, ranks=[0, 1]).get_ylim()[1] < 2


@pytest.mark.parametrize("kind", ["heatmap", "timeline"])
def test_the_last_of_4096_ranks_shows(kind):
    log = quietly(hatchio.read_dxt, shared("faults/darshan/last-of-4096-ranks.txt"))
    ax = log.plot(kind=kind)
    for height in (4.8, 3.3, 2.0):
        ax.figure.set_size_inches(10, height)
        ax.figure.canvas.draw()
        image = np.asarray(ax.figure.canvas.buffer_rgba())[::-1, :, :3].astype(int)
        for rank in (0, 4095):
            x, y = ax.transData.transform((45, rank)).astype(int)
            assert np.ptp(image[y - 2 : y + 3, x], axis=1).max() > 60  # a colour, not the frame


def test_a_heat_map_parts_its_rows_again_on_a_zoom():
    ax = trace([0.0, 0.0, 5.0], [1.0, 1.0, 6.0], rank=[0, 9999, 5000], length=4096).plot(
        kind="heatmap"
    )
    ax = pickle.loads(pickle.dumps(ax.figure)).axes[0]
    ax.set_ylim(4995.5, 5005.5)
    rows = np.flatnonzero((pixels(ax) != 255).any(axis=(1, 2))) / ax.bbox.height
    assert (rows.min(), rows.max()) == pytest.approx((0.4, 0.5), abs=0.01)


def test_a_heat_map_by_host():
    hosts = trace([0.0] * 3, [1.0] * 3, rank=[0, 1, 2], host=["a", "b", "a"], length=[10, 200, 30])
    ax = hosts.plot(kind="heatmap", rows="host", bins=1)
    assert ax.images[0].get_array().ravel().tolist() == [40, 200]
    assert lanes(ax) == ["a", "b"]
    lower, upper = (half.mean() for half in np.array_split(pixels(ax), 2))
    assert upper < lower  # the more bytes, the darker


def test_a_picture_says_what_it_does_not_show():
    logs = shared("data/public/darshan")
    assert (
        "partial"
        in quietly(hatchio.read_dxt, logs / "partial_data_dxt.darshan").plot().get_xlabel()
    )
    untraced = quietly(hatchio.read_dxt, logs / "imbalanced-io.darshan").plot(kind="heatmap")
    assert "no trace" in untraced.texts[0].get_text()
    brief = quietly(hatchio.read_dxt, shared("faults/darshan/two-of-64-ranks.txt")).plot()
    assert "the whole job took" in brief.get_xlabel()
    assert hatchio.read_dxt(example("sim.darshan")).plot().get_xlabel() == "time (s)"


def tooltips_of(ax):
    ax.figure.savefig(svg := io.BytesIO(), format="svg")
    root = ElementTree.fromstring(svg.getvalue())
    found = [rect for rect in root.iter(f"{SVG}rect") if rect.find(f"{SVG}title") is not None]
    return root, {rect.find(f"{SVG}title").text: rect.attrib for rect in found}


def test_an_svg_has_a_tooltip_over_each_request():
    name = '/a</title><b id="x">&amp;\x01$x$'
    ax = trace_of((0, "read", 0, 8, 1.0, 2.0), (5, "write", 8, 8, 3.0, 7.0), file=name).plot()
    root, tips = tooltips_of(ax)
    assert len(tips) == 2 and not list(root.iter(f"{SVG}b"))
    [(text, place)] = [each for each in tips.items() if "rank 5" in each[0]]
    assert text.startswith('/a</title><b id="x">&amp;') and "$x$: POSIX write of 8 B" in text
    points = 72 / ax.figure.dpi
    (left, top), (right, _) = ax.transData.transform([(3, 5.4), (7, 5.4)]) * points
    wanted = left, ax.figure.bbox.height * points - top, right - left
    assert [float(place[key]) for key in ("x", "y", "width")] == pytest.approx(wanted, abs=0.02)


def test_among_many_requests_the_longest_have_tooltips():
    start = np.linspace(0, 100, 50_000)
    end = start + np.where(np.arange(len(start)) == 31_415, 5, 1e-3)
    _, tips = tooltips_of(trace(start, end, offset=np.arange(len(start))).plot())
    assert len(tips) == 500 and any("31,415, 5 s" in text for text in tips)


def test_the_lanes_of_many_logs_show_what_tells_them_apart(tmp_path):
    for pid in (81, 82):
        log = log_bytes({"POSIX": [posix("/a", 0, in_a_row("write", 8))]}, traced=True, ranks=1)
        (tmp_path / f"me_python_id77-{pid}_12-25-1619479740076072421_1.darshan").write_bytes(log)
    assert lanes(hatchio.read_dxt(tmp_path).plot()) == ["…81…", "…82…"]


def test_neighbouring_regions_of_one_name_are_parted():
    frame = pd.DataFrame({"name": "step", "rank": 0, "start": [0.0, 4.0], "end": [4.0, 10.0]})
    image = pixels(hatchio.RegionTrace.from_pandas(frame).plot(time=(1, 9)))
    row = image[len(image) // 4]
    gaps = np.flatnonzero((row != row[0]).any(axis=1)) / len(row)
    assert len(gaps) and gaps == pytest.approx(3 / 8, abs=0.005)


@pytest.mark.parametrize("width", [1, 64, 65, 4000])
def test_requests_far_beyond_the_view_fill_it(width):
    ends = [-1e300, -1, 0, 0.5, 1 - 1e-16, 1, 2, 1e300]
    start, end = np.sort(np.random.default_rng(width).choice(ends, (2, 30_000)), axis=0)
    ax = plt.figure(figsize=(width / 100, 0.03), dpi=100).add_axes((0, 0, 1, 1))
    trace(start, end, rank=np.arange(30_000) % 2 * (2**31 - 1)).plot(ax=ax, time=(0, 1))
    ax.set_ylim(-0.3, 0.3)
    ax.get_legend().remove()
    assert has_color(pixels(ax), WRITE).all()
