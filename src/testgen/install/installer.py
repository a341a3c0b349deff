"""Install and uninstall. Everything is read and checked before anything is written."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from testgen.install import settings
from testgen.install.bundle import shipped_files, shipped_hooks, write_launcher
from testgen.install.places import AGENTS, Place, Receipt, digest_of, load_receipt, places, save_receipt
from testgen.support.errors import InputError
from testgen.support.files import read_text, write_atomic
from testgen.workspace.base import digest

BACKUP_SUFFIX = ".before-testgen"
Action = Literal["created", "updated", "replaced", "unchanged", "kept", "removed", "restored"]


@dataclass(frozen=True)
class FileUpdate:
    """`kept` is a file of the user's that was left alone, and `replaced` one that was moved to a backup."""

    path: Path
    action: Action
    content: bytes | None = field(default=None, repr=False)
    is_unwanted: bool = False
    """It would have been removed."""


def install(
    project: Path | None,
    agents: Sequence[str] = ("claude",),
    *,
    force: bool = False,
    workflow: bool | None = None,
) -> list[FileUpdate]:
    """Set the agents up in a project or, with None, for the user. A `workflow` of None is as it was last time."""
    wanted = _known(agents)
    plans = [
        (place, *_plan_install(place, force, workflow))
        for place in places(project)
        if wanted & {*place.agents}
    ]
    write_launcher()
    for place, receipt, changes in plans:
        if place.settings and place.settings.exists() and not _has_hooks(place.settings):
            settings.keep_original(place.settings)
        _apply(changes)
        _remove_empty_folders(place, receipt, changes)
        if receipt != load_receipt(place):
            save_receipt(place, receipt)
    return [change for _, _, changes in plans for change in changes]


def uninstall(
    project: Path | None, agents: Sequence[str] = AGENTS, *, force: bool = False
) -> list[FileUpdate]:
    """Undo `install`. A file that was edited since stays, unless `force` is given."""
    everywhere, leaving = places(project), _known(agents)
    staying = {p.agents[0] for p in everywhere if p.settings and p.receipt.exists()} - leaving
    chosen = [p for p in everywhere if leaving & {*p.agents} and not staying & {*p.agents}]
    plans = [(place, *_plan_uninstall(place, force)) for place in chosen]
    for place, receipt, changes in plans:
        _apply(changes)
        _tidy(place, receipt, changes)
    return [change for _, _, changes in plans for change in changes]


def _known(agents: Sequence[str]) -> set[str]:
    names = {name.strip().lower() for given in agents for name in given.split(",")}
    if unknown := sorted(names - {*AGENTS, "all"}):
        raise InputError(f"--agent {unknown[0]}: no such agent. Choose {', '.join(AGENTS)} or all.")
    return set(AGENTS) if "all" in names else names


def _plan_install(place: Place, force: bool, workflow: bool | None) -> tuple[Receipt, list[FileUpdate]]:
    old = load_receipt(place) or Receipt(existed=_existing(place))
    workflow = old.workflow if workflow is None else workflow
    shipped = shipped_files(place.folders, workflow=workflow)
    changes = {
        name: _file_change(place.root / name, content, old.files.get(name), force)
        for name, content in shipped.items()
    }
    files = {name: digest(shipped[name]) for name, change in changes.items() if change.action != "kept"}
    edited = {name: known for name, known in old.files.items() if name in shipped and name not in files}
    obsolete = _removals(place, {n: known for n, known in old.files.items() if n not in shipped}, force=False)
    return Receipt(files | edited, old.existed, workflow), [*changes.values(), *obsolete, *_hooks_in(place)]


def _existing(place: Place) -> list[str]:
    names = (".", *place.folders, place.settings_name)
    return [name for name in names if name and (place.root / name).exists()]


def _file_change(path: Path, content: bytes, known: str | None, force: bool) -> FileUpdate:
    current = digest_of(path)
    if current == digest(content):
        return FileUpdate(path, "unchanged")
    if current is None or current == known:
        return FileUpdate(path, "updated" if current else "created", content)
    return FileUpdate(path, "replaced", content) if force else FileUpdate(path, "kept")


