"""The files of memory_profiler's ``mprof run``.

The model is ``Samples``, and the public class ``MemoryProfile``.
"""
