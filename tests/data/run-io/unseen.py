import shutil
import numpy as np
from hatchio.tracing import region
def save():
    np.save("a.npy", np.ones(8 << 20))
def copy():
    shutil.copyfile("a.npy", "b.npy")
def mapped():
    m = np.memmap("c.bin", mode="w+", shape=64 << 20)
    m[:] = 1
    m.flush()
with region("save"):
    save()
with region("note"), open("note.txt", "wb") as file:
    file.write(bytes(4096))
with region("copy"):
    copy()
mapped()
