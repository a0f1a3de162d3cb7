"""Draw the pictures of the README and the manual from the shipped examples: ``make pictures``."""

from pathlib import Path

import matplotlib
import pandas as pd

import hatchio
from hatchio.examples import PIDS, path

matplotlib.use("agg")
IMAGES = Path(__file__).parent / "images"

regions = hatchio.RegionTrace.from_pandas(pd.read_csv(path("regions.csv")))
trace, memory = hatchio.read(path("sim.darshan")), hatchio.read(path("mprofile.dat"))
pictures = {
    "one-run": hatchio.timeline(regions, trace, memory, pids=PIDS, time=(0, 3.6))[0],
    "flame": hatchio.read(path("work.pstats")).plot(depth=12),
    "memory": hatchio.read(path("nested.dat")).plot(flame=True),
}
IMAGES.mkdir(exist_ok=True)
for name, ax in pictures.items():
    ax.figure.savefig(IMAGES / f"{name}.png", dpi=90, metadata={"Software": None})
