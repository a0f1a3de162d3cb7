import os, threading, time
from hatchio.tracing import region
def write():
    with region("writer"):
        time.sleep(0.05)
        fd = os.open("t.bin", os.O_WRONLY | os.O_CREAT | os.O_SYNC)
        for _ in range(300):
            os.write(fd, bytes(1024))
thread = threading.Thread(target=write)
thread.start()
time.sleep(0.02)
with region("sleeper"):
    thread.join()
