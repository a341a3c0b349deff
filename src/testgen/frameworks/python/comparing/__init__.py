"""Compare two versions of the source by calling their changed functions. `comparer.py` tells the story."""
