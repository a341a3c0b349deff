"""Run the project's tests on the old code, and keep the calls that they make of the functions to be compared."""

import ast
import copy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from testgen.frameworks.comparing import Versions
from testgen.frameworks.protocol import Framework
from testgen.frameworks.python.comparing.calls import Arguments, Call, read_value, spell
from testgen.frameworks.python.comparing.definitions import Definition, Parameter, parameters_of
from testgen.frameworks.python.comparing.edits import Edits
from testgen.frameworks.python.syntax import Function, is_docstring, is_future
from testgen.frameworks.python.watching.files import PythonFile
from testgen.frameworks.python.watching.watcher import read_notes
from testgen.frameworks.records import Selection

_FOLDER = "__pycache__/_testgen_noting"
_MAX_TEST_FILES = 12
_START = (
    "__noted__ = __import__('runpy').run_path(__import__('os').path.abspath(__file__ + {way!a}))"
    "['noter'].loaded({path!a}, __name__)"
)


@dataclass
class Recording:
    calls: dict[Definition, list[tuple[Call | None, Arguments]]] = field(default_factory=dict)
    """For each function, the receiver if it has one, and the arguments."""
    modules: dict[str, str] = field(default_factory=dict)
    """The names under which the tests import the files."""
    folders: list[str] = field(default_factory=list)
    django_settings: str = ""


def record_calls(framework: Framework, versions: Versions, edits: Edits, seconds: float) -> Recording:
    recording, tests = Recording(), list(versions.tests[:_MAX_TEST_FILES])
    own = [
        each
        for each in edits.old.definitions.values()
        if each.kind == "function" and each.path in edits.paths
    ]
    wanted = [each for each in own if each in edits.entries or each.own_name == "__init__"]
    noted = {f"{each.path}:{each.name}": each for each in wanted}
    if not tests or not noted:
        return recording
    files = {path: _noting(edits.old.files[path], noted) for path in {each.path for each in wanted}}
    files[f"{_FOLDER}/noting.py"] = (Path(__file__).with_name("inside") / "noting.py").read_bytes()
    notes = f"{_FOLDER}/notes.jsonl"
    selection = Selection(tests, outputs=[notes], optional=tests, budget=seconds)
    (run,) = framework.run([versions.old.with_files(files)], selection)

    for note in read_notes(run.outputs.get(notes, b"")):
        match note:
            case ["call", function, receiver, *values] if function in noted:
                recording.calls.setdefault(noted[function], []).extend(
                    _call(noted[function], receiver, values)
                )
            case ["module", path, module] if module != "__main__":
                recording.modules[path] = module
            case ["folder", folder]:
                recording.folders.append(folder)
            case ["django", settings] if settings:
                recording.django_settings = settings
    return recording


def _noting(file: PythonFile, noted: dict[str, Definition]) -> bytes:
    """The file, with a first statement in each of these functions that hands over its arguments."""
    copies: dict[int, Any] = {}
    tree = copy.deepcopy(file.tree, copies)
    for name, each in noted.items():
        node = each.nodes[0 if each.is_property else -1]
        if each.path == file.path and isinstance(node, Function):
            first = [parameter.name for parameter in parameters_of(node) if parameter not in each.parameters]
            receiver = first[0] if each.has_receiver and first else "None"
            given = ", ".join(f"{p.name!r}: {p.name.lstrip('*')}" for p in each.parameters)
            statement = f"__noted__({name!r}, {receiver}, {{{given}}})"
            copies[id(node)].body.insert(is_docstring(node.body[0]), ast.parse(statement).body[0])
    way = "/.." * (file.path.count("/") + 1) + f"/{_FOLDER}/noting.py"
    lead = sum(is_future(node) or (is_docstring(node) and not at) for at, node in enumerate(tree.body))
    tree.body.insert(lead, ast.parse(_START.format(way=way, path=file.path)).body[0])
    return ast.unparse(tree).encode(errors="backslashreplace")


def _call(function: Definition, receiver: str, texts: list[str]) -> list[tuple[Call | None, Arguments]]:
    """None, if something that the call needs could not be spelled."""
    made = next((each for each in read_value(receiver) if isinstance(each, Call)), None)
    found = zip(function.parameters, map(read_value, texts), strict=False)
    values = {parameter.name: value[0] for parameter, value in found if value}
    if (function.has_receiver and not made) or any(
        p.is_required and p.name not in values for p in function.parameters
    ):
        return []
    return [(made, arguments_for(function.parameters, values))]


def arguments_for(parameters: list[Parameter], values: dict[str, Any]) -> Arguments:
    """As a person would pass them: what is required by position, options by name, and no default."""
    arguments: list[tuple[str, Any]] = []
    has_more = any(values.get(each.name) for each in parameters if each.name.count("*") == 1)
    for each in (each for each in parameters if each.name in values):
        value = values[each.name]
        if each.name.startswith("**"):
            named = value.items() if isinstance(value, dict) else ()
            arguments += [(name, item) for name, item in named if str(name).isidentifier()]
        elif each.name.startswith("*"):
            arguments += [("", item) for item in value] if isinstance(value, list | tuple) else []
        elif not each.is_keyword_only and (each.is_required or each.is_positional_only or has_more):
            arguments.append(("", value))
        elif each.default is None or ast.unparse(each.default) != spell(value):
            arguments.append((each.name, value))
    return tuple(arguments)
