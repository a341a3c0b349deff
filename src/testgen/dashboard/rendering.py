"""Render the files in `templates/`. Every value is escaped, and one that is not given is an error."""

import os
import re
from functools import cache

from jinja2 import Environment
from markupsafe import Markup, escape
from starlette.responses import HTMLResponse

from testgen.experiments.evolution.configs import describe, shown
from testgen.experiments.evolution.plan import subject
from testgen.store import GLOBAL, VETTING
from testgen.support.templates import templates
from testgen.support.text import encoded
from testgen.tasks.kinds import TASK_TYPES

_UNKNOWN = "–"


def render(template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    return HTMLResponse(encoded(_environment().get_template(f"{template}.html").render(**values)), status)


def compile_templates() -> None:
    """Ahead of the first request, which would otherwise wait for it."""
    for name in _environment().list_templates(["html"]):
        _environment().get_template(name)


def short_path(path: str) -> str:
    """As a shell's prompt spells it."""
    user = os.path.expanduser("~").rstrip("/")  # noqa: PTH111 (Path raises for a user who has no home)
    return f"~{path.removeprefix(user)}" if user and f"{path}/".startswith(f"{user}/") else path


def _figure(value: float | None, spec: str = ",.0f") -> str:
    return _UNKNOWN if value is None else format(value, spec)


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.{int(seconds < 10)}f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def _with_code(message: str) -> Markup:
    """TestGen's messages put commands in backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(message))))


@cache
def _environment() -> Environment:
    environment = templates(__package__, "templates")
    environment.filters.update(
        figure=_figure,
        duration=_duration,
        with_code=_with_code,
        describe=describe,
        subject=subject,
        shown=shown,
        short_path=short_path,
    )
    environment.globals.update(GLOBAL=GLOBAL, VETTING=VETTING, TASK_TYPES=TASK_TYPES)
    return environment
