"""Real bug reports against Django and SymPy, put through the commands that users run."""
