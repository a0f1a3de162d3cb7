"""Graphs and GraphFrames, for any format. Internal: import GraphFrame from ``hatchio``.

A format describes its figures to ``build``, and gets a ``GraphFrame``. That class (``frame``) with
its ``Graph`` and ``Node`` (``nodes``) is all that users touch. Behind it are three parts:

- The model. A ``GraphModel`` (``model``) has a ``topology`` of numbered nodes, a ``table`` of
  figures, and for a profile the measured calls. ``stacks`` and ``estimate`` derive its stacks.
- Transforms, from models to a model: ``reshape``, ``focus``, ``matching`` and ``arithmetic``.
- Renderers, from a model to an output: ``display``, ``flames``, ``hotpath``, ``writers`` and
  ``bridge``. They name functions through ``labels``.
"""
