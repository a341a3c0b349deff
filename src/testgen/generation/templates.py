"""Render the files in `prompts/`. A variable that a template names and is not given is an error."""

import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from testgen.support.calls import render_literal
from testgen.vetting.rendering import docstring


def render(template: str, /, **values: object) -> str:
    text = _environment().get_template(f"{template}.j2").render(**values)
    return text.strip()


def fenced(text: str, language: str = "") -> str:
    """The text in a fence that nothing in it can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.strip(chr(10))}\n{fence}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("testgen.generation", "prompts"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(fenced=fenced, literal=render_literal, docstring=docstring)
    return environment
