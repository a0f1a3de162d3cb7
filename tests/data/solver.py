"""Relax a grid on each rank, and save it now and then. Nothing here is marked for a profiler."""

import numpy as np
from mpi4py import MPI

comm = MPI.COMM_WORLD


def make_grid():
    rows = 1500 if comm.rank == 1 else 600
    return np.random.default_rng(comm.rank).random((rows, 2000))


def relax(grid):
    for _ in range(6):
        grid[1:-1] = (grid[:-2] + grid[2:]) / 2


def residual(grid):
    return comm.allreduce(float(grid[::50].std()))


def histogram(grid):
    copies = np.repeat(grid[:600], 8, axis=0)
    return np.sort(copies, axis=None)[::100_000]


def checkpoint(grid):
    with open(f"grid{comm.rank}.bin", "wb", buffering=0) as file:
        for piece in grid[:600].reshape(-1, 400):
            file.write(piece)


def main():
    grid = make_grid()
    for step in range(1, 13):
        relax(grid)
        residual(grid)
        if step % 4 == 0:
            checkpoint(grid)
        if step == 6:
            histogram(grid)


main()
