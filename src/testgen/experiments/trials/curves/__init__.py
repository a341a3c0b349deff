"""Relate an agent's own tests to the hidden ones, over many trials."""
