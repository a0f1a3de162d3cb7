"""Draw the pictures of the README and the manual from the shipped examples: ``make pictures``."""

import shutil
import tempfile
from pathlib import Path

import matplotlib
from playwright.sync_api import sync_playwright

import hatchio
from hatchio.cli import main
from hatchio.examples import path

matplotlib.use("agg")
IMAGES = Path(__file__).parent / "images"

pictures = {
    "timeline": hatchio.read(path("sim.darshan")).plot(),
    "flame": hatchio.read(path("work.pstats")).plot(imports=False, depth=12),
    "memory": hatchio.read(path("nested.dat")).plot(flame=True),
}
IMAGES.mkdir(exist_ok=True)
for name, ax in pictures.items():
    ax.figure.savefig(IMAGES / f"{name}.png", dpi=90, metadata={"Software": None})

with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    report = Path(folder) / "solver.html"
    main(["report", str(path("solver")), "-o", str(report)])
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1100, "height": 2400})
    page.goto(report.as_uri())
    page.wait_for_selector("#explorer[data-ready]")
    page.evaluate("explorer.choice.set({span: [0.95, 1.65]})")  # around the peak of memory
    page.wait_for_selector("#explorer[data-drawn='1']")
    clip = page.locator("#explorer").bounding_box()
    last = page.locator("#functions tbody tr").nth(3).bounding_box()
    clip |= {"x": 0, "width": 1100, "y": clip["y"] - 6}
    clip["height"] = last["y"] + last["height"] - clip["y"]
    page.screenshot(path=IMAGES / "explorer.png", clip=clip)
