"""The trusted process that stands between TestGen and each command.

It is a process of its own so that it can clean up after a TestGen that was killed. Every command pays
for its start, so it runs without `site` and keeps to the quick parts of the standard library: no
`pathlib`, `typing` or `dataclasses`, and nothing from the rest of TestGen.
"""
