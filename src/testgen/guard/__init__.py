"""Hold work to its tests: the lock, the verdict, the appeal, and `check` for a branch. Nothing here prints."""
