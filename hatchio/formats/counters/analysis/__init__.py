"""The tests behind the findings that come from counters.

Each takes an ``Inspection``, blames some seconds of each record, and gives a ``Fault`` as the tests
of a trace do. ``shapes`` judges requests, ``calls`` the interfaces, and ``balance`` the ranks.
"""
