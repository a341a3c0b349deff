"""The lock: what the suite, its pytest configuration and its list of tests were when work began."""

from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Literal, get_origin

from testgen.guard.seals import content, digest, read_sealed, seal_of, write_sealed
from testgen.support.errors import InputError
from testgen.tasks.state import TaskState
from testgen.tasks.stored import damaged

DESCRIPTION, ANSWERS = "task.md", "answers.json"
Role = Literal["blocking", "unconfirmed", "conditional"]
"""A conditional test was under a `skipif` at the lock. It blocks wherever it runs."""


@dataclass(frozen=True)
class Relock:
    """A lock that was replaced."""

    seal: str
    after_code: bool
    changes: list[str]


@dataclass(frozen=True)
class Lock:
    """Paths are relative to the workspace."""

    suite: str
    solution: str
    key: str
    files: dict[str, str]
    """The digest of each file that may not change."""
    settings: dict[str, dict[str, str]]
    """pytest's settings, by the file that holds them."""
    tests: dict[str, Role]
    """By node id. One whose parameters could not be listed yet stands for all of its cases."""
    failed_before: int
    """How many blocking tests failed at the lock."""
    import_error: str
    """Why the suite could not be imported at the lock, if it could not."""
    solution_digest: str
    solution_came_first: bool
    project_tests: list[str]
    """The project's own tests that passed."""
    project_files: dict[str, str]
    superseded: list[str]
    """Project tests that every witness breaks."""
    plugins: list[str]
    modules: list[str]
    """The files that could be imported by a top-level name."""
    held_back: int
    grounds: dict[str, str]
    """Digests of the description and the answers."""
    earlier: list[Relock]

    @property
    def seal(self) -> str:
        return seal_of(asdict(self))

    @property
    def blocking(self) -> list[str]:
        return [test for test, role in self.tests.items() if role == "blocking"]

    def follows(self, other: "Lock | None") -> bool:
        """Whether this is that lock or one made after it, as by a colleague."""
        return other is None or other.seal in (self.seal, *(relock.seal for relock in self.earlier))


def digest_grounds(state: TaskState) -> dict[str, str]:
    return {name: digest(content(state.folder, name)) for name in (DESCRIPTION, ANSWERS)}


def save_lock(state: TaskState, lock: Lock, path: Path | None = None) -> None:
    write_sealed(path or state.lock_file, asdict(lock))


def load_lock(state: TaskState, path: Path | None = None) -> tuple[Lock, bool]:
    """The lock, and whether it is as TestGen wrote it."""
    path = path or state.lock_file
    if not path.exists():
        raise InputError(f"The task {state.task.name} is not locked. Run `testgen lock` first.")
    record, intact = read_sealed(path)
    try:
        record["earlier"] = [Relock(**relock) for relock in record["earlier"]]
        lock = Lock(**record)
    except (KeyError, TypeError):
        raise damaged(path) from None
    if not _is_well_formed(lock):
        raise damaged(path)
    return lock, intact


def _is_well_formed(lock: Lock) -> bool:
    """The file may come from a cloned repository, so nothing in it may point outside the workspace."""
    kinds: dict[str, Any] = {field.name: get_origin(field.type) or field.type for field in fields(Lock)}
    if not all(isinstance(getattr(lock, name), kind) for name, kind in kinds.items()):
        return False
    paths = [lock.suite, lock.solution, *lock.files, *lock.settings, *lock.project_files, *lock.modules]
    texts = [*paths, *lock.project_tests, *lock.superseded, *lock.plugins, *lock.tests.values()]
    return (
        lock.suite in lock.files
        and all(isinstance(text, str) for text in texts)
        and all(isinstance(section, dict) for section in lock.settings.values())
        and not any(path.startswith("/") or ".." in path.split("/") or "\0" in path for path in paths)
    )
