"""Darshan's counter modules: what every job leaves, whether or not it was traced.

``reader`` makes the ``Counters`` of ``model``, which holds each module's ``Records`` and the
``Logs`` that they came from. The answers are functions of that model, and ``result`` offers them.
"""
