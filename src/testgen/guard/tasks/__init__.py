"""A task from start to finish, and which tasks a branch holds."""
