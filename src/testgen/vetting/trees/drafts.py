"""Give each draft the place where it will run, and where its tests will stay."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count

from testgen import roles
from testgen.frameworks.languages import MIXED, TREE_SUFFIXES, language_of
from testgen.frameworks.new_tests import typical_source
from testgen.frameworks.protocol import Framework
from testgen.frameworks.sides import is_mixed, laid
from testgen.frameworks.trees.language import TreeLanguage, WrittenTest
from testgen.frameworks.trees.syntax import field as child
from testgen.frameworks.trees.syntax import first_error, line_of, parts, removal, spliced, text, walk
from testgen.frameworks.trees.writer import Writer, indented, unique
from testgen.support.errors import InputError
from testgen.vetting.drafts import LOOSE
from testgen.vetting.materials import Materials
from testgen.vetting.witnesses import ITS_TESTS
from testgen.workspace import Change


@dataclass(frozen=True, eq=False)
class DraftFile:
    name: str
    """It begins the ids of its tests."""
    path: str
    source: bytes
    writer: Writer
    original: bytes | None = None
    """The project's file that it adds tests to."""
    support: Mapping[str, bytes] = field(default_factory=dict)
    renamed: Mapping[str, str] = field(default_factory=dict)
    """The draft's own name for what had to be called otherwise."""
    author: str = ""
    """The attempt that brought it."""

    @property
    def language(self) -> TreeLanguage:
        return self.writer.language

    @cached_property
    def digests(self) -> dict[str, str]:
        """Of the tests that are new or changed, by their ids in the project."""
        old = self.language.list_tests(self.path, self.original or b"")
        return {
            test: d
            for test, d in self.language.list_tests(self.path, self.source).items()
            if old.get(test) != d
        }

    @cached_property
    def tests(self) -> dict[str, WrittenTest]:
        written = {f"{self.path}::{test.name}": test for test in self.language.tests(self.source)}
        return {test: written[test] for test in self.digests}

    def id_of(self, test: str) -> str:
        """What the draft calls a test of the project."""
        name, bracket, case = test.removeprefix(f"{self.path}::").partition("[")
        return (
            "::".join([self.name, *(self.renamed.get(part, part) for part in name.split("::"))])
            + bracket
            + case
        )

    def laid(self, solution: Change, framework: Framework, source: bytes | None = None) -> Change:
        return laid(
            solution, {**self.support, self.path: self.source if source is None else source}, framework
        )


def most_changed(materials: Materials) -> str:
    """The file that the task is about, as far as anything says."""
    if materials.task.solution.endswith(TREE_SUFFIXES):
        return materials.task.solution
    paths = Counter(path for witness in materials.witnesses for path, data in witness.files.items() if data)
    return next((path for path, _ in paths.most_common() if path.endswith(TREE_SUFFIXES)), "")


