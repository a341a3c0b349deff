"""Turn a task description into a pytest suite that can be trusted before any code exists."""

__version__ = "0.1.0"
