"""The seam for running tests. Everything above it speaks of changes, selections and runs, in any language.

`protocol.py` says what a framework provides, and `choose.py` lists the frameworks.
"""
