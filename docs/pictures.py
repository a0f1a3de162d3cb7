"""Draw the pictures of the README and the manual from the shipped examples: ``make pictures``."""

from pathlib import Path

import matplotlib

import hatchio
from hatchio.examples import path

matplotlib.use("agg")
IMAGES = Path(__file__).parent / "images"

pictures = {
    "run": hatchio.read_run(path("solver")).plot()[0],
    "timeline": hatchio.read(path("sim.darshan")).plot(),
    "flame": hatchio.read(path("work.pstats")).plot(imports=False, depth=12),
    "memory": hatchio.read(path("nested.dat")).plot(flame=True),
}
IMAGES.mkdir(exist_ok=True)
for name, ax in pictures.items():
    ax.figure.savefig(IMAGES / f"{name}.png", dpi=90, metadata={"Software": None})
