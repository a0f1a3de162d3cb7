"""Questions about I/O and memory, on plain arrays. Internal: use the methods of the results."""
