"""Choose the test files that bear on a change to a Python project, from their text alone.

Imports alone cannot choose: in a framework, every test imports nearly everything. So it is a search. A test file
scores for naming what changed or its callers, for importing it and for having a like path, and a clue counts for
more the fewer files it fits. The best are taken until a budget is spent.
"""

import ast
import difflib
import math
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache, cached_property, lru_cache
from weakref import WeakKeyDictionary

from testgen.frameworks.protocol import Framework
from testgen.frameworks.python.syntax import Definition, lines_of
from testgen.support.calls import parse_python
from testgen.workspace import Change
from testgen.workspace.listing import list_files

Scores = Mapping[str, float]

# Costs are in bytes of test source, which unlike seconds are the same on every machine and in every run.
_FILE_COST = 4_000
"""Importing a file and setting up its tests, however short it is."""
_SMALL = 600_000
"""A project up to this size runs everything. Flask and Click are about half of it."""
_BUDGET = 280_000
"""For one changed file: about a fortieth of Django's tests. It grows with the root of the number of files."""
_SLOW = re.compile(rb"@(?:\w+\.)*(?:too)?slow\b|\bsubprocess\b|LiveServerTestCase")
_SLOW_COST = 25_000
"""For each sign that a file waits or computes at length."""

# The weights were fitted to which test files call which functions in Django's own suite.
_NAME, _OWNER, _WORD, _CALLER, _IMPORT, _PATH, _NEIGHBOUR = 1.0, 1.0, 0.3, 0.7, 1.0, 1.0, 0.5
_MAX_CALLERS = 12
"""A name that more source files use is too common to follow."""
_MAX_CLUES = 40

_IMPORTS = re.compile(rb"import[ \t(]")
_STATEMENT = re.compile(rb"[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]*(\([^)]*|(?:[^\n#;\\]|\\\r?\n)*)")
_WORDS = re.compile(r"[A-Za-z_]\w{3,}")
_PARTS = re.compile(r"[a-z]+")

_indexes: "WeakKeyDictionary[Framework, _Index]" = WeakKeyDictionary()


def bearing_on(framework: Framework, before: Change, after: Change) -> list[str]:
    """Most relevant first."""
    if framework not in _indexes:
        _indexes[framework] = _Index(framework)
    index = _indexes[framework]
    versions = {
        path: (framework.read(before, path) or b"", framework.read(after, path) or b"")
        for path in sorted({*before.files, *after.files})
    }
    rankings = [index.score(path, old, new) for path, (old, new) in versions.items() if old != new]
    rankings = [scores for scores in rankings if scores]
    # Each changed file has an equal say, so that a large one does not crowd out the tests of the others.
    total = _sum((scores, 1 / max(scores.values())) for scores in rankings)
    ranked = sorted(index.tests, key=lambda path: -total.get(path, 0))
    if sum(len(index.text[path]) + _FILE_COST for path in ranked) <= _SMALL:
        return ranked
    chosen = {max(scores, key=scores.__getitem__) for scores in rankings}
    left = _BUDGET * math.sqrt(len(rankings)) - sum(map(index.cost, chosen))
    worth = {
        path: score**3 / index.cost(path) ** _COST_POWER
        for path, score in total.items()
        if path not in chosen
    }
    for path in sorted(worth, key=lambda path: -worth[path]):
        if index.cost(path) <= left:
            chosen.add(path)
            left -= index.cost(path)
    return [path for path in ranked if path in chosen]


_COST_POWER = 0.5


