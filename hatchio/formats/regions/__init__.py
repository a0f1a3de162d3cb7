"""The files of ``hatchio.tracing``, and the clock that joins them with I/O and memory.

The model is ``Regions``, and the public class ``RegionTrace``.
"""
