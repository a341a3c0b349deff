"""Run a session's tasks. `execute.execute` is the story, and `test_fix.py` that of a test-fix task."""
