"""The two questions that the builtin agent puts to its model."""

from functools import cache
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from testgen.agents.base import Assignment
from testgen.models import Model, Request, extract_code
from testgen.support.calls import parse_python
from testgen.tasks import find_functions

if TYPE_CHECKING:
    from jinja2 import Environment

_FIRST_TEMPERATURE, _LATER_TEMPERATURE = 0.2, 0.8
_CHARS_PER_TOKEN = 3
_FAILURE_CHARS = {True: 700, False: 8000}
_NEW_TOKENS = {True: 384, False: 4096}
"""Both by whether the model is small."""
_ONE_BLOCK = 'root ::= "```python\\n" ("`"? "`"? [^`])+ "```"'
"""Left to itself, the embedded model spends most of its time on an explanation."""


def choose_file(model: Model, assignment: Assignment, failures: str, seed: int) -> str:
    """The file to write next. When the model names none of them, each gets a turn."""
    files = assignment.files
    if len(files) == 1:
        return files[0]
    prompt = _render("choose", task=assignment.instruction, files=files, failures=_clipped(model, failures))
    answer = model.complete(Request(prompt, max_tokens=200, seed=seed)).texts[0].content
    named = [path for path in files if path in answer]
    return min(named, key=lambda path: (answer.index(path), -len(path)), default=files[seed % len(files)])


def write_code(
    model: Model, task: str, path: str, current: str | None, failures: str, seed: int
) -> str | None:
    """The file's whole new text. None for an answer that is cut off or does not parse: it would destroy code."""
    is_python = path.endswith(".py")
    language = "python" if is_python else PurePosixPath(path).suffix.lstrip(".") or "text"
    prompt = _render(
        "write",
        task=task.strip(),
        path=path,
        language=language,
        names=[function.name for function in find_functions(task)] if is_python and not current else [],
        current=current,
        failures=_clipped(model, failures),
    )
    request = Request(
        prompt,
        temperature=_LATER_TEMPERATURE if seed else _FIRST_TEMPERATURE,
        max_tokens=_NEW_TOKENS[model.profile.small] + len(current or "") // _CHARS_PER_TOKEN,
        seed=seed,
        grammar=_ONE_BLOCK if is_python and model.profile.small and "```" not in (current or "") else None,
    )
    text = model.complete(request).texts[0]
    code = extract_code(text.content, language)
    cut_off = text.truncated and text.content.count("```") < 2
    return None if not code or cut_off or (is_python and parse_python(code) is None) else code


def _clipped(model: Model, failures: str) -> str:
    return failures[: _FAILURE_CHARS[model.profile.small]].strip()


def _render(name: str, **values: object) -> str:
    return _templates().get_template(f"{name}.j2").render(values)


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    loader = FileSystemLoader(Path(__file__).parent / "prompts")
    return Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True)
