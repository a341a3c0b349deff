"""The Model protocol, its providers, and what wraps them: cache, budgets, record and replay."""

from testgen.models.base import Model, Profile, Reply, Request, Text
from testgen.models.budget import Budget, Metered
from testgen.models.concurrency import complete_all
from testgen.models.names import open_model
from testgen.support.extract import closed_schema, extract_code, extract_json

__all__ = [
    "Budget",
    "Metered",
    "Model",
    "Profile",
    "Reply",
    "Request",
    "Text",
    "closed_schema",
    "complete_all",
    "extract_code",
    "extract_json",
    "open_model",
]
