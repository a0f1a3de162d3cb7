"""Findings: the faults that cost a job time, ranked by the seconds at stake.

`runner` runs the tests and says what they examined. A test is a function from an inspection to an
`IOFault` or None: those of a trace are in `of_requests`, and those of the counters in `of_counters`
and `estimates`. `weighing` decides for all of them whether a fault costs enough, and `advice` says
what to do about it. `result` is what a user gets, and knows nothing of Darshan.
"""

from .result import Findings
from .runner import findings
from .weighing import Thresholds

__all__ = ["Findings", "Thresholds", "findings"]
