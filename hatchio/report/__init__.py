"""The HTML page on a result, or on what changed between two.

A page is an ``explorer`` and a list of ``sections``. ``log``, ``run``, ``parts`` and ``changes``
each contribute some, with the numbers that the results' views give, and ``page`` fills them into
the one template.
"""
