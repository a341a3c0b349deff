"""Add a draft's tests to one of the project's files, and keep every other byte of it.

Only the tests that are kept come along, with the imports and helpers that they need. Nothing is ever removed,
and a definition gives way only to one that holds all of it. Any other goes beside it, under a new name.
"""

import ast
import copy
import io
import re
import tokenize
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import decode_source
from itertools import count, takewhile

from testgen.frameworks.python.syntax import Definition, Function, Import, bound_name, first_line, name_of
from testgen.support.calls import parse_python


@dataclass(frozen=True, eq=False)
class _Piece:
    """A statement that the draft added or changed."""

    scope: tuple[str, ...]
    """The classes around it."""
    node: ast.stmt
    above: Sequence[ast.stmt]

    @property
    def name(self) -> str:
        return _key(self.node)

    @property
    def path(self) -> str:
        return "::".join([*self.scope, self.name])

    @property
    def is_test(self) -> bool:
        return isinstance(self.node, Function) and self.name.startswith("test")


def graft(
    current: bytes, original: str, drafted: str, kept: Collection[str], superseded: Collection[str]
) -> tuple[bytes, dict[str, str]]:
    """The file with the tests that are `kept`, such as `Class::test`, and the name that each has in it.

    `drafted` is an edit of `original`, and `current` may hold other drafts' tests already.
    A test that is `superseded` gives way to the draft's version of it.
    """
    encoding = tokenize.detect_encoding(io.BytesIO(current).readline)[0]
    text = current.decode(encoding)
    file, old, new = _File(text), ast.parse(original), ast.parse(drafted)
    pieces, needed = _needed(list(_pieces(new.body, old.body, (), kept)), kept, _mentions(new))
    renamed: dict[_Piece, str] = {}
    helpers: dict[str, str] = {}

    def clashes(piece: _Piece) -> bool:
        there, was = _find(file.tree, piece), _find(old, piece)
        if not there or (piece.path in superseded and was and _same(was, there)):
            return False
        # The same text means something else once a helper that it uses has another name.
        is_used = piece.name in needed or _holds(piece.path, kept)
        return not _parts(there) <= _parts(piece.node) or (
            is_used and bool(_mentions(piece.node) & {*helpers})
        )

    while more := [piece for piece in pieces if piece not in renamed and clashes(piece)]:
        renamed |= {piece: _free_name(piece, text + drafted) for piece in more}
        helpers |= {piece.name: renamed[piece] for piece in more if not piece.is_test}
    lines = drafted.split("\n")
    for piece in pieces:
        source = "\n".join(lines[first_line(piece.node, lines) - 1 : piece.node.end_lineno])
        if isinstance(piece.node, Import):
            file.add_import(piece, source, needed)
        elif piece not in renamed or piece.name in needed or _holds(piece.path, kept):
            own = {piece.name: renamed[piece]} if piece in renamed else {}
            file.add(piece, _with_names(source, helpers | own), beside=bool(own))
    paths = {piece.path: "::".join([*piece.scope, name]) for piece, name in renamed.items()}
    return file.text().encode(encoding, "backslashreplace"), {test: _moved(test, paths) for test in kept}


def graft_all(current: bytes, original: bytes, drafted: bytes) -> bytes | None:
    """A file of helpers with all that a draft adds to it, or None if some name has another meaning there."""
    if not (parse_python(current) and (old := parse_python(original)) and (new := parse_python(drafted))):
        return None
    added = [piece.path for piece in _pieces(new.body, old.body, (), ())]
    data, names = graft(current, decode_source(original), decode_source(drafted), added, ())
    return data if list(names) == list(names.values()) else None


class _File:
    """Collects whole lines to put in."""

    def __init__(self, text: str) -> None:
        self.tree = ast.parse(text)
        self._lines = text.split("\n")
        self._return = "\r" if self._lines[0].endswith("\r") else ""
        self._edits: list[tuple[int, int, list[str]]] = []

    def add(self, piece: _Piece, source: str, *, beside: bool) -> None:
        there = _find(self.tree, piece)
        if there is None or beside:
            self._insert(piece, source, there)
        elif not _same(there, piece.node):
            self._replace(there, source)

    def add_import(self, piece: _Piece, source: str, needed: Collection[str]) -> None:
        assert isinstance(piece.node, Import)
        imports = [node for node in self.tree.body if isinstance(node, Import)]
        fresh = _parts(piece.node) - {part for node in imports for part in _parts(node)}
        narrowed = copy.copy(piece.node)
        narrowed.names = [
            a for a in narrowed.names if _import(piece.node, a) in fresh and bound_name(a) in needed
        ]
        whole = _parts(piece.node) - _parts(narrowed)
        if not narrowed.names:
            return
        if shorter := next((node for node in imports if _parts(node) == whole), None):
            self._replace(shorter, source)
        else:
            self._insert(piece, ast.unparse(narrowed), imports[-1] if _is_late(piece) and imports else None)

    def text(self) -> str:
        lines = list(self._lines)
        for start, end, added in sorted(self._edits, key=lambda edit: edit[:2])[::-1]:
            if start == len(lines):  # the file did not end its last line
                lines[-1:] = [lines[-1] + self._return, ""]
            lines[start:end] = [line + self._return for line in added]
        return "\n".join(lines)

    def _replace(self, node: ast.stmt, source: str) -> None:
        self._edits.append((first_line(node, self._lines) - 1, node.end_lineno or 0, source.split("\n")))

    def _insert(self, piece: _Piece, source: str, after: ast.stmt | None) -> None:
        body = _body(self.tree, piece.scope)
        present = {_key(node): node for node in body}
        places = [present[key] for node in piece.above if (key := _key(node)) in present][-1:]
        places += takewhile(lambda node: _comes_before(node, piece.node), body)
        after = after or max(places, key=lambda node: node.lineno, default=None)
        apart = isinstance(piece.node, Definition) or isinstance(after, Definition)
        gap = [""] * (apart * (1 if piece.scope else 2))
        if after:
            at, lines = after.end_lineno or 0, [*gap, *source.split("\n")]
            lines += gap if "".join(self._lines[at : at + 1]).strip() else []
        else:
            at, lines = first_line(body[0], self._lines) - 1 if body else 0, [*source.split("\n"), *gap]
        self._edits.append((at, at, lines))


