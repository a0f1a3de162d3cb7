"""Each step can mislead Darshan. A file's name gives the bytes that this process writes to it."""

import contextlib
import os
import subprocess
import sys

import joblib
import numpy as np

if "mpi" in sys.argv:
    from mpi4py import MPI  # noqa: F401


def put(path, size):
    with open(f"{path}-{size}", "wb") as file:
        file.write(bytes(size))


with open("held-20", "wb", buffering=0) as held:
    held.write(bytes(10))
    with contextlib.suppress(OSError):
        subprocess.run("absent-command")
    if not os.fork():
        put("child", 7000)
        os._exit(0)
    os.wait()
    if "mpi" not in sys.argv:
        joblib.Parallel(2)([joblib.delayed(put)("worker", 4000)])
    held.write(bytes(10))
put("/dev/shm/memory", 1100)
put("/var/tmp/temporary", 1200)
with open("array-8128", "wb") as file:
    np.save(file, np.zeros(1000))
for _, end in [os.pipe() for _ in range(3)]:
    os.write(end, bytes(5000))
with open("output-0", "wb") as file:
    subprocess.run("date", stdout=file)
print("done", flush=True)
