"""The Darshan readers on a Dask cluster. Every worker must see the files at the same paths.

``partitions`` shares the files out among workers. ``readers`` and ``summary`` say what a worker
makes of its share.
"""

from .readers import read_darshan, read_dxt
from .summary import summarize, triage

__all__ = ["read_darshan", "read_dxt", "summarize", "triage"]
