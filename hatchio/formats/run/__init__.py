"""The folder that ``hatchio run`` records: stacks, memory, regions and I/O of each process.

``inputs.runs`` reads what the recorder says of the run, and the other formats' readers take the
files that it names. The model is ``Recorded``, and the public class ``Run``.
"""
