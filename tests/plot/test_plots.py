import io
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PolyCollection

import hatchio

from ..support import DATA, example, profile_of, quietly, trace_of
from .looking import READ, WRITE, has_color, legend, pixels


def many(count, ranks, start, end):
    frame = pd.DataFrame(
        {
            "rank": np.arange(count) % ranks,
            "op": pd.Categorical.from_codes(np.zeros(count, int), ["read", "write"]),
            "length": 1,
            "start": start,
            "end": end,
        }
    )
    return hatchio.IOTrace.from_pandas(frame)


VIEWS = {
    "whole": {},
    "zoomed": {"xlim": (30, 45), "ylim": (3.2, 11.7)},
    "inverted": {"xlim": (90, 10), "ylim": (20, 0)},
    "log": {"xscale": "log", "xlim": (1, 110)},
}


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("copies", [1, 400], ids=["as shapes", "as pixels"])
def test_a_timeline_looks_like_matplotlibs_own_bars(view, copies):
    rng = np.random.default_rng(1)
    start, rank = np.arange(400) // 20 * 5.0 + 1, np.arange(400) % 20
    end = start + rng.uniform(2, 4, 400)
    ours = many(400 * copies, 20, np.tile(start, copies), np.tile(end, copies)).plot()
    theirs = plt.figure(figsize=ours.figure.get_size_inches()).add_axes(ours.get_position())
    theirs.barh(rank, end - start, 0.8, start, color=READ, antialiased=False)
    for ax in (ours, theirs):
        ax.set(**{"xlim": (0, 110), "ylim": (-1, 20)} | VIEWS[view])
    drawn, wanted = (has_color(pixels(ax), READ) for ax in (ours, theirs))
    assert (drawn != wanted).sum() < wanted.sum() / 50


def test_a_microsecond_among_millions_shows():
    start = np.linspace(0, 40, 2_000_000)
    end = start + 0.5
    start[1_000_000], end[1_000_000] = 70, 70.000001
    ax = many(len(start), 64, start, end).plot(time=(0, 100))
    marked = np.flatnonzero(has_color(image := pixels(ax), READ).any(axis=0)) / image.shape[1]
    assert marked[marked > 0.5] == pytest.approx([0.7], abs=0.003)
    assert len(ax.collections[0].get_paths()) == 0
    ax.set_xlim(69.9, 70.1)
    assert has_color(pixels(ax), READ).any()
    assert ax.collections[0].get_paths()[0].vertices[:4, 0].tolist() == [
        70,
        70,
        70.000001,
        70.000001,
    ]


