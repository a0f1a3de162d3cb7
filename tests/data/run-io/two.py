import os, threading, time
from hatchio.tracing import region
def write():
    with region("writer"), open("t2.bin", "wb", 0) as f:
        for _ in range(20):
            f.write(bytes(1 << 20)); time.sleep(0.01)
def sleep():
    with region("sleeper"):
        time.sleep(0.5)
ts = [threading.Thread(target=f) for f in (write, sleep)]
[t.start() for t in ts]; [t.join() for t in ts]
