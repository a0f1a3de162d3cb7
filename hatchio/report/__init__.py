"""The HTML page on a Darshan log, a trace or a run, or on what changed between two.

A page is a list of ``sections``. ``log``, ``run`` and ``changes`` each contribute some, with the
numbers that the results' views give, and ``page`` fills them into the one template.
"""
