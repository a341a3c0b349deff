"""Runs in the sandbox, under the project's interpreter: Python 3.9 and its standard library.

TestGen copies this package and never imports it.
"""
