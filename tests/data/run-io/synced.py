import os
def log(fd):
    for step in range(600):
        os.write(fd, b"step done\n")
def compute():
    return sum(i * i for i in range(1_000_000))
compute()
log(os.open("steps.log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_SYNC))
