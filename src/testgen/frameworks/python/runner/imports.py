"""How a project's files are imported: their module names, and the editable installs that lead to them."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from testgen.workspace import Project

# Import hooks keep their table as `'name': '/path'` or register it with `('name', '/path')`.
_HOOK_ENTRY = re.compile(r"""['"]([\w.]{1,200})['"]\s*[:,]\s*['"](/[^'"\n]{1,4096})['"]""")
_HOOK_IMPORT = re.compile(r"import\s+(\w+)")


@dataclass(frozen=True)
class Imports:
    """The ways into a workspace, as paths relative to it."""

    folders: tuple[str, ...]
    """Folders to put on `sys.path`."""
    modules: dict[str, str]
    """Where import hooks find modules and packages, without a `.py`."""
    stale: tuple[str, ...]
    """The entries of `sys.path` that lead to the real checkout."""

    def module_name(self, relative_path: str) -> str:
        path = PurePosixPath(relative_path).with_suffix("")
        parts = self._parts(path)
        return ".".join(parts[:-1] if parts[-1] == "__init__" else parts)

    def _parts(self, path: PurePosixPath) -> tuple[str, ...]:
        for name, place in self.modules.items():
            if path.is_relative_to(place):
                return (name, *path.relative_to(place).parts)
        folders = sorted(self.folders, key=len, reverse=True)
        base = next((folder for folder in folders if folder != "." and folder in map(str, path.parents)), ".")
        return path.relative_to(base).parts


def module_name(project: Project, relative_path: str | Path) -> str:
    """The name under which tests import a file of the workspace. The file need not exist yet."""
    return find_imports(project).module_name(Path(relative_path).as_posix())


def find_imports(project: Project) -> Imports:
    root = project.root.resolve()
    folders, stale = [], []
    modules: dict[str, str] = {}
    for site in site_folders(project.python):
        for line in (line for file in sorted(site.glob("*.pth")) for line in _read(file).splitlines()):
            if hook := _HOOK_IMPORT.match(line):
                modules.update(_hooked(root, site / f"{hook[1]}.py"))
            elif line.strip() and (place := _within(root, site / line.rstrip(), site)):
                folders.append(place)
                stale.append(os.path.normpath(site / line.rstrip()))
    return Imports(tuple(dict.fromkeys([*folders, *_src_layout(root)])), modules, tuple(stale))


def site_folders(python: Path) -> list[Path]:
    """Where an interpreter's packages are installed, found without starting it."""
    prefix = python.absolute().parent.parent
    found = [path for kind in ("site", "dist") for path in prefix.glob(f"lib/*/{kind}-packages")]
    return sorted(found)


def _src_layout(root: Path) -> list[str]:
    return [] if (root / "src" / "__init__.py").exists() else ["src"]


def _hooked(root: Path, hook: Path) -> Iterator[tuple[str, str]]:
    for name, path in _HOOK_ENTRY.findall(_read(hook)):
        if place := _within(root, Path(path), hook.parent):
            yield name, place.removesuffix("/__init__.py").removesuffix(".py")


def _within(root: Path, path: Path, site: Path) -> str:
    """The relative form of a path in the workspace, unless it is in an environment that lives there."""
    path, environment = Path(os.path.realpath(path)), site.resolve().parents[2]
    if path.is_relative_to(environment) and environment.is_relative_to(root) and environment != root:
        return ""
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else ""


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""
