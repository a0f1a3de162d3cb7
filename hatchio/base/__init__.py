"""The floor of the package: errors, warnings, text, arrays, pickles and output files.

It knows no format and no table. Every other layer may import it, and it imports only the engine.
"""
