"""Runs in the sandbox, under the project's interpreter: Python 3.9 and its standard library.

Each file stands alone. TestGen copies it and never imports it.
"""
