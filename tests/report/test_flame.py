"""The explorer's flame graph and table of functions, in a browser, on planted samples."""

import json

import pytest

from hatchio.cli import main

from ..sample_files import BEGAN, WAITING, Frame, Sample, SampleFile
from ..support import example

HOSTILE = "</script><img src=x onerror=alert(1)>$$x$$"
MAIN = Frame("main")
IMPORT = Frame("_find_and_load", "<frozen importlib._bootstrap>")
PARSE = Frame("parse", "/env/site-packages/lib/text.py")
AGAIN = Frame("solve", line=21, text="solve(half)")
PRODUCT = Frame("solve", line=22, text="x = a @ b")
BOXES = "explorer.flame.renderers[0].data_source.data"


def one_second(*beside):
    """0.1 s of imports, 0.2 s of load, a spike of 100 MiB, 0.4 s of solve and a hostile name."""
    file = SampleFile().tick(Sample((MAIN, IMPORT, Frame("set_up"))), count=100)
    file.tick(Sample((MAIN, Frame("load"), PARSE), bytes_read=1024, reads=1), count=200)
    file.tick(Sample("main;grow", growth=1024), count=100)
    file.tick(Sample("main;grow", growth=-1024), count=100)
    file.tick(Sample((MAIN, AGAIN, AGAIN)), count=100)
    file.tick(Sample((MAIN, AGAIN, PRODUCT)), count=300)
    return file.tick(Sample(f"main;{HOSTILE}", growth=256), *beside, count=100)


def record(folder, *files):
    """The folder of a run, with a rank for each file of samples."""
    folder.mkdir()
    began = BEGAN / 10**9
    manifest = {"version": 2, "command": ["app.py"], "began": began, "ranks": len(files), "job": ""}
    (folder / "hatchio-run.json").write_text(json.dumps(manifest | {"recordings": ["stacks"]}))
    for rank, file in enumerate(files):
        samples = file.write(folder / f"rank{rank}.samples")
        process = {"rank": rank, "host": "n", "pid": 100 + rank, "parent": 0, "began": began}
        process |= {"ended": began + file.now / 1e6, "status": 0, "files": {"stacks": samples.name}}
        (folder / f"rank{rank}.json").write_text(json.dumps(process))
    return folder


@pytest.fixture
def explore(tmp_path, open_page):
    def report_and_open(*inputs):
        assert main(["report", *map(str, inputs), "-o", str(tmp_path / "page.html")]) == 0
        return open_page(tmp_path / "page.html")

    return report_and_open


def choose(page, changes):
    page.evaluate(f"explorer.choice.set({changes})")


def rows(page, table):
    """A table's cells, by the first of each row."""
    read = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    return {first: rest for first, *rest in page.eval_on_selector_all(f"{table} tbody tr", read)}


def boxes(page):
    """The width of each labelled box, by its level and label."""
    drawn = page.evaluate(BOXES)
    columns = zip(drawn["top"], drawn["text"], drawn["left"], drawn["right"])
    return {(level, text): round(right - left, 3) for level, text, left, right in columns if text}


def colors(page):
    drawn = page.evaluate(BOXES)
    return dict(zip(drawn["text"], drawn["color"]))


def point_at(page, label):
    """Move the mouse to the first box with a label."""
    drawn = page.evaluate(BOXES)
    box = drawn["text"].index(label)
    page.evaluate("document.getElementById('flame').scrollIntoView()")
    area = page.locator("#flame").bounding_box()
    x = (drawn["left"][box] + drawn["right"][box]) / 2
    y = (drawn["top"][box] + 0.5) / max(drawn["bottom"])
    page.mouse.move(area["x"] + x * area["width"], area["y"] + y * area["height"])


def click_box(page, label):
    point_at(page, label)
    page.mouse.down()
    page.mouse.up()


def test_the_flame_graph_zooms_searches_inverts_and_hides(tmp_path, explore):
    idle = Sample("poll", "poller", state=WAITING)
    page = explore(record(tmp_path / "run", one_second(idle)))
    whole = boxes(page)
    assert (whole[1, "main"], whole[2, "solve"], whole[3, "parse"]) == (1, 0.4, 0.2)
    listed = rows(page, "#functions")
    assert next(iter(listed)) == "solve"
    assert listed["solve"] == ["app/main.py", "400 ms", "40%", "400 ms", "40%"]
    assert listed["load"] == ["app/main.py", "0 s", "0%", "200 ms", "20%"]
    assert HOSTILE in listed and page.locator("#explorer img").count() == 0
    steps = page.evaluate("explorer.data.code.chart.steps")
    assert colors(page)["solve"] == steps["color"][steps["label"].index("solve")]
    page.dispatch_event("#functions th:nth-child(5)", "click")
    assert list(rows(page, "#functions"))[:2] == ["main", "solve"]

    click_box(page, "solve")
    assert boxes(page) == {(0, "all"): 1, (1, "main"): 1, (2, "solve"): 1, (3, "solve"): 1}
    assert rows(page, "#callers") == {"main": ["400 ms", "100%"], "solve": ["400 ms", "100%"]}
    lines = {"21": ["solve(half)", "400 ms", "100%"], "22": ["x = a @ b", "300 ms", "75%"]}
    assert rows(page, "#lines") == lines
    click_box(page, "all")
    assert boxes(page) == whole
    page.dispatch_event("#functions td:text-is('load')", "click")
    assert rows(page, "#callees") == {"parse": ["200 ms", "100%"]}

    page.fill("#flame-search", "LO")
    assert page.text_content("#flame-matched") == "Found 1 function: 200 ms, 20% of all."
    assert colors(page)["load"] != colors(page)["solve"] == colors(page)["grow"]
    page.fill("#flame-search", "")
    page.dispatch_event("#flame-invert", "click")
    inverted = boxes(page)
    assert inverted[1, "parse"] == inverted[2, "load"] == 0.2 and (1, "main") not in inverted
    page.dispatch_event("#flame-libraries", "click")
    assert boxes(page)[1, "load"] == 0.2 and "parse" not in rows(page, "#functions")
    page.dispatch_event("#flame-imports", "click")
    assert "Time: 900 ms, without 100 ms of imports." in page.text_content("#flame-summary")
    assert "wait for others are left out: 100 ms." in page.text_content("#flame-summary")
    assert "set_up" not in rows(page, "#functions")
    assert "estimates" not in page.text_content("#flame-legend")


