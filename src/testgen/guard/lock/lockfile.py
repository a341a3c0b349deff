"""The lock: the suite and the base, as they were when work began."""

from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, get_origin

from testgen.guard.lock.seals import read_sealed, seal_of, write_sealed
from testgen.support.config import Settings
from testgen.support.errors import InputError
from testgen.tasks.state import TaskState
from testgen.tasks.stored import damaged
from testgen.workspace.base import digest

DESCRIPTION, ANSWERS = "task.md", "answers.json"
Role = Literal["blocking", "unconfirmed", "conditional"]
"""A conditional test skipped itself at the lock. It blocks wherever it runs."""
_DROPPED_IN_2 = ("plugins", "modules")


@dataclass(frozen=True)
class Relock:
    """A lock that was replaced."""

    seal: str
    after_code: bool
    changes: list[str]


@dataclass(frozen=True)
class Lock:
    """Paths are relative to the workspace. A field that is empty is not written."""

    suite: str
    solution: str
    key: str
    files: dict[str, str]
    """The digests of the suite, and of the start-up files, helpers and inputs that it stands on."""
    tests: dict[str, Role]
    """By id. One whose cases could not be listed yet stands for all of them."""
    failed_before: int = 0
    """How many blocking tests failed at the lock."""
    more_suites: list[str] = field(default_factory=list)
    shared: list[str] = field(default_factory=list)
    """The files of the suite that hold the project's tests too."""
    shapes: dict[str, str] = field(default_factory=dict)
    """Digests of `files` and of the tests that formatting does not move."""
    settings: dict[str, dict[str, str]] = field(default_factory=dict)
    """The test runner's settings, by the file that holds them."""
    run_with: dict[str, Any] = field(default_factory=dict)
    """The framework, test command and exclusions that were in force."""
    editable: list[str] = field(default_factory=list)
    """Files that count as source, wherever they lie."""
    commit: str = ""
    uncommitted: dict[str, str] = field(default_factory=dict)
    """With `commit`, the test side for another machine. This one keeps the whole base, under the name `base`."""
    base: str = ""
    import_error: str = ""
    """Why the suite could not be imported at the lock, if it could not."""
    solution_digest: str = ""
    solution_came_first: bool = False
    project_passed: int = 0
    """How many of the project's own tests ran and passed."""
    unguarded: dict[str, str] = field(default_factory=dict)
    """Those that did not, each with the likely cause."""
    superseded: list[str] = field(default_factory=list)
    """Project tests that every witness breaks."""
    held_back: int = 0
    evidence: dict[str, int] = field(default_factory=dict)
    """How many blocking tests had each kind of evidence, if the suite was vetted."""
    grounds: dict[str, str] = field(default_factory=dict)
    """Digests of the description and the answers."""
    is_refactor: bool = False
    """The task was declared to keep behaviour, so the verdict compares the new code with the old."""
    earlier: list[Relock] = field(default_factory=list)
    project_tests: list[str] = field(default_factory=list)
    """Format 1 had no base. It listed the project's tests that passed, and in `project_files` their digests."""
    project_files: dict[str, str] = field(default_factory=dict)
    seal: str = ""
    """As read from the file, or as `sealed` gave it."""

    @property
    def suite_files(self) -> list[str]:
        return [self.suite, *self.more_suites]

    @property
    def blocking(self) -> list[str]:
        return [test for test, role in self.tests.items() if role == "blocking"]

    @property
    def lineage(self) -> list[str]:
        """Its seal, and those of the locks that it replaced."""
        return [self.seal, *(relock.seal for relock in self.earlier)]

    def sealed(self) -> "Lock":
        return replace(self, seal=seal_of(_written(self)))


def digest_appeal_sources(state: TaskState) -> dict[str, str]:
    return {name: digest(state.content_of(name)) for name in (DESCRIPTION, ANSWERS)}


def run_with(settings: Settings) -> dict[str, Any]:
    chosen = {"framework": settings.framework, "test_command": settings.test_command}
    return {name: value for name, value in (chosen | {"exclude": list(settings.exclude)}).items() if value}


def save_lock(state: TaskState, lock: Lock, path: Path | None = None) -> None:
    write_sealed(path or state.lock_file, _written(lock))


def load_lock(state: TaskState, path: Path | None = None) -> tuple[Lock, bool]:
    """The lock, and whether it is as TestGen wrote it."""
    path = path or state.lock_file
    if not path.exists():
        raise InputError(f"The task {state.task.name} is not locked. Run `testgen lock` first.")
    record, intact = read_sealed(path)
    given = {name: value for name, value in record.items() if name not in _DROPPED_IN_2}
    given.setdefault("tests", {})
    try:
        given["earlier"] = [Relock(**relock) for relock in given.get("earlier", [])]
        lock = Lock(**given, seal=seal_of(record))
    except TypeError:
        raise damaged(path) from None
    if not _is_well_formed(lock):
        raise damaged(path)
    return lock, intact


def _written(lock: Lock) -> dict[str, Any]:
    return {name: value for name, value in asdict(lock).items() if value and name != "seal"}


def _is_well_formed(lock: Lock) -> bool:
    """The file may come from a cloned repository, so nothing in it may point outside the workspace."""
    kinds: dict[str, Any] = {each.name: get_origin(each.type) or each.type for each in fields(Lock)}
    if not all(isinstance(getattr(lock, name), kind) for name, kind in kinds.items()):
        return False
    digests = lock.files | lock.uncommitted | lock.project_files
    paths = [lock.solution, *lock.suite_files, *lock.shared, *lock.editable, *lock.settings, *digests]
    texts = [*paths, *digests.values(), *lock.project_tests, *lock.superseded, *lock.tests.values()]
    return (
        all(isinstance(text, str) for text in texts)
        and set(lock.suite_files) <= set(lock.files)
        and all(name.isalnum() for name in (lock.commit, lock.base) if name)
        and all(isinstance(section, dict) for section in lock.settings.values())
        and all(isinstance(number, int) for number in lock.evidence.values())
        and not any(path.startswith("/") or ".." in path.split("/") or "\0" in path for path in paths)
    )
