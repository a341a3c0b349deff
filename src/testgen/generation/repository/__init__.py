"""`generate` for a report against a whole repository. `pipeline.py` is the story."""
