"""Questions about requests: totals, bins of time, collective calls and faults.

Each is a function of ``Requests``, behind a method of ``IOTrace``. For the findings, ``faults``
runs the tests of ``shapes``, ``sharing`` and ``balance`` on one ``Inspection``. What the counters'
findings have in common with them is in ``verdicts`` and ``advice``.
"""
