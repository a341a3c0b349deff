"""Give a copy the project's installed packages. They are linked, and a workspace's own lead into the copy."""

import os
import posixpath
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from testgen.frameworks.programs.toolchain import PACKAGES, installation

_CACHES = (".vite", ".vite-temp", ".vitest", ".cache", ".tmp")


@dataclass
class Packages:
    links: dict[str, Path] = field(default_factory=dict)
    """By their path in the copy. Folders of links and not one link each, because runners write their caches there."""
    above: dict[str, Path] = field(default_factory=dict)
    """For the folder above the copy, where Node looks next."""
    readable: list[Path] = field(default_factory=list)


def find_packages(root: Path, files: Iterable[str], programs: Sequence[Path]) -> Packages:
    """`programs` may be installed elsewhere, and tests can import what was installed with them."""
    found = Packages()
    folders = {"", *(posixpath.dirname(path) for path in files if posixpath.basename(path) == "package.json")}
    for folder in sorted(folders):
        if (real := (root / folder / PACKAGES).resolve()).name == PACKAGES and real.is_dir():
            found.readable.append(real)
            found.links |= {
                posixpath.join(folder, PACKAGES, name): to for name, to in _entries(real, root, found)
            }
    outer = [
        *(parent / PACKAGES for parent in root.parents),
        *(installation(path, root) for path in programs),
    ]
    for real in (path.resolve() for path in reversed(outer) if path.name == PACKAGES and path.is_dir()):
        found.readable.append(real)
        found.above |= dict(_entries(real, root, found))
    return found


def _entries(folder: Path, root: Path, found: Packages) -> Iterator[tuple[str, Path]]:
    for entry in os.scandir(folder):
        is_group = (entry.name.startswith("@") or entry.name == ".bin") and entry.is_dir()
        for each in os.scandir(entry) if is_group else [entry] * (entry.name not in _CACHES):
            target = Path(os.path.realpath(each) if each.is_symlink() else each)
            is_own = target.is_relative_to(root) and PACKAGES not in target.relative_to(root).parts
            if not is_own and not target.is_relative_to(folder) and (target / "package.json").is_file():
                # A package that is linked from elsewhere, but no folder that holds the workspace.
                found.readable += [
                    installation(target / "package.json", root) if PACKAGES in target.parts else target
                ] * (not root.is_relative_to(target))
            yield each.path.removeprefix(f"{folder}/"), target.relative_to(root) if is_own else target
