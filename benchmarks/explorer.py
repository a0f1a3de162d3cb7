"""The explorer in headless Chromium: the size of large pages, and how fast they draw and answer."""

from __future__ import annotations

import random
import shutil
import statistics
from functools import partial
from pathlib import Path
from typing import Any

from hatchio.base.text import size
from tests import writers
from tests.sample_files import Frame, Sample, SampleFile

from . import inputs
from .harness import agree, command, figure, once, within
from .stacks import _write_run

# Playwright's own waiting polls too seldom for a timing.
_READY = """async () => {
    while (!document.querySelector("#explorer[data-ready], #explorer .failure")) {
        await new Promise(requestAnimationFrame);
    }
}"""
# Resolves once the browser has painted what is due, and has no more to do.
_PAINTED = """async () => {
    for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
    await new Promise(setTimeout);
}"""


def _load(page: Any, path: Path) -> None:
    page.goto(path.as_uri())
    page.evaluate(_READY)
    page.evaluate(_PAINTED)


def _answer(page: Any, gesture: Any) -> float:
    """The seconds from a gesture until its answer is painted."""
    return once(lambda: (gesture(), page.evaluate(_PAINTED)))[0]


def _gestures(page: Any) -> dict[str, list[float]]:
    """The seconds of several zooms and of several selections, made with the mouse."""
    frame = page.evaluate_handle("explorer.timeline.panels[0].frame").as_element()
    frame.scroll_into_view_if_needed()
    box, mouse = frame.bounding_box(), page.mouse
    times: dict[str, list[float]] = {"a zoom": [], "a new selection": []}
    for first, last in ((0.05, 0.95), (0.1, 0.5), (0.6, 0.65)):
        before, y = page.get_attribute("#explorer", "data-drawn"), box["y"] + box["height"] / 2
        mouse.move(box["x"] + first * box["width"], y)
        mouse.down()
        mouse.move(box["x"] + last * box["width"], y)
        times["a new selection"].append(_answer(page, mouse.up))
        page.wait_for_selector(f"#explorer:not([data-drawn='{before}'])")
    for title in ["Zoom in"] * 4 + ["Zoom out"] * 4:
        page.get_by_title(title, exact=True).hover()
        mouse.down()
        times["a zoom"].append(_answer(page, mouse.up))
    return times


def _measure(work: str, source: Path, selector: str, total: str) -> None:
    """The element `selector` must show the `total` that was planted."""
    from playwright.sync_api import sync_playwright

    path = inputs.CACHE / "explorer.html"
    took, _ = once(command("-m", "hatchio", "report", source, "-o", path))
    figure(f"{work}: hatchio report", f"{took:.1f} s")
    within(f"{work}, the page: 10 MB", path.stat().st_size, 1e7, 1, size)
    with sync_playwright() as playwright:
        browser, loads = playwright.chromium.launch(executable_path=shutil.which("chromium")), []
        for _ in range(3):
            for context in browser.contexts:
                context.close()
            page = browser.new_page(viewport={"width": 1280, "height": 1600})
            loads.append(once(partial(_load, page, path))[0])
        agree(total in page.inner_text(selector), f"the total of {total}")
        within(f"{work}, drawn: 3 s", statistics.median(loads), 3, 1)
        for gesture, times in _gestures(page).items():
            within(f"{work}, {gesture} at worst: 0.5 s", max(times), 0.5, 1)


def _write_log(ranks: int, path: Path) -> None:
    """The ranks make 1.4 million reads of one file in 100 s, at random times and offsets."""
    rng, records = random.Random(1), []
    for rank in range(ranks):
        starts = sorted(rng.uniform(0, 100) for _ in range(1_400_000 // ranks))
        reads = [
            (rng.randrange(1 << 30), 512, at, at + rng.uniform(0, 2e-4), None) for at in starts
        ]
        records.append(writers.Record("POSIX", 7, b"/scratch/data.h5", rank, b"nid", [], reads))
    path.write_bytes(writers.darshan_log(records))


def requests() -> None:
    for ranks in (4, 1000):
        log = inputs.made(f"reads-{ranks}.darshan", partial(_write_log, ranks))
        _measure(f"1.4M requests of {ranks:,} ranks", log, "#explorer .files", "1,400,000")


def ranks() -> None:
    """Two threads in each rank are sampled for 5 s."""
    folder = inputs.made("stacks-run", _write_run)
    _measure("10M samples of 1,000 ranks", folder, "#flame-summary", "Time: 10000 s")


def _write_day(path: Path) -> None:
    """A thread wanders among 2,000 stacks for 900,000 samples of 96 ms."""
    rng, stacks, file = random.Random(1), [(Frame("main"),)], SampleFile()
    while len(stacks) < 2000:
        name = rng.randrange(300)
        frame = Frame(f"f{name}", f"/app/m{name % 30}.py", rng.randrange(500), text="x = f(y)")
        stacks.append((*rng.choice(stacks), frame))
    for _ in range(900):
        for stack in rng.choices(stacks, k=1000):
            moved = rng.randrange(1 << 20) * (rng.random() < 0.1)
            sample = Sample(stack, cpu=rng.randrange(96_000), bytes_read=moved, growth=moved >> 10)
            file.tick(sample, time=96_000)
        file.flush()
    file.write(path)


def day() -> None:
    samples = inputs.made("day.samples", _write_day)
    _measure("a day's samples", samples, "#flame-summary", "Time: 86400 s")
