"""The Darshan readers on a Dask cluster. Every worker must see the files at the same paths.

``tasks`` shares the files out and makes a Dask DataFrame of what a function gives for each batch.
Each other file is one public function.
"""

from .counters import read_darshan
from .requests import read_dxt
from .summary import summarize

__all__ = ["read_darshan", "read_dxt", "summarize"]
