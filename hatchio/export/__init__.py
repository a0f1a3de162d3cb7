"""Writers for other tools, over plain arrays.

A format describes its rows in the terms of these modules, so that none of them knows a result.
"""