def test_one_busy_rank_among_100000_shows():
    end = np.full(100_000, 0.01)
    end[61_803] = 10
    ax = many(100_000, 100_000, 0.0, end).plot()
    for size in ((10, 4.8), (3, 2)):
        ax.figure.set_size_inches(size)
        image = has_color(pixels(ax), READ)
        [row] = np.flatnonzero(image[:, image.shape[1] // 2])
        assert row == pytest.approx(ax.transData.transform((0, 61_803))[1] - ax.bbox.y0, abs=1.5)


def test_posix_shows_inside_mpiio():
    trace = trace_of(
        (0, "write", "POSIX", 8, 4.0, 6.0),
        (0, "write", "MPIIO", 8, 0.0, 10.0),
        columns="rank op module length start end",
    )
    for color, outer in (("module", READ), ("op", "#eebf99")):
        image = pixels(trace.plot(color=color))
        middle = image[:, image.shape[1] // 2]
        assert has_color(middle[len(middle) // 2], WRITE) and has_color(middle, outer).any()


def test_it_behaves_as_matplotlib_users_expect():
    trace = hatchio.read_dxt(example("sim.darshan"))
    with plt.style.context("dark_background"):
        figure, (top, bottom) = plt.subplots(2, sharex=True, layout="constrained")
        assert trace.plot(ax=top, op="read") is top and trace.plot(ax=bottom, op="write") is bottom
    assert top.get_xlim()[1] > 3.5 and (legend(top), legend(bottom)) == (
        ["read"],
        ["write", "pale: MPI-IO"],
    )
    assert (
        isinstance(top.collections[0], PolyCollection) and len(top.collections[0].get_paths()) == 32
    )
    figure.savefig(svg := io.BytesIO(), format="svg", bbox_inches="tight")
    assert b"<image" not in svg.getvalue() and not top.collections[0].stale


def test_many_requests_make_small_files():
    start = np.linspace(0, 1, 200_000)
    figure = many(len(start), 100, start, start + 1e-4).plot().figure
    for kind in ("png", "svg", "pdf"):
        figure.savefig(data := io.BytesIO(), format=kind, dpi=200)
        assert len(data.getvalue()) < 300_000 and (
            kind == "png" or b"image" in data.getvalue().lower()
        )


def test_pointing_at_a_request():
    ax = trace_of(
        (3, "read", 4096, 2048, 1.0, 1.25), (9, "read", 0, 1, 5.0, 5.0), file="/data/x"
    ).plot()
    assert ax.format_coord(1.1, 3) == "/data/x: POSIX read of 2 KiB at offset 4,096, 250 ms, rank 3"
    assert "rank 9" in ax.format_coord(5.001, 9) and "/data" not in ax.format_coord(3, 6)
    assert "rank 3" in pickle.loads(pickle.dumps(ax.figure)).axes[0].format_coord(1.1, 3)


def test_a_dollar_in_a_name_is_no_mathtext():
    name = r"_a$\bad{$b"
    plots = [
        trace_of((0, "read", 0, 1, 0.0, 1.0), file=name).plot(rows="file", color="file"),
        profile_of({(None, name): 1.0}).plot(),
        quietly(
            hatchio.read, f"CMDLINE {name}\nMEM 1.0 1.0\nFUNC {name} 1.0 0.0 1.0 9.0 0\n".encode()
        ).plot(flame=True),
    ]
    for ax in plots:
        with plt.rc_context({"svg.fonttype": "none"}):
            ax.figure.savefig(svg := io.StringIO(), format="svg")
        assert name in svg.getvalue()


def flame_boxes(ax):
    corners = np.array([path.vertices[:4] for path in ax.collections[0].get_paths()]).reshape(
        -1, 4, 2
    )
    return sorted(
        zip(
            corners[:, :, 1].mean(axis=1).round().tolist(),
            corners[:, 0, 0].tolist(),
            corners[:, 2, 0].tolist(),
        )
    )


def test_a_flame_graph_shares_time_by_the_edges():
    calls = {
        (None, "main"): 10.0,
        ("main", "a"): 6.0,
        ("main", "b"): 3.0,
        ("a", "c"): 1.0,
        ("b", "c"): 3.0,
        ("c", "d"): 2.0,
    }
    ax = profile_of(calls).plot()
    deepest = (pixels(ax) != 255).any(axis=2)[10]
    assert deepest.mean() == pytest.approx((0.5 + 1.5) / 10, abs=0.01)
    assert flame_boxes(ax) == [
        (0, 0, 10),
        (1, 0, 6),
        (1, 6, 9),
        (2, 0, 1),
        (2, 6, 9),
        (3, 0, 0.5),
        (3, 6, 7.5),
    ]


@pytest.mark.parametrize(
    "path",
    [example("work.pstats"), example("mixed.txt"), *sorted((DATA / "pstats").iterdir())[::2]],
    ids=lambda path: path.name,
)
def test_no_child_is_wider_than_its_parent(path):
    found = np.array(flame_boxes(hatchio.read(path).to_graphframe().plot())).reshape(-1, 3)
    assert len(found) or "empty" in path.name
    for depth, left, right in found[found[:, 0] > 0]:
        above = found[found[:, 0] == depth - 1]
        assert ((above[:, 1] <= left + 1e-9) & (right <= above[:, 2] + 1e-9)).any()


def test_the_script_keeps_its_width_although_imports_call_exec():
    found = flame_boxes(hatchio.read(example("work.pstats")).plot())
    assert max(right - left for depth, left, right in found if depth == 1) > 0.99 * found[0][2]


def test_thinning_keeps_every_peak():
    mem = np.full(200_000, 10.0)
    mem[1234::20_000] = 50 + np.arange(10)
    ax = quietly(
        hatchio.read, "".join(f"MEM {value} {i}.0\n" for i, value in enumerate(mem)).encode()
    ).plot()
    ax.figure.canvas.draw()
    drawn = ax.lines[0].get_ydata()
    assert len(drawn) < 10_000 and drawn[drawn > 10].tolist() == list(range(50, 60))
    ax.set_xlim(100, 200)
    ax.figure.canvas.draw()
    assert set(range(100, 201)) <= set(ax.lines[0].get_xdata())


def test_the_memory_plot():
    ax = hatchio.read(example("nested.dat")).plot(time=(0.5, 1))
    assert len(legend(ax)) == 2 + 6 and "peak 72.5 MiB" in legend(ax) and ax.get_xlim() == (0.5, 1)
    assert (
        len(flame_boxes(hatchio.read(DATA / "mprofile/v055_no_level.dat").plot(flame=True))) == 10
    )
    assert (
        legend(quietly(hatchio.read, b"MEM 1.0 1.0\nMEM 7.0 3.0\n").plot(slope=True))[0]
        == "main, +3 MiB/s"
    )
    runs = hatchio.read(DATA / "mprofile/appended.dat")
    assert [line.get_xdata()[0] for line in runs.plot().lines[:2]] == [0, 0] and legend(
        runs.plot(run=1)
    )[0] == "run 1"
    children = "MEM 1.0 1.0\n" + "".join(f"CHLD {100 + i} 2.0 1.0\n" for i in range(40))
    assert len(quietly(hatchio.read, children.encode()).plot().lines) == 41 + 4
    assert quietly(hatchio.read_mprofile, b"").plot().texts[0].get_text() == "no samples"
