"""Keeps the import path that Harbor users type. The code is in `experiments.trials`."""