def test_a_finding_a_span_or_a_rank_shows_the_code_behind_it(tmp_path, explore):
    wait = Sample("main", call="comm.allreduce")
    early = SampleFile(rank=1).tick(Sample("main;assist"), count=500).tick(wait, count=510)
    page = explore(record(tmp_path / "run", one_second().tick(wait, count=10), early))
    said = page.locator("section p").all_inner_texts()
    assert sum("Rank 0 is slowest" in each for each in said) == 2 and "`" not in "".join(said)
    page.dispatch_event("[data-finding='0']", "click")
    assert abs(page.locator("#explorer").bounding_box()["y"]) < 1
    page.wait_for_selector("#explorer[data-drawn='1']")
    listed = rows(page, "#functions")
    assert listed["comm.allreduce"][1] == "500 ms" and "assist" not in listed
    page.dispatch_event("[data-finding='0']", "click")
    choose(page, "{span: null}")
    assert rows(page, "#functions")["main"][3] == "2.02 s"

    choose(page, "{ranks: new Set([0]), span: [0.2995, 0.5]}")
    listed = rows(page, "#functions")
    assert set(listed) == {"main", "load", "parse", "grow"}
    assert (listed["grow"][1], listed["parse"][1]) == ("200 ms", "500 µs")

    metrics = ["Time", "CPU time", "Memory taken", "Bytes read"]
    assert page.locator("#flame-metric option").all_text_contents() == metrics
    page.select_option("#flame-metric", label="Memory taken")
    assert rows(page, "#functions")["grow"][1:3] == ["100 MiB", "100%"]
    choose(page, "{span: [0.9, 1]}")
    point_at(page, HOSTILE)
    assert page.text_content("#flame-tooltip") == f"{HOSTILE}\napp/main.py\n25 MiB, 100% of all"
    choose(page, "{span: null}")
    assert boxes(page)[2, "grow"] == 0.8
    page.select_option("#flame-metric", label="Bytes read")
    assert rows(page, "#functions")["parse"][1] == "200 KiB"
    choose(page, "{ranks: new Set([1])}")
    assert "Bytes read: 0 B" in page.text_content("#flame-summary") and not rows(page, "#functions")


def test_a_comparison_has_its_signs(tmp_path, explore):
    def run(name, **ticks):
        file = SampleFile()
        for function, count in ticks.items():
            file.tick(Sample(f"main;{function}"), count=count)
        return record(tmp_path / name, file)

    page = explore(run("a", solve=100, gone=200, same=300), run("b", solve=500, same=300))
    listed = rows(page, "#functions")
    assert listed["solve"][1:4] == ["100 ms", "500 ms", "+400 ms"]
    assert listed["gone"][1:4] == ["200 ms", "0 s", "\N{MINUS SIGN}200 ms"]
    assert listed["main"][4:] == ["600 ms", "800 ms", "+200 ms"]
    assert boxes(page)[2, "gone"] == 0.2
    redness = {name: int(c[1:3], 16) - int(c[5:], 16) for name, c in colors(page).items()}
    assert redness["gone"] < redness["same"] == 0 < redness["solve"]
    assert "faster" in page.text_content("#flame-legend")


def test_a_profile_says_that_its_stacks_are_estimates(explore):
    page = explore(example("work.pstats"))
    assert "estimates" in page.text_content("#flame-legend")
    assert page.locator("#flame-metric option").all_text_contents() == ["Time"]


def test_a_failure_is_shown_and_the_text_still_sorts(tmp_path, browser):
    path = tmp_path / "page.html"
    assert main(["report", str(record(tmp_path / "run", one_second())), "-o", str(path)]) == 0
    cells = "".join(f"<tr><td data-value={v}>{t}" for v, t in ((9, "9 B"), (2048, "2 KiB")))
    text = path.read_text("utf-8").replace('"packed"', '"packed":"AAAA","was"')
    path.write_text(
        text.replace("<body>", f"<body><table id=t><tr><th>size{cells}</table>"), "utf-8"
    )
    with browser.new_page() as page:
        page.goto(path.as_uri())
        assert "The explorer failed" in page.text_content("#explorer .warning")
        page.dispatch_event("#t th", "click")
        assert page.locator("#t td").all_text_contents() == ["2 KiB", "9 B"]
