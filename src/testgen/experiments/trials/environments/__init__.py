"""A task's machine: a container, or its Dockerfile replayed under bubblewrap."""