class _Index:
    """The workspace's Python files. It holds no framework, so that it ends with one."""

    def __init__(self, framework: Framework) -> None:
        root = framework.project.root
        self.tests = framework.test_files()
        paths = dict.fromkeys([*self.tests, *(path for path in list_files(root) if path.endswith(".py"))])
        self.text = {path: (root / path).read_bytes() if (root / path).is_file() else b"" for path in paths}
        self._in_folder: dict[str, list[str]] = defaultdict(list)
        for path in self.tests:
            self._in_folder[posixpath.dirname(path)].append(path)
        self._is_test = frozenset(self.tests)
        self.cost, self._mentions = cache(self._cost), cache(self._count)

    def score(self, path: str, old: bytes, new: bytes) -> Scores:
        """How strongly each test file is tied to the change in one file."""
        if path.endswith(".py"):
            names, owners, words = _what_changed(old, new)
            modules = [path]
        else:
            names, owners, words = [posixpath.basename(path)], [], []
            modules = self._readers(path)
        clues = [
            *((self._naming(name), _NAME / math.sqrt(len(names))) for name in names[:_MAX_CLUES]),
            *((self._naming(name), _OWNER / math.sqrt(len(owners))) for name in owners[:_MAX_CLUES]),
            *((self._naming(word), _WORD / math.sqrt(len(words))) for word in words[:_MAX_CLUES]),
            *self._callers([*names[:_MAX_CLUES], *owners[:_MAX_CLUES]], _CALLER, depth=2),
            (self._importing(modules), _IMPORT),
            (self._alike(path) if modules else {}, _PATH),
        ]
        scores = _sum(clues)
        if posixpath.basename(path) == "conftest.py":
            below = (test for test in self.tests if test.startswith(path.removesuffix("conftest.py")))
            scores = _sum([(scores, 1), (dict.fromkeys(below, 1), 1)])
        if path in self._is_test:
            scores[path] = 2 * max(scores.values(), default=1)
        return scores

    def _naming(self, name: str) -> Scores:
        """The tests that use a name, themselves or in a helper beside them, such as a file of models."""
        found: dict[str, float] = {}
        for path, times in self._mentions(name).items():
            if path in self._is_test:
                found[path] = max(found.get(path, 0), times / (times + 1))
            else:
                beside = self._in_folder.get(posixpath.dirname(path), [])
                for test in beside:
                    found[test] = max(found.get(test, 0), _NEIGHBOUR / math.sqrt(len(beside)))
        return self._by_rarity(found)

    def _callers(self, names: Collection[str], weight: float, depth: int) -> Iterator[tuple[Scores, float]]:
        """Tests seldom name an inner function, but they do name what uses it."""
        callers: list[str] = []
        for name in names:
            users = [p for p in self._mentions(name) if p not in self._is_test and not self._is_helper(p)]
            if len(users) <= _MAX_CALLERS:
                callers += (caller for path in users for caller in _users_of(name, self.text[path]))
        callers = [caller for caller in dict.fromkeys(callers) if caller not in names][:_MAX_CLUES]
        for caller in callers:
            yield self._naming(caller), weight / math.sqrt(len(callers))
        if depth > 1 and len(callers) <= _MAX_CALLERS:
            yield from self._callers(callers, weight / 2, depth - 1)

    def _importing(self, modules: Iterable[str]) -> Scores:
        """The tests that import these files, with less for each file in between. A re-export is such a file."""
        scores: dict[str, float] = {}
        level = set(modules)
        seen, steps = set(level), 0
        while level:
            level = {user for path in level for user in self._importers.get(path, ())} - seen
            seen |= level
            steps += 1
            rarity = self._rarity(len(seen & self._is_test))
            scores |= dict.fromkeys(sorted(level & self._is_test), rarity / steps)
        return scores

    def _alike(self, path: str) -> Scores:
        """The tests whose paths share words with this one. Its own name counts most."""
        folder, name = posixpath.split(path.removesuffix("/__init__.py"))
        weights = dict.fromkeys(_words_of(folder), 0.5) | dict.fromkeys(_words_of(name), 1.0)
        fitting = {word: [test for test in self.tests if word in _words_of(test)] for word in weights}
        return _sum((self._by_rarity(dict.fromkeys(fitting[word], 1)), weights[word]) for word in weights)

    def _readers(self, path: str) -> list[str]:
        """The modules that may read a data file: those that name it, or else those of the package that holds it."""
        if named := list(self._mentions(posixpath.basename(path))):
            return named
        while path := posixpath.dirname(path):
            if f"{path}/__init__.py" in self.text or path in self._in_folder:
                return [module for module in self.text if posixpath.dirname(module) == path]
        return []

    def _by_rarity(self, found: Scores) -> Scores:
        rarity = self._rarity(len(found))
        return {path: rarity * share for path, share in found.items()}

    def _rarity(self, files: int) -> float:
        return math.log((len(self.tests) + 1) / (files + 0.5))

    def _is_helper(self, path: str) -> bool:
        return path.startswith("tests/") or "/tests/" in path

    def _count(self, name: str) -> dict[str, int]:
        word = name.encode(errors="replace")
        # With the word first, the search is as quick as for plain text. It also finds test_word and WordTests.
        pattern = re.compile(rb"%b(?<![A-Za-z0-9]%b)(?![a-z0-9])" % (re.escape(word), re.escape(word)))
        counts = ((path, len(pattern.findall(text))) for path, text in self.text.items() if word in text)
        return {path: times for path, times in counts if times}

    def _cost(self, path: str) -> int:
        return _FILE_COST + len(self.text[path]) + _SLOW_COST * len(_SLOW.findall(self.text[path]))

    @cached_property
    def _importers(self) -> dict[str, set[str]]:
        """For each file, those that import it. Any folder that is no package may be on the import path."""
        files: dict[str, list[str]] = defaultdict(list)
        for path in self.text:
            parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
            for start in range(len(parts)):
                if not start or "/".join([*parts[:start], "__init__.py"]) not in self.text:
                    files[".".join(parts[start:])].append(path)
        importers: dict[str, set[str]] = defaultdict(set)
        for path, text in self.text.items():
            for module in _imported(path, text):
                for file in files.get(module, ()):
                    importers[file].add(path)
        for path in self.text:
            if posixpath.basename(path) == "conftest.py":
                importers[path].update(
                    t for t in self.tests if t.startswith(path.removesuffix("conftest.py"))
                )
        return importers


