"""Which functions a change touches, and through which public ones a caller would meet them."""

import ast
import difflib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import PurePosixPath

from testgen import roles
from testgen.frameworks.comparing import ChangedFunction, Versions
from testgen.frameworks.protocol import Framework
from testgen.frameworks.python.comparing.definitions import TOP_LEVEL, Definition, Parameter, definitions_in
from testgen.frameworks.python.syntax import is_docstring, lines_of
from testgen.frameworks.python.watching.files import MAX_BYTES, PythonFile, read_python
from testgen.workspace import Change
from testgen.workspace.listing import list_files

_MAX_USERS, _MAX_IMPORTED, _MAX_CALLERS = 8, 20, 30
CONSTRUCTORS = ("__init__", "__new__", "__post_init__")


class Source:
    """Some files of one version."""

    def __init__(self, files: Sequence[PythonFile]) -> None:
        self.files = {file.path: file for file in files}
        self.definitions = {(d.path, d.name): d for file in files for d in definitions_in(file)}
        self._classes = [each for each in self.definitions.values() if each.kind == "class"]
        self._within: dict[tuple[str, str], list[Definition]] = {}
        for each in self.definitions.values():
            self._within.setdefault((each.path, each.owner), []).append(each)

    def class_named(self, name: str, near: str) -> Definition | None:
        classes = [d for d in self._classes if name in (d.name, d.own_name)]
        return min(classes, key=lambda each: each.path != near, default=None)

    def lineage(self, kind: Definition) -> list[Definition]:
        """A class, and those of its bases that are known."""
        found = [kind]
        for each in found:
            names = (ast.unparse(base).rpartition(".")[2] for base in getattr(each.nodes[-1], "bases", ()))
            found += [base for n in names if (base := self.class_named(n, each.path)) and base not in found]
        return found

    def members(self, kind: Definition) -> list[Definition]:
        """Its own first, then those that it inherits."""
        found: dict[str, Definition] = {}
        for each in self.lineage(kind):
            for member in self._within.get((each.path, each.name), ()):
                found.setdefault(member.own_name, member)
        return list(found.values())

    def parameters(self, callee: Definition) -> list[Parameter]:
        if callee.kind != "class":
            return callee.parameters
        members = {member.own_name: member for member in self.members(callee)}
        if constructor := members.get("__init__") or members.get("__new__"):
            return constructor.parameters
        return [field for each in reversed(self.lineage(callee)) for field in each.parameters]


