"""Assumptions: read them from Markdown or JSON, write them back, and expand them into a scaffold."""

from testgen.assumptions.parse import parse_assumptions
from testgen.assumptions.records import Analysis, Assumptions, Cell, Constraint, Entity, json_schema
from testgen.assumptions.render import render_markdown
from testgen.assumptions.scaffold import expand

__all__ = [
    "Analysis",
    "Assumptions",
    "Cell",
    "Constraint",
    "Entity",
    "expand",
    "json_schema",
    "parse_assumptions",
    "render_markdown",
]
