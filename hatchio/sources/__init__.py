"""A reader and a result for each format. Internal: import the names from ``hatchio``."""
