"""Render the files in `prompts/`. A variable that a template names and is not given is an error."""

from testgen.frameworks.python.suites.checks import docstring
from testgen.support import markdown
from testgen.support.calls import render_literal
from testgen.support.templates import templates


def render(template: str, /, **values: object) -> str:
    prompts = templates(__package__, "prompts", fenced=fenced, literal=render_literal, docstring=docstring)
    return prompts.get_template(f"{template}.j2").render(**values).strip()


def fenced(text: str, language: str = "") -> str:
    return markdown.fenced(text.strip("\n"), language)
