"""Darshan's binary logs, and the text of darshan-dxt-parser.

``reader`` makes the ``Log`` of ``model``: the jobs, with their ``Counters`` and ``Requests``. The
``Log`` alone decides which layer counts, and which of the two answers a question. ``totals``,
``flow``, ``tables``, ``plots``, ``summary``, ``hierarchy`` and ``findings`` are its views, and
``result`` offers them as ``DarshanLog`` and ``IOTrace``.
"""
