"""Flags that are given once hold for the task.

Those that a project file could set too are kept in `task.json`, which is committed. Grants are the user's alone, so
they are kept outside the project, for one task in one folder on one line of work. A task's key is no secret: a clone
or somebody else's branch can carry it, and gets nothing by that.

Inside an agent's sandbox they can only be kept in the project, where the agent could rewrite them. So a grant from
there never opens anything to a command outside that sandbox, such as the one that a hook runs.
"""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from testgen.support.config import Settings, load_settings
from testgen.support.config.data_folder import is_closed, user_home
from testgen.support.config.settings import GRANTS, LISTS, PROJECT_FILE, flag_value, settings_from
from testgen.support.errors import InputError
from testgen.tasks.state import TaskState
from testgen.tasks.stored import damaged, read_record, write_record
from testgen.workspace.base import Base
from testgen.workspace.environment import find_project
from testgen.workspace.git import Git

_COMMITTED = ("framework", "test_command", "exclude")
_PRIVATE = ("python", *GRANTS)


def settings_for(
    workspace: Path, state: TaskState | None, *, base: Base | None = None, **flags: object
) -> Settings:
    """The settings in force for a task: these flags, then those that it was given before.

    With a `base`, the project file is read as it was there, so that a change cannot choose how it is judged.
    """
    if state:
        flags |= _joined(state.settings, flags, _COMMITTED) | _joined(_grants(state, flags), flags, _PRIVATE)
    if base:
        return settings_from(base.read(PROJECT_FILE), flags)
    return load_settings(workspace, **flags)


def remember(state: TaskState, **flags: object) -> TaskState:
    """Keep the flags for a task that is on disk. Those that are None were not given."""
    if any(flags.get(name) is not None for name in _PRIVATE):
        in_sandbox, agents_file = is_closed(user_home()), _grants_file(state, in_sandbox=True)
        earlier = _read_grants(state, agents_file) if in_sandbox else _grants(state, flags)
        workspace, grants = state.task.workspace, _kept(earlier, flags, _PRIVATE)
        find_project(
            workspace, settings_from(None, grants)
        )  # A mistyped grant would fail every later command.
        path = _grants_file(state, in_sandbox=in_sandbox)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.parent.chmod(0o700)
        write_record(path, grants=grants, checkout=asdict(_Checkout.of(Git(workspace))))
        path.chmod(0o600)
        if not in_sandbox:  # The user's now say all that these did.
            agents_file.unlink(missing_ok=True)
    settings = _kept(state.settings, flags, _COMMITTED)
    if settings != state.settings:
        state = replace(state, settings=settings)
        state.save()
    return state


def _joined(
    earlier: Mapping[str, Any], flags: Mapping[str, object], names: tuple[str, ...]
) -> dict[str, Any]:
    """A flag that may be repeated adds to what was given before, and an empty one takes that back."""
    joined = {}
    for name in names:
        old, new = (flag_value(name, given.get(name)) for given in (earlier, flags))
        if name in LISTS and new:
            words = [*(() if "" in new else old or ()), *new]
            new = list(dict.fromkeys(filter(None, reversed(words))))[::-1]
        joined[name] = old if new is None else new
    return joined


def _kept(earlier: Mapping[str, Any], flags: Mapping[str, object], names: tuple[str, ...]) -> dict[str, Any]:
    given = {name: value for name, value in _joined(earlier, flags, names).items() if value}
    return {name: list(value) if name in LISTS else value for name, value in given.items()}


def _grants_file(state: TaskState, *, in_sandbox: bool) -> Path:
    folder = os.fsencode(state.task.workspace.resolve())
    name = f"{state.key}-{hashlib.sha256(folder).hexdigest()[:24]}.json"
    return (state.private if in_sandbox else user_home()) / "grants" / name


def _grants(state: TaskState, flags: Mapping[str, object]) -> dict[str, Any]:
    """Those that hold for this command, which was given `flags` besides."""
    users, agents = (_read_grants(state, _grants_file(state, in_sandbox=where)) for where in (False, True))
    if is_closed(user_home()):
        return _kept(users, agents, _PRIVATE)
    # The agent may choose these for any command, and they open nothing.
    values = [entry for entry in flag_value("env", agents.get("env")) or () if "=" in entry]
    held = _kept({"python": agents.get("python"), "env": values}, users, _PRIVATE)
    given = _kept(held, flags, _PRIVATE)
    if lacking := _as_flags(_kept(agents, flags, GRANTS)) - _as_flags(_kept({}, given, GRANTS)):
        raise InputError(
            f"This task was given {', '.join(sorted(lacking))} inside an agent's sandbox, and that holds only there. "
            "Let the agent run the command, or give the same here."
        )
    return held


def _as_flags(grants: Mapping[str, Any]) -> set[str]:
    return {
        f"--{name.replace('_', '-')} {entry}".strip()
        for name, value in grants.items()
        for entry in (value if name in LISTS else [""])
    }


def _read_grants(state: TaskState, path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    record = read_record(path)
    try:
        grants, checkout = dict(record["grants"]), _Checkout(**record["checkout"])
    except (KeyError, TypeError, ValueError):
        raise damaged(path) from None
    return grants if checkout.is_continued_in(Git(state.task.workspace)) else {}


@dataclass(frozen=True)
class _Checkout:
    """What was checked out when the user made a grant."""

    commit: str
    branch: str
    """Empty for a detached head."""
    arrival: str
    """The commit at which that branch, or that detached head, first appeared in this repository."""

    @classmethod
    def of(cls, git: Git) -> "_Checkout":
        branch = git.ask("symbolic-ref", "--quiet", "HEAD")
        return cls(git.head or "", branch, _arrival(git, branch))

    def is_continued_in(self, git: Git) -> bool:
        """Whether the branch now is the same one, or was made here from it. A fetched one arrives with new commits."""
        now = _Checkout.of(git)
        if not self.commit:  # There was no history then, so the user's own begins with a first commit.
            return not now.commit or git.ask("rev-list", "--count", now.arrival or now.commit, "--") == "1"
        if now.commit and (now.branch, now.arrival) == (self.branch, self.arrival):
            return True
        tip = git.commit(self.branch) if self.branch and _arrival(git, self.branch) == self.arrival else None
        own = (self.commit, tip or self.commit)
        return git.ask("rev-list", "--count", now.arrival or now.commit, "--not", *own, "--") == "0"


def _arrival(git: Git, branch: str) -> str:
    which = [branch] if branch else ["-1", "--grep-reflog=^checkout:", "HEAD"]
    return git.ask("log", "--walk-reflogs", "--format=%H", *which, "--").rpartition("\n")[2]