class Placer:
    def __init__(self, materials: Materials, framework: Framework) -> None:
        self._materials, self._framework, self._root = materials, framework, materials.task.workspace
        self._solution = most_changed(materials)
        if not self._solution and materials.suite.endswith(MIXED):  # a draft may be a module of the source
            self._solution = typical_source(self._root, framework.name) or ""
        self.drafts: list[DraftFile] = []
        """That of the task's own file comes first, even if it is empty."""
        self.warnings: list[str] = []
        self._add_loose(materials.draft_name, materials.draft.encode(), is_only=not materials.more_drafts)
        for change in materials.more_drafts:
            before = len(self.drafts)
            if LOOSE in change.files:
                self._add_loose(change.name, change.files[LOOSE] or b"", is_only=False)
            else:
                self.drafts += self._from_change(change)
            self.warnings += [f"{change.name}: it adds or changes no test."] * (len(self.drafts) == before)
        first, *others = self.drafts
        if not first.tests and (own := next((draft for draft in others if draft.path == first.path), None)):
            self.drafts = [own, *(draft for draft in others if draft is not own)]

    def _add_loose(self, name: str, source: bytes, *, is_only: bool) -> None:
        path = self._free(self._materials.suite) if self.drafts else self._materials.suite
        writer = self._writer(path)
        try:
            source = self._usable(name, source, writer.language)
        except InputError as error:
            if is_only:
                raise
            self.warnings.append(f"{error} Its tests are left out.")
            source = b""
        if not writer.language.tests(source):
            if self.drafts:
                return
            source = writer.new_file(self._root, path, self._solution)
        folders = [
            posixpath.dirname(name),
            "",
            posixpath.dirname(self._solution),
            "tests",
            ".testgen/tasks/_",
        ]
        source = writer.moved(source, path, folders, self._exists)
        if (
            path.endswith(MIXED)
            and self._solution
            and (b"super::" in source or b"crate::" in source or b"use " not in source)
        ):
            self.drafts.append(self._inline(name, self._solution, source))
        else:
            self.drafts.append(self._apart(name, path, source))

    def _usable(self, name: str, source: bytes, language: TreeLanguage) -> bytes:
        """A test with a slip of syntax costs only itself."""
        language.check(name, source)
        broken = [test for test in language.tests(source) if test.nodes[-1].has_error]
        rest = spliced(source, [removal(source, test.start, test.end) for test in broken])
        if first_error(language.tree(rest)):
            return source  # the framework will say what is wrong, or it is newer syntax than the grammar's
        for test in broken:
            line = line_of(first_error(test.nodes[-1]) or test.nodes[-1])
            self.warnings.append(
                f"{name}, line {line}: not valid {language.title}, so {test.name} is left out."
            )
        return language.without_unused_imports(source, rest)

    def _from_change(self, change: Change) -> Iterator[DraftFile]:
        framework, base = self._framework, self._materials.base
        files = {path: data for path, data in change.files.items() if data is not None}
        tests = [path for path, data in files.items() if framework.list_tests(path, data)]
        support = {p: d for p, d in files.items() if p not in tests and roles.is_test_side(self._root, p)}
        for path in tests:
            original, language = framework.read(base, path), self._writer(path).language
            source = (
                language.with_tests_of(original or b"", files[path])
                if is_mixed(framework.project.root, path)
                else files[path]
            )
            is_taken = any(draft.path == path and draft.tests for draft in self.drafts)
            name = f"{change.name}:{path}" if is_taken else path
            draft = DraftFile(name, path, source, self._writer(path), original)
            if (
                is_taken
            ):  # two edits of one file would conflict, so the later one's tests get a place of their own
                own = language.keeping(source, {test.name for test in draft.tests.values()})
                inline = b"\n".join(n.text or b"" for n in language.test_side(path, own))
                draft = (
                    self._inline(name, path, inline)
                    if is_mixed(framework.project.root, path)
                    else self._apart(name, self._free(path), own)
                )
            if draft.tests:
                author = change.name.removesuffix(ITS_TESTS) if change.name.endswith(ITS_TESTS) else ""
                yield replace(draft, support=support, author=author)

    def _apart(self, name: str, path: str, source: bytes) -> DraftFile:
        """In a file of its own. All of a Go package's files share their names, and a draft may still lie among them."""
        writer, taken = self._writer(path), set[str]()
        if path.endswith(".go"):
            folder = self._root / posixpath.dirname(path)
            others = [
                file.read_bytes()
                for file in folder.glob("*_test.go")
                if file != self._root / path and not _is_ours(file.read_bytes())
            ]
            others += [
                draft.source
                for draft in self.drafts
                if posixpath.dirname(draft.path) == posixpath.dirname(path)
            ]
            taken = {name for other in others for name in _defined(writer.language, other)}
        source, renamed = _renamed(writer.language, source, taken)
        return DraftFile(name, path, source, writer, renamed=renamed)

    def _inline(self, name: str, path: str, source: bytes) -> DraftFile:
        """As one more module in a file of source, where it can reach what is private."""
        writer, original = self._writer(path), self._framework.read(self._materials.base, path)
        language = writer.language
        if not any(item.type == "mod_item" for item in language.test_side(path, source)):
            inner = indented(
                "use super::*;\n\n" * (b"use " not in source) + source.decode(errors="replace"), "    "
            )
            source = f"#[cfg(test)]\nmod tests {{\n{inner}}}\n".replace("\n    \n", "\n\n").encode()
        others = [original or b"", *(draft.source for draft in self.drafts if draft.path == path)]
        source, renamed = _renamed(
            language, source, {name for other in others for name in _defined(language, other)}
        )
        whole = ((original or b"").rstrip() + b"\n\n" + source).lstrip()
        return DraftFile(name, path, whole, writer, original or b"", renamed=renamed)

    def _free(self, path: str) -> str:
        folder, (stem, dot, rest) = posixpath.dirname(path), posixpath.basename(path).partition(".")
        bare, ending = (stem.removesuffix("_test"), "_test") if path.endswith("_test.go") else (stem, "")
        names = (posixpath.join(folder, f"{bare}_{number}{ending}{dot}{rest}") for number in count(2))
        taken = {draft.path for draft in self.drafts}
        return next(
            name
            for name in names
            if name not in taken and self._framework.read(self._materials.base, name) is None
        )

    def _exists(self, path: str) -> bool:
        solutions = (self._materials.base, *self._materials.witnesses)
        return path == self._solution or any(
            self._framework.read(each, path) is not None for each in solutions
        )

    def _writer(self, path: str) -> Writer:
        language = language_of(path)
        assert isinstance(language, TreeLanguage)
        return language.writer(self._framework.name)


def _is_ours(source: bytes) -> bool:
    """Written by an earlier vetting, and about to be replaced."""
    return b"// testgen suite 1, " in source


def _defined(language: TreeLanguage, source: bytes) -> set[str]:
    items = (item for item in parts(language.tree(source)) if item.type != "method_declaration")
    specs = (
        each for item in items for each in (item, *parts(item)) if each == item or each.type.endswith("_spec")
    )
    return {text(child(each, "name")) for each in specs if each.type != "import_spec"} - {"", "_", "init"}


def _renamed(language: TreeLanguage, source: bytes, taken: set[str]) -> tuple[bytes, dict[str, str]]:
    own = _defined(language, source)
    names = {name: unique(name, taken | own, "_") for name in own & taken}
    nodes = (
        n
        for n in walk(language.tree(source))
        if n.type in ("identifier", "type_identifier") and text(n) in names
    )
    edits = [(node.start_byte, node.end_byte, names[text(node)].encode()) for node in nodes]
    return spliced(source, edits), {new: old for old, new in names.items()}
