"""All that knows a format, with a folder for each.

In a folder, ``reader`` turns bytes into the ``model``, ``result`` is the public class around it,
and the other modules are views: functions of the model.
"""
