"""Read a Python draft without running it: its tests, what they claim, and how they reach the solution."""