def _imported(path: str, text: bytes) -> Iterator[str]:
    """Every dotted name that a file may import. Parsing all of a large project would take ten times as long."""
    for found in _IMPORTS.finditer(text):
        if statement := _STATEMENT.match(text, text.rfind(b"\n", 0, found.start()) + 1):
            origin, listed = ((part or b"").decode(errors="replace") for part in statement.groups())
            if dots := len(origin) - len(origin.lstrip(".")):
                origin = ".".join(filter(None, [*path.split("/")[:-dots], origin[dots:]]))
            yield origin
            yield from (f"{origin}.{name}".lstrip(".") for name in re.findall(r"[\w.]+", listed))


def _what_changed(old: bytes, new: bytes) -> tuple[list[str], list[str], list[str]]:
    """The innermost definitions that hold a changed line, the classes around those, and the words on the lines."""
    names: list[str] = []
    owners: list[str] = []
    words: list[str] = []
    lines = old.splitlines(), new.splitlines()
    edits = [edit[1:] for edit in difflib.SequenceMatcher(None, *lines).get_opcodes() if edit[0] != "equal"]
    for side, source in enumerate((old, new)):
        numbers = [n for edit in edits for n in range(edit[2 * side], edit[2 * side + 1])]
        for number in numbers:
            around = _definitions_at(source, number + 1)
            names += around[-1:]
            owners += around[:-1]
            words += _WORDS.findall(lines[side][number].partition(b"#")[0].decode(errors="replace"))
    return _distinct(names), _distinct(owners), _distinct(words)


def _users_of(name: str, source: bytes) -> Iterator[str]:
    pattern = re.compile(rb"\b%b\b" % re.escape(name.encode(errors="replace")))
    for number, line in enumerate(source.splitlines(), 1):
        if name.encode(errors="replace") in line and pattern.search(line):
            yield from _distinct(_definitions_at(source, number))


def _definitions_at(source: bytes, line: int) -> list[str]:
    """The class, the function or the variable that a line belongs to, outermost first."""
    return [name for first, last, name in _outline(source) if first <= line <= last]


@lru_cache(maxsize=256)
def _outline(source: bytes) -> list[tuple[int, int, str]]:
    def within(body: Iterable[ast.AST]) -> Iterator[tuple[int, int, str]]:
        for node in body:
            if isinstance(node, Definition):
                yield lines_of(node).start, node.end_lineno or 0, node.name
                yield from within(node.body if isinstance(node, ast.ClassDef) else ())
            elif isinstance(node, ast.Assign | ast.AnnAssign):
                target = node.targets[0] if isinstance(node, ast.Assign) else node.target
                if isinstance(target, ast.Name):
                    yield node.lineno, node.end_lineno or 0, target.id
            elif isinstance(node, ast.stmt):
                yield from within(ast.iter_child_nodes(node))

    return list(within(tree.body)) if (tree := parse_python(source)) else []


def _distinct(names: Iterable[str]) -> list[str]:
    """Most frequent first. Special methods are called without being named."""
    return [name for name, _ in Counter(names).most_common() if not name.endswith("__")]


@cache
def _words_of(path: str) -> tuple[str, ...]:
    return tuple(word.removesuffix("s") for word in _PARTS.findall(path.removesuffix(".py").lower()))


def _sum(weighted: Iterable[tuple[Scores, float]]) -> dict[str, float]:
    total: dict[str, float] = defaultdict(float)
    for scores, weight in weighted:
        for path, score in scores.items():
            total[path] += weight * score
    return total
