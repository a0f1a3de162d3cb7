"""The findings on a run's waiting."""

from __future__ import annotations

from ...darshan.findings.result import Findings
from ...darshan.findings.weighing import Thresholds
from ..model import Recorded


def waiting_findings(recorded: Recorded, limits: Thresholds) -> Findings:
    return Findings()
