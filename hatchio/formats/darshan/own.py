"""Telling the recorder's own files, whose writes tie the clocks together, from the program's."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from ...base.arrays import Array

_REGION_FILE = re.compile(r"(?:^|/)rank[0-9]+-[^/]*-[0-9]+-[0-9]+\.regions$")


def recorder_files(names: Sequence[str]) -> Array:
    """For each name, whether hatchio.tracing calls its files so."""
    is_own = [name.endswith(".regions") and bool(_REGION_FILE.search(name)) for name in names]
    return np.array(is_own, bool)
