"""The part of a page that can be zoomed, searched and chosen from.

Python only makes its ``data``: ``code`` has the stacks and ``io`` what Darshan saw. ``packing``
fits their rows into a page, and ``embedding`` joins them with the scripts in ``static``, which
draw with BokehJS.
"""
