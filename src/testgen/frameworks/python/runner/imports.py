"""How a project's files are imported: their module names, and the installs that would lead past the copy.

An editable install names the real checkout, and an ordinary one holds the code as it once was. Tests that loaded
either would never meet the change, so `inside/startup/sitecustomize.py` sends both to the copy.
"""

import os
import re
import site
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from testgen import roles
from testgen.support.files import text_or_empty
from testgen.workspace import Project
from testgen.workspace.listing import SKIPPED_NAMES, is_environment

# Import hooks keep their table as `'name': '/path'` or register it with `('name', '/path')`.
_HOOK_ENTRY = re.compile(r"""['"]([\w.]{1,200})['"]\s*[:,]\s*['"](/[^'"\n]{1,4096})['"]""")
_HOOK_IMPORT = re.compile(r"import\s+(\w+)")
_PROJECT_FILES = {"pyproject.toml", "setup.py", "setup.cfg"}
_BUILD_FOLDERS = ("build", "dist")
_MAX_DEPTH = 5
"""How far down a package may lie, as in `services/shop/packages/core/src/acme`."""
_MADE_BY_BUILD = ("*.so", "_version.py", "version.py")


@dataclass(frozen=True)
class Imports:
    """The ways into a workspace, as paths relative to it."""

    folders: tuple[str, ...]
    """Folders to put on `sys.path`."""
    modules: dict[str, str]
    """Where import hooks find modules and packages, without a `.py`. What the copy lacks has an absolute path."""
    stale: tuple[str, ...]
    """The entries of `sys.path` that lead to the real checkout."""
    outside: tuple[Path, ...] = ()
    """Other projects' packages that are installed as editable, such as a monorepo's siblings."""
    is_editable: bool = False
    """The project itself is installed so."""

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
    root, sites = project.root.resolve(), site_folders(project.python)
    folders, stale = [], []
    hooked: dict[str, str] = {}
    outside: dict[str, Path] = {}
    for folder in sites:
        for name, path in _editable_installs(folder):
            if place := _within(root, path, folder):
                if name:
                    hooked[name] = place.removesuffix("/__init__.py").removesuffix(".py")
                else:
                    folders.append(place)
                    stale.append(str(path))
            elif not path.is_relative_to(folder):
                outside |= _importable(name, path)
    own = dict(_installed_too(root, sites, outside))
    others = {name: path for name, path in outside.items() if name not in own}
    modules = {name: str(path).removesuffix(".py") for name, path in others.items()} | own | hooked
    return Imports(
        tuple(dict.fromkeys([*folders, *_src_layout(root)])),
        modules,
        tuple(stale),
        tuple(others.values()),
        is_editable=bool(stale or hooked),
    )


def site_folders(python: Path) -> list[Path]:
    """Where an interpreter's packages are installed, found without starting it."""
    prefix = python.absolute().parent.parent
    found = [path for kind in ("site", "dist") for path in prefix.glob(f"lib/*/{kind}-packages")]
    if not is_environment(prefix):
        version = python.resolve().name
        found += [
            prefix / f"local/lib/{version}/dist-packages",
            Path(site.getuserbase(), f"lib/{version}/site-packages"),
        ]
    return sorted(filter(Path.is_dir, found))


def _editable_installs(folder: Path) -> Iterator[tuple[str, Path]]:
    """Each module that an import hook knows, and with no name each folder that is put on `sys.path`."""
    for line in (line for file in sorted(folder.glob("*.pth")) for line in text_or_empty(file).splitlines()):
        if hook := _HOOK_IMPORT.match(line):
            yield from (
                (name, Path(path))
                for name, path in _HOOK_ENTRY.findall(text_or_empty(folder / f"{hook[1]}.py"))
            )
        elif line.strip() and not line.startswith("#"):
            yield "", Path(os.path.normpath(folder / line.rstrip()))