def _pieces(
    body: Sequence[ast.stmt], old: Sequence[ast.stmt], scope: tuple[str, ...], kept: Collection[str]
) -> Iterator[_Piece]:
    """What is new or changed, and the `kept` tests: one may have changed only through a table that it reads."""
    before, last = ({_key(node): node for node in nodes} for nodes in (old, body))
    for index, node in enumerate(body):
        was = before.get(_key(node))
        if isinstance(node, ast.ClassDef) and isinstance(was, ast.ClassDef):
            yield from _pieces(node.body, was.body, (*scope, node.name), kept)
        elif last[_key(node)] is node:
            piece = _Piece(scope, node, body[:index])
            if piece.path in kept or not (was and _same(was, node)):
                yield piece


def _needed(
    pieces: list[_Piece], kept: Collection[str], mentioned: set[str]
) -> tuple[list[_Piece], set[str]]:
    """The kept tests and whatever they reach, and the names that those mention."""
    needed: set[str] = set()

    def is_wanted(piece: _Piece) -> bool:
        if piece.is_test or _holds(piece.path, kept):
            return _holds(piece.path, kept)
        if piece.scope and piece.name.isidentifier() and piece.name not in mentioned:
            return _holds("::".join(piece.scope), kept)  # such as setUp, which the framework calls
        # A statement that defines nothing, such as one that registers a model, comes with what it mentions.
        defined = {name for other in chosen for name in _defines(other.node)}
        return bool(
            _defines(piece.node) & needed if _defines(piece.node) else _mentions(piece.node) & defined
        )

    chosen: list[_Piece] = []
    while more := [piece for piece in pieces if piece not in chosen and is_wanted(piece)]:
        chosen += more
        needed.update(name for piece in more for name in _mentions(piece.node))
    return [piece for piece in pieces if piece in chosen], needed


def _holds(path: str, tests: Collection[str]) -> bool:
    return any(f"{test}::".startswith(f"{path}::") for test in tests)


def _comes_before(node: ast.stmt, added: ast.stmt) -> bool:
    """A docstring stays first, and imports stay ahead of all else."""
    is_first = isinstance(node, ast.Expr) or getattr(node, "module", "") == "__future__"
    return is_first or (isinstance(node, Import) and not isinstance(added, Import))


def _is_late(piece: _Piece) -> bool:
    return any(isinstance(node, Definition) for node in piece.above)


def _key(node: ast.stmt) -> str:
    match node:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return ast.dump(node)


def _body(tree: ast.Module, scope: Sequence[str]) -> list[ast.stmt]:
    body = tree.body
    for name in scope:
        body = [node for node in body if isinstance(node, ast.ClassDef) and node.name == name][-1].body
    return body


def _find(tree: ast.Module, piece: _Piece) -> ast.stmt | None:
    return {_key(node): node for node in _body(tree, piece.scope)}.get(piece.name)


def _same(first: ast.stmt, second: ast.stmt) -> bool:
    return ast.dump(first) == ast.dump(second)


def _parts(node: ast.AST) -> set[str]:
    """What a definition is made of: its statements, the rows of its tables, the names that it imports."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            rows = (_parts(part) for d in node.decorator_list for part in getattr(d, "args", None) or [d])
            return set(map(ast.dump, node.body[ast.get_docstring(node) is not None :])).union(*rows)
        case ast.Import() | ast.ImportFrom():
            return {_import(node, alias) for alias in node.names}
        case ast.Assign(value=value):
            return _parts(value)
        case ast.List(elts=rows) | ast.Tuple(elts=rows):
            return set(map(ast.dump, rows))
    return {ast.dump(node)}


def _import(node: Import, alias: ast.alias) -> str:
    return f"{getattr(node, 'level', '')} {getattr(node, 'module', '')} {alias.name} {alias.asname}"


def _defines(node: ast.stmt) -> set[str]:
    if isinstance(node, Definition):
        return {node.name}
    stored = (n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
    return {*stored, *(bound_name(alias) for alias in ast.walk(node) if isinstance(alias, ast.alias))}


def _mentions(node: ast.AST) -> set[str]:
    """A fixture may be named in a string, and anything may come from `import *`."""
    read = (n for n in ast.walk(node) if not isinstance(getattr(n, "ctx", None), ast.Store))
    return {str(n.value) if isinstance(n, ast.Constant) else name_of(n) for n in read} - {""} | {"*"}


def _free_name(piece: _Piece, text: str) -> str:
    joint = "" if isinstance(piece.node, ast.ClassDef) else "_"
    return next(name for number in count(2) if (name := f"{piece.name}{joint}{number}") not in text)


def _with_names(source: str, names: Mapping[str, str]) -> str:
    return re.sub(r"\w+", lambda word: names.get(word[0], word[0]), source)


def _moved(test: str, paths: Mapping[str, str]) -> str:
    return next((new + test.removeprefix(old) for old, new in paths.items() if _holds(old, [test])), test)
