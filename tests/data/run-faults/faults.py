"""The program of the run beside it: `scan` only opens files, and `dump` writes 8 bytes a time."""

import os

from hatchio import tracing

with tracing.region("scan"):
    for i in range(40_000):
        os.close(os.open(f"f{i % 4}", os.O_CREAT | os.O_WRONLY))
file = os.open("out", os.O_CREAT | os.O_WRONLY | os.O_DSYNC)
with tracing.region("dump"):
    for _ in range(400):
        os.write(file, b"12345678")
