"""One ranked list of the findings of a run's code and of its I/O."""

from __future__ import annotations

from ...darshan.findings.result import Findings, ranked
from ...darshan.findings.weighing import Thresholds
from ..model import Recorded
from .io import io_findings
from .waiting import waiting_findings


def findings(recorded: Recorded, limits: Thresholds) -> Findings:
    of_code, of_io = waiting_findings(recorded, limits), io_findings(recorded, limits)
    examined = [each.examined for each in (of_code, of_io) if each.examined]
    return ranked([*of_code, *of_io], examined, partial=of_io.partial, coverage=of_io.coverage)
