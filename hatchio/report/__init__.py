"""The HTML pages on a job and on a run.

``job`` turns a result into a page's content, from the ``tables`` and ``pictures`` of its models.
``templates`` fills that into ``base.html`` and the macros of ``parts.html``, which all pages share.
"""
