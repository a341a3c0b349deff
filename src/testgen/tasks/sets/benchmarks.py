"""Turn a row of HumanEval, HumanEvalPack, MBPP+ or QuixBugs into a task."""

import ast
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from testgen.support.calls import parse_call, parse_python
from testgen.support.errors import InputError
from testgen.tasks.description import task_name
from testgen.tasks.functions import find_functions
from testgen.tasks.sets.fields import Fields
from testgen.tasks.sets.records import AnswerKey, TaskEntry


def benchmark_entry(row: Fields) -> TaskEntry:
    """The task in a row, whose fields tell which benchmark it is from."""
    if row.has("buggy_program"):
        return _quixbugs(row)
    if row.has("prompt", "assertion"):
        return _mbpp_plus(row)
    if row.has("prompt", "entry_point"):
        return _humaneval(row)
    raise InputError(
        f"{row.source}: not a HumanEval, HumanEvalPack, MBPP+ or QuixBugs row "
        "(no `prompt` with `entry_point`, and no `buggy_program`). Check the file."
    )


def _humaneval(row: Fields) -> TaskEntry:
    prompt, function = row.required("prompt"), row.required("entry_point")
    tests = row.text("test") or ""
    if tests and not re.search(r"^check\(", tests, re.M):
        tests += f"\n\ncheck({function})\n"
    bugs = tuple(prompt + body for body in row.words("buggy_solution"))
    body = row.text("canonical_solution")
    key = AnswerKey(prompt + body, tests, bugs, _inputs(row), row.number("atol") or 0.0) if body else None
    return _entry(row.required("task_id"), prompt, function, "implementation", key)


def _mbpp_plus(row: Fields) -> TaskEntry:
    function, tests = row.required("entry_point"), row.required("assertion")
    if "math." in tests:
        tests = f"import math\n{tests}"
    shapes = _first_arguments(tests, function)
    inputs = tuple(_shaped_like(arguments, shapes) for arguments in _inputs(row))
    key = AnswerKey(row.required("canonical_solution"), tests, (), inputs, row.number("atol") or 0.0)
    return _entry(row.required("task_id"), _unquoted(row.required("prompt")), function, "implementation", key)


def _quixbugs(row: Fields) -> TaskEntry:
    function, program = row.required("name"), row.required("buggy_program").rstrip() + "\n"
    signature = next((f.signature for f in find_functions(program) if f.name == function), function)
    description = (
        f"Fix the function `{signature}` in `solution.py`. It has a bug, and must do what follows.\n\n"
        + _unquoted(row.required("docstring"))
    )
    key = AnswerKey(row.required("solution"), _calling_its_tests(row.text("tests") or ""), (program,))
    return replace(_entry(function, description, function, "debugging", key), files={"solution.py": program})


def _entry(id: str, description: str, function: str, category: str, key: AnswerKey | None) -> TaskEntry:
    name = task_name(function, description)
    return TaskEntry(id, name, description, category=category, entry_point=function, key=key)


def _unquoted(docstring: str) -> str:
    return docstring.strip().removeprefix('"""').removesuffix('"""').strip() + "\n"


def _calling_its_tests(source: str) -> str:
    """Test functions that nothing calls would pass any solution."""
    defined = re.findall(r"^def (test\w*)\(\)", source, re.M)
    uncalled = [name for name in defined if len(re.findall(rf"\b{name}\b", source)) == 1]
    return source + "".join(f"\n{name}()" for name in uncalled) + "\n"


def _inputs(row: Fields) -> tuple[tuple[Any, ...], ...]:
    lists = [row.values.get(name) for name in ("base_input", "plus_input")]
    rows = (arguments for inputs in lists if isinstance(inputs, list) for arguments in inputs)
    return tuple(tuple(arguments) for arguments in rows if isinstance(arguments, list))


def _first_arguments(tests: str, function: str) -> tuple[Any, ...]:
    module = parse_python(tests)
    calls = (parse_call(node) for node in (ast.walk(module) if module else ()) if isinstance(node, ast.Call))
    return next((call.args for call in calls if call and call.function == function), ())


def _shaped_like(value: Any, model: Any) -> Any:
    """JSON has no tuples, sets or complex numbers. The hidden tests' arguments show where they belong."""
    if isinstance(model, list | tuple) and isinstance(value, list | tuple):
        models = model if len(model) == len(value) else [model[0] if model else None] * len(value)
        return type(model)(map(_shaped_like, value, models))
    if isinstance(model, dict) and model and isinstance(value, dict):
        return {key: _shaped_like(item, next(iter(model.values()))) for key, item in value.items()}
    with suppress(TypeError, ValueError):
        if isinstance(model, set) and isinstance(value, list):
            return set(value)
        if isinstance(model, complex) and isinstance(value, str):
            return complex(value)
    return value