class Edits:
    def __init__(self, framework: Framework, versions: Versions) -> None:
        self._framework, self._versions = framework, versions
        self._edited = [path for path in versions.paths if path.endswith(".py")]
        self._read(self._edited)
        # A changed constant or helper shows only in the code that uses it, which may lie elsewhere.
        if users := self._users():
            self._read([*self._edited, *users])

    def _read(self, paths: Sequence[str]) -> None:
        self.paths = list(paths)
        self.old, self.new = (self._source(version) for version in (self._versions.old, self._versions.new))
        unclaimed = {d.name: d for key, d in self.new.definitions.items() if key not in self.old.definitions}
        self.successors: dict[Definition, Definition] = {}
        """What each old definition has become. One that moved to another file is found by its name."""
        for key, old in self.old.definitions.items():
            same = self.new.definitions.get(key) if old.path in self.paths else None
            moved = unclaimed.get(old.name) if old.path in self._edited and old.kind != "import" else None
            if new := next((each for each in (same, moved) if each and each.kind == old.kind), same):
                self.successors[old] = new
        kept = {
            each
            for old, new in self.successors.items()
            if old.path not in self._edited or old.digest == new.digest
            for each in (old, new)
        }
        both = [*self.old.definitions.values(), *self.new.definitions.values()]
        self._altered = [each for each in both if each.path in self._edited and each not in kept]
        self._own = [each for each in both if each.path in self.paths]

    def _source(self, version: Change) -> Source:
        """With the files that these import, whose classes may be their arguments or bases."""
        files = read_python(self._framework, version, self.paths)
        imported = (path for file in files for path in file.imported_paths() if path not in self.paths)
        present = [
            path for path in dict.fromkeys(imported) if (self._framework.project.root / path).is_file()
        ]
        return Source([*files, *read_python(self._framework, version, present[:_MAX_IMPORTED])])

    def _users(self) -> list[str]:
        """Other source files that name a changed value or private function, and the module that holds it."""
        root, words = self._framework.project.root, set()
        for each in self._altered:
            if each.kind == "value" or (each.kind == "function" and not self._is_callable(each)):
                path = PurePosixPath(each.path)
                module = path.parent.name if path.stem == "__init__" else path.stem
                words.add((module.encode(), each.name.partition(".")[0].encode()))
        found = []
        for name in list_files(root) if words else ():
            if name.endswith(".py") and name not in self._edited and roles.role(root, name) == roles.SOURCE:
                with suppress(OSError):
                    text = (root / name).read_bytes() if (root / name).stat().st_size < MAX_BYTES else b""
                    found += [name] * any(module in text and word in text for module, word in words)
        return found[:_MAX_USERS]

    @cached_property
    def changed(self) -> list[Definition]:
        """The functions, of both versions, whose code differs or that read a value which does."""
        start = [*(each for each in self._altered if each.kind != "import"), *self._filled]
        values = self._closure(start, ("value",))
        names = {each.own_name.rstrip("=") for each in values if each.kind == "value"}
        functions = [each for each in self._own if each.kind == "function"]
        return [
            each for each in functions if each in self._altered or names & {each.own_name, *each.mentions}
        ]

    @cached_property
    def affected(self) -> list[Definition]:
        """All that may act differently, nearest to the change first."""
        return self._closure([*self._altered, *self._filled], ("function", "class", "value", "import"))

    @cached_property
    def _filled(self) -> list[Definition]:
        """Tables that a function fills as the module loads, where that function or the calls of it have changed."""
        built: set[str] = set()
        for top in (each for each in self._own if each.name == TOP_LEVEL):
            for each in (each for each in self._own if each.kind == "function" and each.name in top.mentions):
                built |= each.builds if top in self._altered or each in self._altered else set()
        return [each for each in self._own if each.kind == "value" and each.name in built - {TOP_LEVEL}]

    def _closure(self, start: Iterable[Definition], kinds: Sequence[str]) -> list[Definition]:
        found = dict.fromkeys(start)
        names = {each.own_name.rstrip("=") for each in found}
        while users := [d for d in self._own if d not in found and d.kind in kinds and names & d.mentions]:
            found |= dict.fromkeys(users)
            names = {each.own_name.rstrip("=") for each in users}
        return list(found)

    @cached_property
    def entries(self) -> list[Definition]:
        """The old functions and classes to call. A helper's contract may change, so its callers judge it."""
        predecessors = {new: old for old, new in self.successors.items()}
        near = [predecessors.get(each, each) for each in (*self.changed, *self.affected)]
        near = [each for each in near if self.old.definitions.get((each.path, each.name)) is each]
        owners = (self.old.definitions.get((each.path, each.owner)) for each in near)
        classes = [each for each in dict.fromkeys([*owners, *near]) if each and each.kind == "class"]
        # What a method leaves behind shows only through the others.
        members = [member for kind in classes for member in self.old.members(kind)]
        callable_ones = [d for d in dict.fromkeys([*near, *classes, *members]) if self._is_callable(d)]
        return callable_ones[: len(self.changed) + _MAX_CALLERS]

    def _is_callable(self, old: Definition) -> bool:
        owner = self.old.definitions.get((old.path, old.owner))
        if old.kind not in ("function", "class") or old.own_name in CONSTRUCTORS or self._takes_other(old):
            return False
        if owner and self._takes_other(owner):
            return False
        top = old.name.partition(".")[0]
        private = top if top.startswith("_") else old.own_name
        others = (each for each in self._own if each.kind != "class" and not each.name.startswith(private))
        return old.is_public or not any(private in each.mentions for each in others if each.name != old.name)

    def _takes_other(self, old: Definition) -> bool:
        """Whether its callers must change too. They need not for a new option, or a new name for a position."""
        new = self.successors.get(old)
        if new is None or new.kind != old.kind or old.kind not in ("function", "class"):
            return False
        before, after = self.old.parameters(old), self.new.parameters(new)
        if any(each.name.startswith("*") for each in after) or len(after) < len(before):
            return not any(each.name.startswith("*") for each in after)
        names = {each.name for each in before}
        return any(each.is_required for each in after[len(before) :]) or any(
            a.name != b.name and (a.default is not None or b.name in names)
            for a, b in zip(before, after, strict=False)
        )

    @property
    def modules(self) -> list[str]:
        """The files that both versions have, and that differ in more than their layout. Each must still load."""
        paths = dict.fromkeys(each.path for each in self._altered)
        return [
            p
            for p in paths
            if p in self.old.files and self._framework.read(self._versions.new, p) is not None
        ]

    @property
    def with_other_parameters(self) -> list[Definition]:
        return [
            old
            for old in self.successors
            if old.path in self._edited and old.is_public and self._takes_other(old)
        ]

    @property
    def unused_values(self) -> list[Definition]:
        """Changed statements outside any function, which no function that is known here reads."""
        read = {name for each in self.changed for name in each.mentions}
        values = [
            each for each in self._altered if each.kind == "value" and each.own_name.rstrip("=") not in read
        ]
        old = [
            each
            for each in values
            if (not self._filled if each.own_name == TOP_LEVEL else each in self.successors)
        ]
        return [each for each in old if not each.own_name.startswith("__")]

    def is_new_side(self, each: Definition) -> bool:
        return self.new.definitions.get((each.path, each.name)) is each

    def described(self, each: Definition) -> ChangedFunction:
        now = self.successors.get(each, each)
        if not self.is_new_side(now):
            return ChangedFunction(now.name, now.path, 0)
        lines, edited = (body_lines(now), self.edited_lines(now)) if now.kind == "function" else ((), ())
        return ChangedFunction(now.name, now.path, now.nodes[-1].lineno, tuple(lines), tuple(edited))

    def edited_lines(self, each: Definition) -> list[int]:
        """Where its statements begin that the other version lacks."""
        twin = self.successors.get(each) or next((o for o, n in self.successors.items() if n is each), None)
        ours, theirs = _statements(each), _statements(twin) if twin else {}
        edits = difflib.SequenceMatcher(None, [*theirs.values()], [*ours.values()]).get_opcodes()
        return [line for kind, _, _, start, end in edits if kind != "equal" for line in [*ours][start:end]]


def body_lines(each: Definition) -> list[int]:
    return [line for node in each.nodes for line in lines_of(node) if line >= vars(node)["body"][0].lineno]


def _statements(function: Definition) -> dict[int, str]:
    """The first line of each that the interpreter stops on, with its heading."""
    silent = (ast.Global, ast.Nonlocal, ast.Try, ast.Pass)
    inner = (each for node in function.nodes for each in ast.walk(node) if each is not node)
    found = (each for each in inner if isinstance(each, ast.stmt) and not isinstance(each, silent))
    running = (each for each in found if not is_docstring(each) and vars(each).get("value", True))
    return dict(
        sorted(
            (vars(each).get("test", each).lineno, ast.unparse(each).partition("\n")[0]) for each in running
        )
    )
