"""Graphs and GraphFrames, for any format. Internal: import GraphFrame from ``hatchio``."""
