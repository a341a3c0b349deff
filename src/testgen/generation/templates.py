"""Render the files in `prompts/`. A variable that a template names and is not given is an error."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from testgen.frameworks.python.suites.checks import docstring
from testgen.support import markdown
from testgen.support.calls import render_literal


def render(template: str, /, **values: object) -> str:
    return prompts_of("testgen.generation").get_template(f"{template}.j2").render(**values).strip()


def fenced(text: str, language: str = "") -> str:
    return markdown.fenced(text.strip("\n"), language)


@cache
def prompts_of(package: str) -> Environment:
    loader = PackageLoader(package, "prompts")
    environment = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(fenced=fenced, literal=render_literal, docstring=docstring)
    return environment
