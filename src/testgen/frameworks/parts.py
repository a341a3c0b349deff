"""Find the parts of a repository that have tests of their own, and those that some files concern."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from testgen import roles
from testgen.frameworks.languages import SCRIPTS
from testgen.support.files import text_or_empty
from testgen.workspace.listing import list_files

_NOT_PARTS = {"vendor", "testdata", "fixtures", "__fixtures__", "third_party"}
_OWN_NAME = re.compile(r'^module\s+"?([^\s"]+)|"name"\s*:\s*"([^"]+)"|^name\s*=\s*"([^"]+)"', re.M)
_SAMPLED = 40
_SIGNS = {"vitest": r"\bvitest\b", "jest": r"\bjest\b", "node": r"\bnode:test\b"}


@dataclass(frozen=True)
class Part:
    """A folder whose tests one command runs."""

    framework: str
    """Empty for Python's, which is the whole workspace and has its own ways to tell."""
    folder: str = "."
    suffixes: tuple[str, ...] = (".py",)
    manifest: str = ""

    def holds(self, path: str) -> bool:
        return self.folder == "." or path.startswith(f"{self.folder}/")

    def is_inside(self, other: "Part") -> bool:
        return self.suffixes == other.suffixes and self != other and other.holds(f"{self.folder}/")


PYTHON = Part("")


def find_parts(
    root: Path, concerning: Collection[str] = (), outside: Sequence[Part] = ()
) -> tuple[list[Part], list[Part]]:
    """All of them, and those that the files belong to or that depend on one which they do.

    Where the files say nothing, that is Python's if there is one, and else all.
    One from `outside` takes the place of TestGen's own for its language, at the top of the workspace.
    """
    files = list(dict.fromkeys([*list_files(root), *concerning]))
    tests = [
        path for path in files if roles.is_code(path) and roles.is_named_as_test(posixpath.basename(path))
    ]
    parts = [*_scripts(root, files), *_compiled(root, files), *outside]
    parts = [PYTHON] * (not parts or any(path.endswith(".py") for path in (*tests, *concerning))) + parts
    taken = {suffix for part in outside for suffix in part.suffixes}
    parts = [
        part for part in parts if part in outside or part.folder != "." or taken.isdisjoint(part.suffixes)
    ]
    touched = {part for path in concerning if not roles.is_prose(path) for part in _owners(parts, path)}
    while more := {part for part in parts if part not in touched and _depends(root, part, touched)}:
        touched |= more
    return parts, [part for part in parts if part in touched] or ([PYTHON] if PYTHON in parts else parts)


def _owners(parts: Sequence[Part], path: str) -> list[Part]:
    """Any of the nearest may read a file that is in the language of none."""
    around = [part for part in parts if part.holds(path)]
    around = [part for part in around if path.endswith(part.suffixes)] or around
    around = [part for part in around if part.manifest == path] or around
    depth = max((len(part.folder.strip(".")) for part in around), default=0)
    nearest = [part for part in around if len(part.folder.strip(".")) == depth]
    # A package with no tests of its own may be tested by any that uses it.
    return nearest or [part for part in parts if path.endswith(part.suffixes)]


def _depends(root: Path, part: Part, others: Collection[Part]) -> bool:
    alike = (text_or_empty(root / other.manifest) for other in others if other.suffixes == part.suffixes)
    names = ["".join(found.groups("")) for text in alike if (found := _OWN_NAME.search(text))]
    own = text_or_empty(root / part.manifest) if names else ""
    return any(re.search(rf'(?:^|[\s"]){re.escape(name)}[\s"]', own) for name in names)


def _manifests(files: Sequence[str], name: str) -> Iterator[tuple[str, str]]:
    """Each with its folder, the outer ones first."""
    for path in sorted(
        (path for path in files if posixpath.basename(path) == name), key=lambda p: p.count("/")
    ):
        if _NOT_PARTS.isdisjoint(path.split("/")) and not path.startswith("."):
            yield posixpath.dirname(path) or ".", path


def _compiled(root: Path, files: Sequence[str]) -> Iterator[Part]:
    yield from (Part("go", folder, (".go",), path) for folder, path in _manifests(files, "go.mod"))
    workspaces: list[Part] = []
    for folder, path in _manifests(files, "Cargo.toml"):
        part, is_workspace = Part("cargo", folder, (".rs",), path), "[workspace" in text_or_empty(root / path)
        if is_workspace or not any(map(part.is_inside, workspaces)):
            workspaces += [part] * is_workspace
            yield part


def _scripts(root: Path, files: Sequence[str]) -> Iterator[Part]:
    """By a package's test script, else by what its tests import, else by its settings and dependencies."""
    tests = [path for path in files if path.endswith(SCRIPTS) and roles.is_test_side(root, path)]
    packages = dict(_manifests(files, "package.json"))
    if not tests and not packages:
        return
    from testgen.frameworks.node.scripts import read_package, read_script

    scripts = {folder: read_script(read_package(root / folder), None) for folder in packages}
    found = [
        Part(s.invocations[0].runner, f, SCRIPTS, packages[f]) for f, s in scripts.items() if s.invocations
    ]
    yield from found
    for folder in reversed(dict.fromkeys([".", *packages])):
        part = Part("", folder, SCRIPTS, packages.get(folder, ""))
        own = [path for path in tests if part.holds(path) and not any(other.holds(path) for other in found)]
        sources = "\n".join(text_or_empty(root / path) for path in own[:_SAMPLED])
        imported = " ".join(re.findall(r"""(?:from |require\()['"]([\w:@/]+)['"]""", sources))
        set_up = [path for path in own if roles.is_set_up(path)]
        package = read_package(root / folder)
        settings = " ".join(
            [*set_up, *package, *(str(package.get(f"{k}ependencies")) for k in ("d", "devD"))]
        )
        has_other_runner = folder in scripts and scripts[folder].steps
        clues = (imported, settings) if not has_other_runner or folder == "." else (imported,)
        name = next((name for clue in clues for name, sign in _SIGNS.items() if re.search(sign, clue)), "")
        is_unwritten = (
            any(not (root / path).exists() for path in own) and folder == "." and not has_other_runner
        )
        if own and (name or is_unwritten):
            found.append(Part(name or "node", folder, SCRIPTS, part.manifest))
            yield found[-1]
