"""Finding, opening and recognising files, and reading many of them at once.

A format hands ``many.read_parts`` a function from one open input to its model, and gets lists,
globs, folders, compression, threads, progress and ``errors="skip"`` in return.
"""
