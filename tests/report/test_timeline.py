"""The explorer's timeline and table of files in a browser, on jobs whose doings are known."""

import io

import pytest
from matplotlib.image import imread

from hatchio.cli import main

from ..counted_jobs import KIB, MIB, heat, in_a_row, log_bytes, mpiio, posix
from ..sample_files import Frame, Sample, SampleFile

HOSTILE = "/lus/<img src=x onerror=alert(1)>$$a$$</script>"
BURST = in_a_row("write", 64, 1200, each=1e-3, first=5.0)  # to 6.2 s
RECORDS = [
    *(posix("/lus/in", rank, in_a_row("read", 16 * MIB, 4, each=0.25)) for rank in range(4)),
    posix(HOSTILE, 1, BURST),
    posix(HOSTILE, 3, in_a_row("read", 16 * MIB, 1, at=MIB, first=9.5)),
    posix("/lus/opened", 0, [], OPENS=900, F_META_TIME=2.0),
    posix("/lus/out", 2, in_a_row("write", 32 * MIB, 2, each=0.5, first=8.0)),
]
READ, WRITE = [0, 114, 178], [213, 94, 0]


class Explorer:
    """What a reader does with the timeline. A height is a share of a panel's, from below."""

    def __init__(self, page):
        self.page = page

    def point(self, panel, time, height):
        frame = self.page.locator(f"[data-panel^='{panel}'] .frame").first
        frame.scroll_into_view_if_needed()
        box, (first, last) = frame.bounding_box(), self.window()
        x = box["x"] + box["width"] * (time - first) / (last - first)
        return x, box["y"] + box["height"] * (1 - height)

    def window(self):
        """The ends of the time axis, which all panels must agree on."""
        self.page.evaluate("new Promise(done => requestAnimationFrame(done))")
        ends = "explorer.timeline.panels.map(({plot}) => [plot.x_range.start, plot.x_range.end])"
        [window] = set(map(tuple, self.page.evaluate(ends)))
        return window

    def drag(self, panel, first, last):
        self.page.mouse.move(*self.point(panel, first, 0.9))
        self.page.mouse.down()
        self.page.mouse.move(*self.point(panel, last, 0.8))
        self.page.mouse.up()

    def hover(self, panel, time, height):
        self.page.mouse.move(*self.point(panel, time, height))
        return self.page.locator(".timeline .tooltip").inner_text().splitlines()

    def color(self, panel, time, height):
        x, y = self.point(panel, time, height)
        png = self.page.screenshot(clip={"x": int(x), "y": int(y), "width": 1, "height": 1})
        return (255 * imread(io.BytesIO(png))[0, 0, :3]).round().tolist()

    def press(self, text):
        self.page.locator(f"#explorer button:text-is('{text}')").first.click()

    def files(self, layer="POSIX"):
        rows = self.page.locator(".files tbody tr").all_inner_texts()
        cells = [row.split("\t") for row in rows]
        return {name: rest for name, its_layer, *rest in cells if its_layer == layer}

    def says(self, part):
        return self.page.locator(f"#explorer {part}").inner_text()


@pytest.fixture
def explore(tmp_path, open_page):
    def explore(name, content):
        (tmp_path / name).write_bytes(content)
        assert not main(["report", str(tmp_path / name), "-o", str(tmp_path / "page.html")])
        return Explorer(open_page(tmp_path / "page.html"))

    return explore


