"""The files of cProfile and its peers.

The model is ``Functions``, and the public class ``CallProfile``.
"""
