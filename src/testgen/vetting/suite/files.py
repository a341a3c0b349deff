"""Where the suite goes in the workspace, and writing it there without losing what a person wrote."""

import posixpath
from collections.abc import Collection, Mapping
from pathlib import Path

from testgen import roles
from testgen.frameworks.languages import MIXED, TREE_SUFFIXES, language_of
from testgen.frameworks.new_tests import suite_near, typical_source
from testgen.frameworks.python.suites.assembly import is_unedited_suite
from testgen.support.errors import InputError
from testgen.support.files import text_or_empty, write_atomic
from testgen.tasks.layout import DEFAULT_SOLUTION, DEFAULT_SUITE, default_suite
from testgen.tasks.records import Task
from testgen.tasks.state import TaskState
from testgen.vetting.saved import load_report
from testgen.workspace.base import content, digest
from testgen.workspace.listing import list_files


def first_suite_name(task: Task, framework: str | None = None) -> str:
    """Before any draft or witness has said more."""
    root, is_named = (
        task.workspace,
        task.solution != DEFAULT_SOLUTION or (task.workspace / DEFAULT_SOLUTION).exists(),
    )
    near = task.solution if is_named else typical_source(root, framework) or ""
    return free_suite_name(root, task.name, [near] * near.endswith(TREE_SUFFIXES))


def free_suite_name(root: Path, name: str, near: Collection[str] = ()) -> str:
    """In the project's test folder or, where it has none at the top, in the one nearest to some files."""
    other = suite_near(root, name, [*near]) if all(path.endswith(TREE_SUFFIXES) for path in near) else None
    suite = other or default_suite(root, name)
    if (
        near
        and not other
        and (suite == DEFAULT_SUITE or any(roles.role(root, path) == roles.TESTS for path in near))
    ):
        homes = {
            posixpath.dirname(path) for path in list_files(root) if roles.role(root, path) == roles.TESTS
        }
        folders = sorted(folder for folder in homes if roles.is_test_side(root, f"{folder}/data"))

        def closeness(folder: str) -> tuple[int, int]:
            return sum(len(Path(posixpath.commonpath([folder, path])).parts) for path in near), -folder.count(
                "/"
            )

        suite = f"{max(folders, key=closeness)}/test_{name}.py" if folders else suite
    # A project's own test_<task>.py is no reason to fail: the suite goes beside it.
    taken = (
        ("/" in suite or other)
        and (root / suite).exists()
        and not is_unedited_suite(text_or_empty(root / suite, limit=50_000_000))
    )
    if taken and other:
        return suite_near(root, f"{name}_testgen", [*near]) or suite
    return f"{suite.removesuffix('.py')}_testgen.py" if taken else suite


def last_written(state: TaskState) -> dict[str, str]:
    """The digest of each file that the last vetting wrote for a draft that had a place of its own."""
    return dict((load_report(state) or {}).get("written", {}))


def own_suite(state: TaskState) -> str:
    """The file for examples, answers and a plain draft. `state.suite` may be one that a diff added tests to."""
    report = load_report(state) or {}
    return str(report["own_suite"]) if state.suite in report.get("written", {}) else state.suite


def check_writable(state: TaskState, out: str | None, *, force: bool) -> None:
    """Refuse, before any work is done, to replace a suite that is locked or that a person wrote."""
    name = out or own_suite(state)
    path = state.task.workspace / name
    if path.is_dir():
        raise InputError(f"{name}: this is a folder. Name a file for the suite with --out.")
    if not force and state.lock_file.exists() and not out and (state.task.workspace / state.suite).exists():
        raise InputError(
            f"{state.suite}: it is locked. Contest a test with `testgen appeal`, or use --force."
        )
    if not force and path.exists() and not is_unedited_suite(text_or_empty(path, limit=50_000_000)):
        raise InputError(
            f"{name}: TestGen did not write it, or it was edited since. "
            "Choose another file with --out, or replace it with --force."
        )


def check_unedited(state: TaskState, paths: Collection[str]) -> None:
    """The files that drafts add tests to must be as the task found them, or as the last vetting left them."""
    written = last_written(state)
    for path in paths:
        now = digest(content(state.task.workspace, path))
        if now not in ("", written.get(path), digest(state.base.read(path))):
            raise InputError(
                f"{path}: it was edited since the task began, and the suite would replace that. "
                "Move the edit into a draft, or discard it with --force."
            )


def write_solution(
    state: TaskState, files: Mapping[str, bytes | None], earlier: Collection[str] = ()
) -> None:
    """Write a witness's source, in place of an `earlier` one's. Tests that lie within those files stay."""
    wanted = {path: state.base.read(path) for path in earlier} | dict(files)
    write_files(state, {path: keeping_tests(state, path, data) for path, data in wanted.items()}, ())


def keeping_tests(state: TaskState, path: str, code: bytes | None) -> bytes | None:
    now = content(state.task.workspace, path)
    return language_of(path).with_tests_of(code, now) if code and now and path.endswith(MIXED) else code


def write_files(state: TaskState, files: Mapping[str, bytes | None], earlier: Collection[str]) -> None:
    """Write the suite. The files of an `earlier` one that it no longer needs become what they were."""
    root = state.task.workspace
    for path, data in ({path: state.base.read(path) for path in earlier} | dict(files)).items():
        now = content(root, path) or b""
        if data is None:
            (root / path).unlink(missing_ok=True)
        else:  # git keeps with LF a file that it checks out with CRLF
            is_converted = b"\r" not in data and 0 < now.count(b"\r\n") == now.count(b"\n")
            write_atomic(root / path, data.replace(b"\n", b"\r\n") if is_converted else data)
