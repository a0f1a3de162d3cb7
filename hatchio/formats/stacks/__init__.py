"""The samples of ``hatchio run``: each thread's stack over time, with its CPU time, I/O and memory.

The model is ``Stacks``, and the public class ``StackProfile``. A sample points to a site, a site to
a calling context, and a context to a frame, so that views work on those few and only sum samples.
"""
