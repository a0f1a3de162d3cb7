"""Fill a fuzzer's corpus from the recorded files: ``python -m tests.c.seed READER FOLDER``."""

import random
import sys
from pathlib import Path

from tests import writers

DATA = Path(__file__).parent.parent / "data"
RECORDED = {
    "text": "dxt-text/*",
    "log": "darshan/*uncompressed*",
    "pstats": "pstats/*",
    "mprofile": "mprofile/*",
    "regions": "regions-v1/*",
}


def seeds(reader):
    yield from (path.read_bytes() for path in DATA.glob(RECORDED[reader]))
    for seed in range(4):
        records = writers.random_records(random.Random(seed), threads=seed % 2, records=3, most=4)
        if reader == "text":
            yield writers.dxt_text(records, stripes=(4096, [1, 22]))
        elif reader == "log":
            yield writers.darshan_log(records, order="<>"[seed // 2], codec=2, stripes=(64, [1, 2]))


if __name__ == "__main__":
    folder = Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(seeds(sys.argv[1])):
        (folder / f"seed-{number}").write_bytes(content)
