"""Columns, their labels, and the two halves that every format extends.

A ``Model`` holds the columns under plain names, and is what views take. A ``Result`` is the public
class around one model.
"""
