"""The lock, and how the workspace compares with it. `locking.py` reads top to bottom."""
