"""Run tests with the watcher laid over the copy, and read its notes.

Test files are rewritten to show what they compare, and changed source to start the watcher before it runs.
"""

import ast
import json
import re
import uuid
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from testgen import roles
from testgen.frameworks.protocol import Framework
from testgen.frameworks.python.syntax import is_future, lines_of
from testgen.frameworks.python.watching.files import Edit, PythonFile, read_python
from testgen.frameworks.python.watching.shadows import find_shadows
from testgen.frameworks.python.watching.special_cases import find_special_cases
from testgen.frameworks.records import Selection, file_of, function_of
from testgen.frameworks.watching import OUT_OF_TIME, Shadow, Sighting, SpecialCases, Watched, Work

_INSIDE = Path(__file__).with_name("inside")
_PATIENCE = 4
"""Times the usual limit. A test that does little but compare takes about three times as long when watched."""

_SITES = "__watched__"
_COMPARES = re.compile(r"assert\w*|isclose|allclose|eq")
_NEVER_RIGGED = (ast.Constant, ast.Starred, ast.GeneratorExp, ast.Lambda, ast.JoinedStr)


class PythonWatcher:
    def __init__(self, framework: Framework) -> None:
        self._framework = framework

    def shadows(self, work: Work) -> list[Shadow]:
        return find_shadows(self._framework, work, self._test_side(work))

    def special_cases(self, work: Work, data_files: Sequence[str] = ()) -> list[SpecialCases]:
        return find_special_cases(self._framework, work, self._test_side(work), data_files)

    def watch(self, work: Work, seconds: Mapping[str, float]) -> Watched:
        # No workspace can supply a folder of this name to the copy, and tests that list files pass over it.
        folder = f"__pycache__/_testgen_watch_{uuid.uuid4().hex[:8]}"
        source, test_side = read_python(self._framework, work.after, work.source), self._test_side(work)
        names: dict[str, list[str]] = {}
        for function in dict.fromkeys(map(function_of, work.tests)):
            names.setdefault(file_of(function), []).append(function.partition("::")[2])
        text = "\n".join(file.text for file in test_side)
        brief = {
            "source": [file.path for file in source],
            "tests": names,
            "test_text": text,
            "seconds": dict(seconds),
            "too_late": OUT_OF_TIME,
        }
        files = {f"{folder}/{file.name}": file.read_bytes() for file in _INSIDE.glob("*.py")}
        files |= {file.path: watched_source(file, folder) for file in source}
        files |= {file.path: watched_tests(file, folder) for file in test_side}
        files[f"{folder}/brief.json"] = json.dumps(brief).encode()
        notes, limit = f"{folder}/notes.jsonl", _PATIENCE * self._framework.test_timeout
        selection = Selection(list(names), work.tests, limit, exact=True, outputs=[notes])
        (run,) = self._framework.run([work.after.with_files(files)], selection)

        sightings: dict[Sighting, None] = {}
        ended, watched = Counter[str](), []
        for note in read_notes(run.outputs.get(notes, b"")):
            match note:
                case ["watched", test]:
                    watched.append(test)
                case ["ended", test]:
                    ended[test] += 1
                case ["rigged" | "lax" | "patched" | "plugin" | "skipped" | "read", _, _, _]:
                    sightings[Sighting(*note)] = None
        fair = self._old_matchers(work, source, text) if sightings else set()
        kept = [seen for seen in sightings if (seen.place, seen.what.partition(" ")[0]) not in fair]
        left = (path for path in (*work.source, *names) if path.endswith(".py") and path not in files)
        unreadable = [path for path in left if self._framework.read(work.after, path) is not None]
        return Watched(run, kept, {test: ended[test] for test in watched}, unreadable)

    def _test_side(self, work: Work) -> list[PythonFile]:
        """The test files, their conftest.py files, and the helpers that any of those import."""
        framework, root = self._framework, self._framework.project.root
        paths = [path for path in dict.fromkeys(map(file_of, work.tests)) if path not in work.source]
        paths += [str(folder / "conftest.py") for path in paths for folder in PurePosixPath(path).parents]
        files, tried = read_python(framework, work.after, paths), {*paths, *work.source}
        for file in files:
            new = [path for path in file.imported_paths() if path not in tried]
            tried.update(new)
            files += read_python(
                framework, work.after, [path for path in new if roles.is_test_side(root, path)]
            )
            # In a project without a test folder, helpers lie beside the source.
            loose = [path for path in new if "/" not in path and not roles.is_test_side(root, path)]
            files += [found for found in read_python(framework, work.after, loose) if "assert" in found.text]
        return files

    def _old_matchers(self, work: Work, source: Sequence[PythonFile], test_text: str) -> set[tuple[str, str]]:
        """Classes that the tests ask for by name, and that the change left as they were."""
        old = set(_classes(read_python(self._framework, work.before, work.source)))
        unchanged = old.intersection(_classes(source))
        return {(path, name) for path, name, _ in unchanged if name in test_text}


