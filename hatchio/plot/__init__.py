"""Drawing with matplotlib, over plain arrays.

A format's ``plots`` module says which rows become which boxes, curves and labels.
"""
