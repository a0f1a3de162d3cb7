"""What changed from some results to others, and whether that is more than noise.

``measures`` turns a result of any format into tables of named quantities, and ``judging`` compares
two lists of those. ``hatchio diff`` and the page only write out its `Comparison`, with ``wording``.
"""
