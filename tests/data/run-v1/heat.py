"""The program of the recorded runs. Its truth, for each rank:

| region | times | does |
|---|---|---|
| load | 1 | writes mesh.RANK once (4 MiB), and reads it in 4 requests of 1 MiB |
| step | 3 | holds the next three |
| step/solve | 3 | fills 48 MiB, and calls relax 40 + 10 * RANK times |
| step/log | 3 | writes log.RANK in 100 requests of 64 bytes |
| step/checkpoint | 3 | writes state.RANK in 8 requests of 1 MiB, and syncs it |

With the argument "mpi", each step also has an MPI_Barrier after solve, in which the others wait for
the last rank.
"""

import os
import sys

from hatchio import tracing

MIB = 2**20
rank, comm = 0, None
if sys.argv[1:] == ["mpi"]:
    from mpi4py import MPI

    comm = tracing.wrap(MPI.COMM_WORLD)
    rank = comm.rank


def relax():
    total = 0
    for i in range(30_000):
        total += i * i
    return total


@tracing.region
def load():
    with open(f"mesh.{rank}", "w+b", buffering=0) as file:
        file.write(bytes(4 * MIB))
        file.seek(0)
        for _ in range(4):
            file.read(MIB)


@tracing.region
def solve():
    grid = b"x" * (48 * MIB)
    for _ in range(40 + 10 * rank):
        relax()
    return len(grid)


@tracing.region
def log(file):
    for _ in range(100):
        file.write(b"." * 63 + b"\n")


@tracing.region
def checkpoint():
    with open(f"state.{rank}", "wb", buffering=0) as file:
        for _ in range(8):
            file.write(bytes(MIB))
        os.fsync(file.fileno())


def main():
    load()
    with open(f"log.{rank}", "wb", buffering=0) as file:
        for _ in range(3):
            with tracing.region("step"):
                solve()
                if comm:
                    comm.Barrier()
                log(file)
                checkpoint()


main()