def _importable(name: str, path: Path) -> dict[str, Path]:
    """Only code is shown to tests, and not the rest of another project's folder."""
    if path.name.endswith("-packages"):
        return {}
    if name:
        stem = str(path).removesuffix("/__init__.py").removesuffix(".py")
        place = Path(stem if Path(stem, "__init__.py").is_file() else f"{stem}.py")
        return {name: place} if place.exists() else {}
    found = [*(init.parent for init in path.glob("*/__init__.py")), *path.glob("*.py")]
    wanted = (p for p in found if p.stem.isidentifier() and p.stem != "setup")
    return {
        p.stem: p for p in wanted if not roles.is_test_side(path, f"{p.name}/x" if p.is_dir() else p.name)
    }


def _installed_too(root: Path, sites: list[Path], outside: dict[str, Path]) -> Iterator[tuple[str, str]]:
    """The workspace's packages and modules that the interpreter has from elsewhere too, with their places."""
    taken = set()
    for place, is_on_top in _packages(root):
        # Folders with no __init__.py may be a part of the name, as in `acme.core`.
        for parts in (place.parts[-depth:] for depth in (1, 2, 3)):
            name = ".".join(parts).removesuffix(".py")
            twins = [*(folder.joinpath(*parts) for folder in sites), *filter(None, [outside.get(name)])]
            twin = next(filter(os.path.exists, twins), None)
            if twin and name not in taken and (is_on_top or _look_alike(root / place, twin)):
                taken.add(name)
                yield name, place.as_posix().removesuffix(".py")
                yield from (
                    _built_parts(name, root / place, twin) if twin.is_dir() and name not in outside else ()
                )


def _packages(root: Path) -> Iterator[tuple[PurePosixPath, bool]]:
    """Outermost packages and modules of the source, shallow ones first, and whether each lies where a project's do."""
    pending = [PurePosixPath()]
    for folder in pending:
        _, folders, files = next(os.walk(root / folder), ("", [], []))
        is_on_top = folder.name == "src" or not _PROJECT_FILES.isdisjoint(files)
        modules = (folder / name for name in sorted(files) if name.endswith(".py") and name != "__init__.py")
        yield from ((path, is_on_top) for path in modules if not roles.is_test_side(root, str(path)))
        for path in (
            folder / name for name in sorted(folders) if name not in (*SKIPPED_NAMES, *_BUILD_FOLDERS)
        ):
            if (
                path.name.startswith(".")
                or roles.is_test_side(root, f"{path}/x")
                or is_environment(root / path)
            ):
                continue
            if os.path.exists(root / path / "__init__.py"):  # noqa: PTH110 (Path.exists raises where it may not look)
                yield path, is_on_top
            elif len(path.parts) <= _MAX_DEPTH:
                pending.append(path)


def _look_alike(own: Path, installed: Path) -> bool:
    """An example or a stub may merely share its name with a library."""
    if not installed.is_dir():
        return text_or_empty(own) == text_or_empty(installed)
    files = [file.relative_to(installed) for file in installed.rglob("*.py")]
    return 2 * sum((own / file).exists() for file in files) > len(files)


def _built_parts(name: str, own: Path, installed: Path) -> Iterator[tuple[str, str]]:
    """Compiled and generated modules exist only in the install, and stay there."""
    for file in (file for pattern in _MADE_BY_BUILD for file in installed.rglob(pattern)):
        module = file.relative_to(installed).with_name(file.name.partition(".")[0])
        if not any(
            (own / module).with_name(own_name).exists() for own_name in (file.name, f"{module.name}.py")
        ):
            yield ".".join((name, *module.parts)), str(installed / module)


def _src_layout(root: Path) -> list[str]:
    return [] if (root / "src" / "__init__.py").exists() else ["src"]


def _within(root: Path, path: Path, packages: Path) -> str:
    """The relative form of a path in the workspace, unless it is in an environment that lives there."""
    path, environment = Path(os.path.realpath(path)), packages.resolve().parents[2]
    if path.is_relative_to(environment) and environment.is_relative_to(root) and environment != root:
        return ""
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else ""