def _hooks_in(place: Place) -> Iterator[FileUpdate]:
    if path := place.settings:
        current = settings.read_settings(path)
        merged = settings.with_hooks(current, shipped_hooks(place.agents[0]), path)
        if merged == current:
            yield FileUpdate(path, "unchanged")
        else:
            yield FileUpdate(path, "updated" if path.exists() else "created", settings.rendered(merged, path))


def _plan_uninstall(place: Place, force: bool) -> tuple[Receipt, list[FileUpdate]]:
    receipt = load_receipt(place)
    if receipt is None:  # not committed, perhaps: what matches this version's files is still TestGen's
        shipped = {name: digest(content) for name, content in shipped_files(place.folders).items()}
        receipt = Receipt({name: d for name, d in shipped.items() if digest_of(place.root / name) == d})
    return receipt, [*_removals(place, receipt.files, force), *_hooks_out(place, receipt)]


def _removals(place: Place, files: dict[str, str], force: bool) -> Iterator[FileUpdate]:
    for name, known in files.items():
        path = place.root / name
        if (current := digest_of(path)) not in (None, known) and not force:
            yield FileUpdate(path, "kept", is_unwanted=True)
        elif _backups(path):
            yield FileUpdate(path, "restored")
        elif current:
            yield FileUpdate(path, "removed")


def _hooks_out(place: Place, receipt: Receipt) -> Iterator[FileUpdate]:
    path = place.settings
    # Settings that never mention TestGen are none of its business, even if they cannot be parsed.
    if not (path and path.is_file() and "testgen hook" in read_text(path) and _has_hooks(path)):
        return
    rest = settings.without_hooks(settings.read_settings(path))
    if not rest and place.settings_name not in receipt.existed:
        yield FileUpdate(path, "removed")
    else:
        original = settings.original_of(rest, path)
        yield FileUpdate(path, "updated", settings.rendered(rest, path) if original is None else original)


def _has_hooks(path: Path) -> bool:
    return bool(settings.our_hooks(settings.read_settings(path)))


def _apply(changes: Sequence[FileUpdate]) -> None:
    for change in changes:
        path = change.path
        if change.action == "replaced":
            path.rename(_backup(path, len(_backups(path))))
        elif change.action == "restored":
            _backups(path)[-1].replace(path)
        elif change.action == "removed":
            path.unlink()
        if change.content is not None:
            write_atomic(path, change.content)
            if change.content.startswith(b"#!"):
                path.chmod(0o755)


def _backup(path: Path, number: int) -> Path:
    return path.with_name(f"{path.name}{BACKUP_SUFFIX}{f'-{number + 1}' if number else ''}")


def _backups(path: Path) -> list[Path]:
    found: list[Path] = []
    while os.path.lexists(backup := _backup(path, len(found))):
        found.append(backup)
    return found


def _tidy(place: Place, receipt: Receipt, changes: Sequence[FileUpdate]) -> None:
    """Remove the folders that the install made. The receipt stays as long as one of its files does."""
    kept = {change.path for change in changes if change.action == "kept"}
    if kept:
        files = {name: known for name, known in receipt.files.items() if place.root / name in kept}
        save_receipt(place, replace(receipt, files=files))
    elif place.receipt.exists():
        place.receipt.unlink()
    if place.settings:
        settings.drop_original(place.settings)
    _remove_empty_folders(place, receipt, changes)


def _remove_empty_folders(place: Place, receipt: Receipt, changes: Sequence[FileUpdate]) -> None:
    parents = {parent for change in changes for parent in change.path.relative_to(place.root).parents}
    for parent in sorted(parents, reverse=True):
        folder = place.root / parent
        made = str(parent) not in receipt.existed and folder.is_dir() and not folder.is_symlink()
        if made and not any(folder.iterdir()):
            folder.rmdir()
