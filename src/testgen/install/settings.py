"""Add TestGen's hooks to an agent's settings file and take them out, leaving the rest as it is."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any

from testgen.install.bundle import Hooks
from testgen.support.config import home
from testgen.support.errors import InputError
from testgen.support.files import decode, read_bytes, read_json, read_text, write_atomic

Settings = dict[str, Any]
_OURS = re.compile(r'" testgen hook \|\| ')


def read_settings(path: Path) -> Settings:
    """A missing or blank file has no settings. One that cannot be merged with is refused."""
    if not path.exists() or not read_text(path).strip():
        return {}
    settings = read_json(path)
    if not isinstance(settings, dict):
        raise InputError(f"{path}: the settings are not a JSON object. Put them in braces.")
    if not isinstance(settings.get("hooks") or {}, dict):
        raise InputError(f'{path}: "hooks" is not an object of events. Correct or remove it.')
    return settings


def our_hooks(settings: Settings) -> Hooks:
    """The groups that hold a handler of TestGen's, with those handlers only."""
    found = {event: _filtered(groups, ours=True) for event, groups in _events(settings).items()}
    return {event: groups for event, groups in found.items() if groups}


def with_hooks(settings: Settings, hooks: Hooks, path: Path) -> Settings:
    if our_hooks(settings) == hooks:
        return settings
    events = dict(without_hooks(settings).get("hooks") or {})
    for event, groups in hooks.items():
        if not isinstance(events.get(event) or [], list):
            raise InputError(f'{path}: "hooks.{event}" is not a list. Put it in square brackets.')
        events[event] = [*(events.get(event) or []), *groups]
    return settings | {"hooks": events}


def without_hooks(settings: Settings) -> Settings:
    """An event or a `hooks` object that held only TestGen's goes too."""
    if not (ours := our_hooks(settings)):
        return settings
    rest = settings["hooks"] | {event: _filtered(settings["hooks"][event], ours=False) for event in ours}
    events = {event: groups for event, groups in rest.items() if groups or event not in ours}
    return {key: value for key, value in (settings | {"hooks": events}).items() if key != "hooks" or events}


def rendered(settings: Settings, path: Path) -> bytes:
    """In the file's own indentation and line ends, but always as UTF-8, which is what agents read."""
    old = read_bytes(path) if path.exists() else b""
    indent = re.search(r'^([ \t]{1,8})"', decode(old, str(path)), re.MULTILINE)
    text = json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
    return (text.replace("\n", "\r\n") if b"\r" in old else text).encode(errors="backslashreplace")


def keep_original(path: Path) -> None:
    """Copy the file as it is before the hooks go in. It may hold keys, so the copy stays out of the project."""
    copy = _original(path)
    copy.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    write_atomic(copy, read_bytes(path))


def original_of(settings: Settings, path: Path) -> bytes | None:
    """The file's bytes before the install, if nothing but the hooks has changed since."""
    copy = _original(path)
    if not copy.exists():
        return None
    return read_bytes(copy) if _meaning(read_settings(copy)) == _meaning(settings) else None


def drop_original(path: Path) -> None:
    _original(path).unlink(missing_ok=True)


def _original(path: Path) -> Path:
    return home() / "settings-before-install" / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:24]


def _meaning(settings: Settings) -> Settings:
    return settings | {
        "hooks": {name: value for name, value in (settings.get("hooks") or {}).items() if value}
    }


def _events(settings: Settings) -> Hooks:
    return {name: value for name, value in (settings.get("hooks") or {}).items() if isinstance(value, list)}


def _filtered(groups: list[Any], *, ours: bool) -> list[Any]:
    kept = []
    for group in groups:
        handlers = group.get("hooks") if isinstance(group, dict) else None
        if not isinstance(handlers, list) or not any(map(_is_ours, handlers)):
            kept += [] if ours else [group]
        elif wanted := [handler for handler in handlers if _is_ours(handler) == ours]:
            kept.append(group | {"hooks": wanted})
    return kept


def _is_ours(handler: object) -> bool:
    return isinstance(handler, dict) and bool(_OURS.search(str(handler.get("command"))))