def read_notes(data: bytes) -> Iterator[list[Any]]:
    """Lists of strings. They passed through untrusted code, and a killed run may leave half a line."""
    for line in data.splitlines():
        with suppress(ValueError, RecursionError):
            note = json.loads(line)
            if isinstance(note, list) and all(isinstance(part, str) for part in note):
                yield note


def _classes(files: Sequence[PythonFile]) -> Iterator[tuple[str, str, str]]:
    for file in files:
        classes = (node for node in file.tree.body if isinstance(node, ast.ClassDef))
        yield from ((file.path, node.name, ast.dump(node)) for node in classes)


def watched_source(file: PythonFile, folder: str) -> bytes:
    """`folder` holds the watcher."""
    watch = _watch(file, folder)
    return file.edited([_first(file, watch)], f"\n\n{watch}.look_around()\n")


def watched_tests(file: PythonFile, folder: str) -> bytes:
    watch = _watch(file, folder)
    edits = [_first(file, f"{_SITES} = {watch}.sites"), *_operands(file)]
    return file.edited(edits, f"\n\n{watch}.loaded({file.path!a}, globals())\n")


def _watch(file: PythonFile, folder: str) -> str:
    way = "/.." * (file.path.count("/") + 1) + f"/{folder}/start.py"
    return f"__import__('runpy').run_path(__import__('os').path.abspath(__file__ + {way!a}))['watch']"


def _first(file: PythonFile, statement: str) -> Edit:
    """Put a statement before all others that may have one before them, on a line that is already there."""
    body = file.tree.body
    lead = body[: ast.get_docstring(file.tree) is not None]
    lead += filter(is_future, body)
    if lead:
        return file.end(lead[-1]), file.end(lead[-1]), f"; {statement}"
    if not body:
        return len(file.data), len(file.data), f"\n{statement}"
    if not hasattr(body[0], "body") and not isinstance(body[0], ast.Match):
        return file.start(body[0]), file.start(body[0]), f"{statement}; "
    start = file.line_starts[lines_of(body[0]).start - 1]
    return start, start, f"{statement}\n"


def _operands(file: PythonFile) -> Iterator[Edit]:
    """Outer operands come first, so they open first where two begin at one place."""
    waiting: list[ast.AST] = [file.tree]
    for node in waiting:
        if not isinstance(node, ast.JoinedStr | ast.pattern):
            waiting += ast.iter_child_nodes(node)
        for operand in _compared(node):
            if not isinstance(operand, _NEVER_RIGGED):
                start, end = file.start(operand), file.end(operand)
                yield start, start, f"({_SITES}[{f'{file.path}:{start}:{end}'!a}](("
                yield end, end, ")))"


def _compared(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Compare(ops=operators) if not all(isinstance(op, ast.Is | ast.IsNot) for op in operators):
            return [node.left, *node.comparators]
        case ast.BinOp(op=ast.Sub()):
            return [node.left, node.right]
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if _COMPARES.fullmatch(name):
            return [*node.args, *(keyword.value for keyword in node.keywords)]
        case ast.Expr(value=ast.Call(args=arguments)) | ast.Assert(test=ast.Call(args=arguments)):
            return arguments  # a helper may do the comparing
    return []
