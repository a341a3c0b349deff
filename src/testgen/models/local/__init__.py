"""The embedded model: fetch weights, convert them once, and run llama.cpp in this process."""

from testgen.models.local.model import LocalModel, open_local

__all__ = ["LocalModel", "open_local"]
