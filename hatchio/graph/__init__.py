"""Graphs and GraphFrames, for any format. Internal: import GraphFrame from ``hatchio``.

A format describes its figures to ``build``, and gets a ``GraphFrame``. That class, with ``Graph``
and ``Node``, is all that users touch. Behind it stands a ``Model``: a ``Topology`` of numbered
nodes, the ``Rows``, and for a profile the ``Calls`` that were measured. Each view is a function
of the model.
"""
