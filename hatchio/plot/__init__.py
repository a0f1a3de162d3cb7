"""Drawing with matplotlib, for any format. Internal: each result has a ``plot()``."""
