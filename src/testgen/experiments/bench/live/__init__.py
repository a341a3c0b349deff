"""Generate suites with a live or replayed model, and score them against a task set's references."""
