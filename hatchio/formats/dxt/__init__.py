"""Darshan's DXT traces, from a binary log or from the text of darshan-dxt-parser.

The model is ``Requests``, and the public class ``IOTrace``.
"""
