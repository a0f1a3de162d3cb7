"""Pictures against a truth that was planted in their input."""

import io
import pickle
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb, to_rgba

import hatchio
from hatchio import _core
from hatchio.compat import dxt_analyzer
from hatchio.plot import raster, style, timeline

from ..support import example, quietly, shared, trace_of
from .test_plots import has_color, legend, pixels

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
        assert busy(stretch, style.VERMILION).mean() == pytest.approx(duty, abs=0.02)


def test_many_ranks_on_a_row_of_pixels_do_not_add_up():
    rng = np.random.default_rng(0)
    start = rng.uniform(0, 10, 1_000_000)
    idle = trace(start, start + 0.01, rank=np.arange(len(start)) // 100)  # a tenth of the time
    image = middle_rows(pixels(idle.plot(time=(1, 9))))
    assert busy(image, style.VERMILION).mean() == pytest.approx(0.1, abs=0.02)


def test_threads_that_wait_together_count_once():
    start = np.repeat(np.linspace(0, 10, 1000), 8)
    image = middle_rows(pixels(trace(start, start + 0.002).plot(time=(1, 9))))
    assert busy(image, style.VERMILION).mean() == pytest.approx(0.2, abs=0.05)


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
    [column] = np.flatnonzero(has_color(image, style.BLUE).mean(axis=0) > 0.5)
    assert column / image.shape[1] == pytest.approx(0.7, abs=0.002)


def test_the_real_dense_timeline_looks_as_idle_as_it_is():
    log = hatchio.read(shared("data/public/darshan/nonmpi_dxt_anonymized.darshan"))
    frame = log.to_pandas().query("start > 18.5 and end < 28.5")
    seconds = (frame["end"] - frame["start"]).groupby(frame["op"], observed=True).sum()
    assert seconds.sum() < 0.5 and seconds["read"] > seconds["write"]
    ax = log.plot(time=(0, 30))
    ax.set_ylim(-0.39, 0.39)
    image = between(pixels(ax), 18.5 / 30, 28.5 / 30)
    is_blue = image[:, :, 2] > image[:, :, 0]
    for op, own in (("read", is_blue), ("write", ~is_blue)):
        shown = 10 * (busy(image, style.OP_COLORS[op]) * own).mean()
        assert shown == pytest.approx(seconds[op], abs=10 / 255)  # one step of a colour


def test_writes_do_not_hide_reads_of_the_same_bytes():
    both = trace_of((0, "write", 0, 100, 0.0, 1.0), (0, "read", 0, 100, 2.0, 3.0))
    image = pixels(both.plot(kind="spatial"))
    read, written = (has_color(image, color).mean() for color in (style.BLUE, style.VERMILION))
    assert read == pytest.approx(written, rel=0.02) and read > 0.3


def test_the_pixels_depend_neither_on_order_nor_on_threads():
    rng = np.random.default_rng(2)
    count = 300_000
    x0, lane = rng.uniform(-10, 110, count), rng.integers(-5, 3000, count, np.int32)
    x1 = x0 + rng.choice([-0.01, 0, 0.01, 0.5, 30], count, p=[0.1, 0.1, 0.79, 0.0099, 0.0001])
    kind = rng.integers(0, 3, count, np.uint8)

    def drawn(rows, threads):
        boxes = {"x0": x0[rows], "x1": x1[rows], "lane": lane[rows], "kind": kind[rows]}
        boxes |= {"y0": None, "y1": None, "blocks": _core.index_boxes(x0[rows], x1[rows])}
        boxes["bands"] = np.array([(-0.4, 0.4), (-0.2, 0.2), (-0.2, 0.2)], _core.RASTER_BAND)
        return _core.draw_boxes(
            boxes,
            {"scale": 3.0, "shift": 0.0, "size": 300},
            {"scale": 0.1, "shift": 0.0, "size": 200},
            colours=np.array([0xFF0000FF, 0xFF00FF00, 0xFFFF0000], np.uint32),
            outline=0.0,
            shaded=True,
            threads=threads,
        )

    alone = drawn(np.arange(count), 1)
    assert alone.any() and np.array_equal(alone, drawn(np.argsort(x0), 3))


def test_rectangles_make_up_their_image():
    image = np.random.default_rng(3).choice(
        np.array([0, 0xFF0000FF, 0x80FF0000], np.uint32), (9, 12)
    )
    image[2:7, 3:9] = 0xFF00FF00
    image = image.view(np.uint8).reshape(9, 12, 4)
    extents, colors = raster.as_rectangles(image)
    rebuilt = np.zeros(image.shape)
    for x0, x1, y0, y1, color in zip(*extents, colors):
        rebuilt[y0:y1, x0:x1] += color * 255
    assert rebuilt == pytest.approx(image) and (3, 9, 2, 7) in zip(*extents)


def test_the_dxt_analyzer_drop_in_stays_solid(tmp_path):
    rows = [f" X_POSIX 0 write {i} {i} 1 {i / 1000:.4f} {i / 1000:.4f}\n" for i in range(30_000)]
    head = "# DXT, file_id: 1, file_name: /a\n# DXT, rank: 0, hostname: n\n"
    (tmp_path / "t.txt").write_text(head + "".join(rows))
    assert dxt_analyzer.main(["-i", str(tmp_path / "t.txt"), "-o", str(tmp_path / "t.png")]) == 0
    image = plt.imread(tmp_path / "t.png")[:, :, :3] * 255
    assert has_color(between(middle_rows(image), 0.2, 0.8), "red").all()


def test_two_busy_ranks_of_64_look_so():
    log = quietly(hatchio.read, shared("faults/darshan/two-of-64-ranks.txt"))
    for kind in ("heatmap", "timeline"):
        inked = (pixels(log.plot(kind=kind)) != 255).any(axis=(1, 2))
        assert 1.3 / 64 < inked.mean() < 2.2 / 64
        assert log.plot(kind=kind, time=(1.2, 1.5)).get_ylim()[1] > 63
        assert log.plot(kind=kind, ranks=[0, 1]).get_ylim()[1] < 2


@pytest.mark.parametrize("kind", ["heatmap", "timeline"])
def test_the_last_of_4096_ranks_shows(kind):
    log = quietly(hatchio.read, shared("faults/darshan/last-of-4096-ranks.txt"))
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
    assert [ax.yaxis.get_major_formatter()(lane) for lane in (0, 1)] == ["a", "b"]


def test_sizes_show_who_carries_the_bytes():
    ax = trace(np.zeros(100), 1.0, length=[100] * 99 + [990_100]).plot(kind="sizes")
    requests, moved = ([bar.get_width() for bar in bars] for bars in ax.containers)
    assert requests == pytest.approx([-99, 0, 0, 0, 0, 0, -1])
    assert moved == pytest.approx([0.99, 0, 0, 0, 0, 0, 99.01])
    assert {"99", "1", "967 KiB"} <= {text.get_text() for text in ax.texts}


def test_phases_have_a_colour_of_their_own():
    ax = hatchio.read(example("sim.darshan")).plot(kind="phases")
    assert legend(ax) == ["read", "write", "pale: MPI-IO", "POSIX phase", "slowest"]
    shade = ax.collections[1].get_facecolor()[0]
    assert tuple(shade[:3]) == to_rgba(style.YELLOW)[:3]
    swatches = [patch.get_facecolor() for patch in ax.get_legend().get_patches()]
    assert swatches.count(tuple(shade)) == 1


def test_a_picture_says_what_it_does_not_show():
    logs = shared("data/public/darshan")
    assert "partial" in quietly(hatchio.read, logs / "partial_data_dxt.darshan").plot().get_xlabel()
    untraced = quietly(hatchio.read, logs / "imbalanced-io.darshan").plot(kind="heatmap")
    assert "no trace" in untraced.texts[0].get_text()
    brief = quietly(hatchio.read, shared("faults/darshan/two-of-64-ranks.txt")).plot()
    assert "the whole job took" in brief.get_xlabel()
    assert hatchio.read(example("sim.darshan")).plot().get_xlabel() == "time (s)"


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


def test_the_lanes_of_many_logs_show_what_tells_them_apart():
    logs = [f"/logs/me_python_id77-{pid}_12-25-1619479740076072421_1.darshan" for pid in (81, 82)]
    assert timeline.process_names(logs, np.array([0, 1]), np.zeros(2, int)) == ["…81…", "…82…"]
    assert timeline.process_names(["/a/x", "/a/y"], np.array([1]), np.array([3])) == ["y, rank 3"]


def test_neighbouring_regions_of_one_name_are_parted():
    frame = pd.DataFrame({"name": "step", "rank": 0, "start": [0.0, 4.0], "end": [4.0, 10.0]})
    image = pixels(hatchio.RegionTrace.from_pandas(frame).plot(time=(1, 9)))
    row = image[len(image) // 4]
    gaps = np.flatnonzero((row != row[0]).any(axis=1)) / len(row)
    assert len(gaps) and gaps == pytest.approx(3 / 8, abs=0.005)


@pytest.mark.parametrize("width", [1, 64, 65, _core.RASTER_SIDE])
def test_extreme_boxes_stay_on_the_canvas(width):
    rng = np.random.default_rng(width)
    values = [-np.inf, -1e300, -1, 0, 0.5, 1 - 1e-16, 1, 2, 1e300, np.inf, np.nan]
    x0, x1, y0, y1 = rng.choice(values, (4, 200))
    lane = rng.choice(np.array([-(2**31), -1, 0, 1, 2**31 - 1], np.int32), 200)
    boxes = {"x0": x0, "x1": x1, "kind": rng.integers(0, 256, 200, np.uint8)}
    boxes |= {
        "bands": np.array([(0, 1)] * 2, _core.RASTER_BAND),
        "blocks": _core.index_boxes(x0, x1),
    }
    for heights in ({"lane": lane, "y0": None, "y1": None}, {"lane": None, "y0": y0, "y1": y1}):
        x, y = ({"scale": size, "shift": 0, "size": size} for size in (width, 3))
        image = raster.View(boxes | heights, x, y).pixels(np.ones((2, 4)), shaded=True)
        assert image.shape == (3, width, 4) and image.all()
