"""What every Darshan log has: its header, its job, its names and its compressed sections.

It knows no module. The folders ``dxt`` and ``counters`` stand on it.
"""