def test_a_burst_of_tiny_writes_is_chosen_and_opened(explore):
    above = mpiio("/lus/out", 2, in_a_row("write", 64 * MIB, 1, each=1.0, first=8.0), "COLL")
    job = {"POSIX": RECORDS, "MPIIO": [above], "STDIO": [{"file": "/log", "rank": 0, "READS": 9}]}
    explorer = explore("job.darshan", log_bytes(job, traced=True, ranks=4))
    assert "/lus/opened" in explorer.files() and explorer.files("STDIO")["/log"][0] == "9"
    writes_of_1, reads_of_0 = 0.43, 0.07
    assert explorer.files()["/lus/in"] == ["16", "256 MiB", "0", "0 B", "4 s"]
    assert explorer.color("POSIX", 5.06, writes_of_1) == pytest.approx(WRITE, abs=3)
    assert explorer.color("POSIX", 0.03, reads_of_0) == pytest.approx(READ, abs=3)

    explorer.drag("POSIX", 4.9, 6.3)  # in the lane of rank 3, which does not choose that rank
    assert explorer.files() == {HOSTILE: ["0", "0 B", "1,200", "75 KiB", "1.2 s"]}
    explorer.press("Zoom to the choice")
    assert explorer.window() == pytest.approx((4.9, 6.3), abs=0.06)
    explorer.drag("POSIX", 5.49, 5.51)
    explorer.press("Zoom to the choice")
    what, file, where = explorer.hover("POSIX", 5.5005, writes_of_1)
    assert (what, file) == ("write of 64 B at offset 32,000", HOSTILE)
    assert where == "rank 1, at 5.5 s for 1 ms"

    explorer.press("Clear the choice")
    explorer.press("Reset zoom")
    ranks = explorer.page.get_by_label("Ranks")
    for text in ("0, 2-3", "9", "x"):  # the last two name none, and change nothing
        ranks.fill(text)
        ranks.press("Enter")
        assert "ranks 0, 2-3" in explorer.says(".choice")
    assert {name: cells[:3] for name, cells in explorer.files().items()} == {
        "/lus/in": ["12", "192 MiB", "0"],
        "/lus/out": ["0", "0 B", "2"],
        HOSTILE: ["1", "16 MiB", "0"],
    }
    assert explorer.files("MPI-IO") == {"/lus/out": ["0", "0 B", "1", "64 MiB", "1 s"]}

    explorer.page.locator("[data-finding]", has_text="metadata").click()
    assert explorer.files() == {"/lus/opened": ["0", "0 B", "0", "0 B", "2 s"]}
    explorer.page.evaluate("explorer.choice.set({span: [0, 1], ranks: new Set([0])})")
    explorer.page.locator("[data-finding]", has_text="mall").first.click()
    assert explorer.window() == pytest.approx((5.0, 6.2), abs=0.05)
    assert explorer.files() == {HOSTILE: ["0", "0 B", "1,200", "75 KiB", "1.2 s"]}
    explorer.press("Reset zoom")
    assert explorer.color("POSIX", 5.06, writes_of_1) == pytest.approx(WRITE, abs=3)
    assert min(explorer.color("POSIX", 0.03, reads_of_0)) > 200


def test_the_wheel_zooms_to_one_sample(explore):
    rare = (Frame("main"), Frame("rare", line=7, text="x = <b>y</b>"))
    file = SampleFile().tick(Sample("main;solve"), count=2000).tick(Sample(rare))
    explorer = explore("rank0.samples", bytes(file.tick(Sample("main;solve"), count=2000)))
    page, whole = explorer.page, explorer.window()
    page.mouse.move(*explorer.point("stacks", 2.0005, 0.7))
    page.mouse.wheel(0, -300)
    assert explorer.window() == whole  # the wheel alone is the page's
    page.keyboard.down("Control")
    page.mouse.move(*explorer.point("stacks", 2.0005, 0.7))
    page.mouse.wheel(0, -900)
    page.keyboard.up("Control")
    page.wait_for_function("() => explorer.timeline.view.from > 1.9")
    assert explorer.hover("stacks", 2.0005, 0.7)[1:3] == ["1 sample in rare, line 7", rare[1].text]
    assert explorer.hover("stacks", 2.0015, 0.7)[1] == "1 sample in solve, line 2"
    first, last = explorer.window()
    page.keyboard.down("Shift")
    explorer.drag("stacks", 2.01, 2.0)
    assert explorer.window() == pytest.approx((first + 0.01, last + 0.01), abs=1e-3)
    assert "Chosen" not in explorer.says(".choice")


def test_counters_have_heat_maps_and_are_not_cut_by_time(explore):
    def timed(first, last):
        return {"F_WRITE_START_TIMESTAMP": first, "F_WRITE_END_TIMESTAMP": last}

    records = [
        posix("/lus/early", 0, in_a_row("write", KIB, 200, first=1.0), **timed(1.0, 3.0)),
        posix("/lus/late", 1, in_a_row("write", KIB, 100, first=7.0), **timed(7.0, 8.0)),
    ]
    maps = [
        heat("POSIX", 0, writes=[0, 100 * KIB, 100 * KIB, *[0] * 7]),
        heat("POSIX", 1, writes=[*[0] * 7, 100 * KIB, 0, 0]),
    ]
    explorer = explore("job.darshan", log_bytes({"POSIX": records, "HEATMAP": maps}, ranks=2))
    assert explorer.hover("POSIX", 7.5, 0.75) == ["100 KiB written", "rank 1, at 7 s for 1 s"]
    explorer.drag("POSIX", 1.2, 1.8)
    assert explorer.files() == {"/lus/early": ["0", "0 B", "200", "200 KiB", "2 s"]}
    assert "cannot be cut by time" in explorer.says(".files")
    explorer.press("Clear the choice")
    explorer.press("rank 1")
    assert list(explorer.files()) == ["/lus/late"]
