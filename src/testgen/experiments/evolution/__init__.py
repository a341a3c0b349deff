"""Improve the generator's configuration, adopting a change only when it has been shown to be better.

`search.py` is the story. It brings the whole generator with it, so `config` and `evolve --status` do not import it.
"""
