"""Small files to try hatchio on.

============  ==================================================================
sim.darshan   a Darshan log of a 4-rank MPI run that loads, computes and saves
mprofile.dat  ``mprof run --multiprocess`` of the same run
regions.csv   its regions, for ``RegionTrace.from_pandas``
mixed.txt     darshan-dxt-parser's text of another job, with Lustre layouts
work.pstats   cProfile of a short script
run           the folder of ``hatchio run --darshan``, of another 4-rank program
solver        the same of a 2-rank program without marks, with its stacks
nested.dat    mprof of a script with nested ``@profile`` functions
============  ==================================================================
"""

from pathlib import Path

__all__ = ["PIDS", "path"]

#: The process id of each rank in mprofile.dat.
PIDS = {0: 25464, 1: 25465, 2: 25466, 3: 25467}


def path(name: str) -> Path:
    """Where an example is installed."""
    files = {
        each.name: each for each in Path(__file__).parent.iterdir() if not each.name.startswith("_")
    }
    if name not in files:
        raise ValueError(f"there is no example {name!r}; there are {', '.join(sorted(files))}")
    return files[name]
