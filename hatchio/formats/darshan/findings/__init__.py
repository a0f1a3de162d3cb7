"""Findings: the faults that cost a job time, ranked by the seconds at stake."""

from .result import Findings
from .runner import findings
from .verdicts import Thresholds

__all__ = ["Findings", "Thresholds", "findings"]
