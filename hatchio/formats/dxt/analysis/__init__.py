"""Questions about requests: totals, bins of time, collective calls and faults.

Each is a function of ``Requests``, behind a method of ``IOTrace``.
"""
