"""Lock every test of a project, in any language, and the settings that say how they run."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from testgen.guard.configuration import settings_in
from testgen.guard.lock.seals import digest, seal_of
from testgen.workflow.executing.checkpoints import Checkpoint, Vault
from testgen.workflow.paths import RECORDS, holds_test_settings, is_test, is_test_setup

Seals = Mapping[str, str]
_PACKAGE_KEYS = ("jest", "vitest", "babel")


def seal_tests(vault: Vault, checkpoint: Checkpoint, command: str | None) -> dict[str, str]:
    """A digest for each locked file. Of a settings file, only the part that concerns tests counts."""
    scripts = {word.removeprefix("./") for word in re.findall(r"[\w./-]+", command or "")}
    seals: dict[str, str] = {}
    for path, entry in checkpoint.files.items():
        if path.startswith(RECORDS) or entry.ignored:
            continue
        if holds_test_settings(path):
            part = _test_settings(path, vault.content(entry))
            seals |= {} if part is None else {path: seal_of(part)}
        elif is_test(path) or _steers(path) or (path in scripts and not path.endswith((".xml", ".json"))):
            seals[path] = digest(vault.content(entry))
    return seals


def broken_seals(locked: Seals, now: Seals) -> list[str]:
    """A new test file breaks none. A new conftest.py does, as it can decide the fate of the others."""
    differing = (path for path in {*locked, *now} if locked.get(path) != now.get(path))
    return sorted(path for path in differing if path in locked or _steers(path) or holds_test_settings(path))


def new_tests(paths: Iterable[str]) -> list[str]:
    return [path for path in paths if is_test(path) and not _steers(path)]


def _steers(path: str) -> bool:
    """Set-up files, and top-level modules that would be imported in place of the test framework's."""
    top = PurePosixPath(path).parts[0].removesuffix(".py")
    is_shadow = path.endswith(".py") and top in ("pytest", "_pytest", "pluggy", "unittest")
    return is_test_setup(path) or is_shadow


def _test_settings(path: str, data: bytes) -> object:
    if not path.endswith("package.json"):
        return settings_in(path, data)
    try:
        package = json.loads(data)
        scripts = {name: text for name, text in package.get("scripts", {}).items() if "test" in name}
        return scripts | {key: package[key] for key in _PACKAGE_KEYS if key in package} or None
    except (ValueError, AttributeError, RecursionError):
        return digest(data)
