"""The referee: a pytest plugin that runs in the sandbox, under the project's interpreter.

It needs only the standard library and pytest, and Python 3.9. TestGen copies it and never imports it.
"""
