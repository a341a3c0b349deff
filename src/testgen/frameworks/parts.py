"""Find the parts of a repository that have tests of their own, and those that some files concern."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from testgen import roles
from testgen.frameworks.languages import SCRIPTS
from testgen.support.files import text_or_empty
from testgen.workspace.listing import list_files

_NOT_PARTS = {"vendor", "testdata", "fixtures", "__fixtures__", "third_party"}
_OWN_NAME = re.compile(r'^module\s+"?([^\s"]+)|^name\s*=\s*"([^"]+)"', re.M)
_MANIFESTS: dict[str, tuple[str, ...]] = {"package.json": SCRIPTS, "go.mod": (".go",), "Cargo.toml": (".rs",)}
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
    changed = [path for path in concerning if not roles.is_prose(path)]
    touched = {part for path in changed for part in _owners(parts, path)}
    if len(touched) < len(parts):
        users = _users(root, files, changed)
        touched |= {p for path in users for p in _nearest(parts, path) if path.endswith(p.suffixes)}
        # A workspace's own tests can import its packages without naming them as dependencies.
        outer = {part for path in tests if path.endswith(SCRIPTS) for part in _nearest(parts, path)}
        touched |= {p for p in outer if p.suffixes == SCRIPTS and any(each.is_inside(p) for each in touched)}
    return parts, [part for part in parts if part in touched] or ([PYTHON] if PYTHON in parts else parts)


def _owners(parts: Sequence[Part], path: str) -> list[Part]:
    """A package with no tests of its own may be tested by any that uses it."""
    return _nearest(parts, path) or [part for part in parts if path.endswith(part.suffixes)]


def _nearest(parts: Sequence[Part], path: str) -> list[Part]:
    """Any of the nearest may read a file that is in the language of none."""
    around = [part for part in parts if part.holds(path)]
    around = [part for part in around if path.endswith(part.suffixes)] or around
    around = [part for part in around if part.manifest == path] or around
    depth = max((len(part.folder.strip(".")) for part in around), default=0)
    return [part for part in around if len(part.folder.strip(".")) == depth]


def _users(root: Path, files: Sequence[str], changed: Sequence[str]) -> Iterator[str]:
    """A file that stands for each package that uses a changed one, also by way of one with no tests."""
    for manifest, suffixes in _MANIFESTS.items():
        packages = [Part("", folder, suffixes, path) for folder, path in _manifests(files, manifest)]
        reached = {each for path in changed for each in _nearest(packages, path)}
        uses = {each: _used_by(root, each, files) for each in packages if reached and each not in reached}
        fresh = reached
        while names := [name for each in fresh if (name := _own_name(root / each.manifest))]:
            sign = re.compile(rf"(?<![\w@/-])(?:{'|'.join(map(re.escape, names))})(?![\w-])")
            fresh = {each for each, text in uses.items() if each not in reached and sign.search(text)}
            reached |= fresh
            yield from (posixpath.normpath(f"{each.folder}/_{suffixes[0]}") for each in fresh)


def _own_name(manifest: Path) -> str:
    if manifest.suffix == ".json":
        return str(_package(manifest).get("name", ""))
    return "".join(found.groups("")) if (found := _OWN_NAME.search(text_or_empty(manifest))) else ""


def _used_by(root: Path, package: Part, files: Sequence[str]) -> str:
    """Text that names what it uses. Under a `go.work`, a module need not require the others."""
    if package.suffixes == SCRIPTS:
        tables = (
            table for key, table in _package(root / package.manifest).items() if key.endswith("ependencies")
        )
        return " ".join(map(str, tables))
    is_work = package.suffixes == (".go",) and any(
        (root / above / "go.work").is_file() for above in Path(package.manifest).parents
    )
    sources = [path for path in files if path.endswith(".go") and package.holds(path)] if is_work else []
    return "\n".join(text_or_empty(root / path) for path in (package.manifest, *sources))


def _package(manifest: Path) -> dict[str, Any]:
    from testgen.frameworks.node.scripts import read_package

    return read_package(manifest.parent)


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
        if is_workspace or not any(_is_member(root, part, each) for each in workspaces):
            workspaces += [part] * is_workspace
            yield part


def _is_member(root: Path, crate: Part, workspace: Part) -> bool:
    table = text_or_empty(root / workspace.manifest).partition("[workspace]")[2].partition("\n[")[0]
    excluded = re.findall(r"""["']([^"']+)["']""", "".join(re.findall(r"\bexclude\s*=\s*\[([^\]]*)", table)))
    folders = (posixpath.normpath(posixpath.join(workspace.folder, each)) for each in excluded)
    return crate.is_inside(workspace) and not any(f"{crate.folder}/".startswith(f"{f}/") for f in folders)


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
