"""The findings on a run's I/O."""

from __future__ import annotations

from ...darshan.findings.result import Findings
from ...darshan.findings.weighing import Thresholds
from ..model import Recorded


def io_findings(recorded: Recorded, limits: Thresholds) -> Findings:
    return Findings() if recorded.io is None else recorded.io.findings(**vars(limits))
