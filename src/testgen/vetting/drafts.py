"""Read the drafts that `vet` is given, and find the test files in each."""

import posixpath
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from testgen import roles
from testgen.frameworks.protocol import Framework
from testgen.frameworks.python.drafts.draft import Draft
from testgen.support.errors import InputError
from testgen.support.files import STDIN, decode, read_bytes
from testgen.tasks.layout import inside
from testgen.tasks.records import Task
from testgen.workspace import Change
from testgen.workspace.base import Base
from testgen.workspace.diffs import DoesNotApplyError, from_diff, is_diff

LOOSE = ""
"""The path of a draft that is a file with no place in the project yet. It goes in, or beside, the task's suite."""
UNNAMED = "draft.py"
"""What one from standard input is called, in any language."""


def read_drafts(sources: Sequence[str | Path], base: Base) -> tuple[list[Change], list[str]]:
    """The files and diffs as changes to the base, and why any diff is left out."""
    drafts: dict[str, Change] = {}
    problems = []
    for source in sources:
        name = (
            UNNAMED
            if str(source) == STDIN
            else inside(base.root, Path(source).absolute()) or Path(source).name
        )
        name = str(source) if any(draft.name == name for draft in drafts.values()) else name
        data = read_bytes(source)
        try:
            if is_diff(source) or data.startswith(b"diff --git "):
                draft = from_diff(name, data, base)
            else:
                draft = Change(
                    name, {LOOSE: decode(data, name if str(source) == STDIN else str(source)).encode()}
                )
        except DoesNotApplyError as error:
            problems.append(f"{error} Its tests are left out.")
        else:
            drafts.setdefault(draft.digest, draft)
    return list(drafts.values()), problems


def find_drafts(
    changes: Sequence[Change], own: Draft, task: Task, suite: str, framework: Framework, base: Change
) -> tuple[list[Draft], list[str]]:
    """One draft for each file that a change adds tests to, and a warning for whatever else it does."""
    drafts: list[Draft] = []
    warnings: list[str] = []
    for change in changes:
        try:
            found = list(_drafts(change, [own, *drafts], task, suite, framework, base))
        except InputError as error:
            warnings.append(f"{error} Its tests are left out.")
            continue
        drafts += found
        used = {path for draft in found for path in draft.support}
        ignored = [
            p
            for p in change.files
            if p not in used and p != LOOSE and not roles.is_test_side(task.workspace, p)
        ]
        if not found:
            warnings.append(f"{change.name}: it adds or changes no test.")
        elif ignored:
            warnings.append(
                f"{change.name}: a draft cannot change source, so its edit of {ignored[0]} is ignored."
            )
    return drafts, warnings


def _drafts(
    change: Change, earlier: Sequence[Draft], task: Task, suite: str, framework: Framework, base: Change
) -> Iterator[Draft]:
    root, taken = task.workspace, {suite, *(draft.path for draft in earlier)}
    ids = {f"{draft.name}::{name}" for draft in earlier for name in draft.functions}

    def free(path: str) -> str:
        stem, suffix = posixpath.splitext(path)
        names = (path if number == 1 else f"{stem}_{number}{suffix}" for number in count(1))
        return next(name for name in names if name not in taken and framework.read(base, name) is None)

    if LOOSE in change.files:
        yield Draft(
            decode(change.files[LOOSE] or b"", change.name), change.name, task.description, path=free(suite)
        )
        return
    files = {path: data for path, data in change.files.items() if data is not None}
    tests = [path for path, data in files.items() if _holds_tests(path, data, framework)]
    support = {
        path: data
        for path, data in files.items()
        if path not in tests
        if roles.is_test_side(root, path) or _is_new_data(path, framework.read(base, path))
    }
    for path in tests:
        before = framework.read(base, path)
        original, place = (
            (decode(before, path), path) if before else (None, path if before == b"" else free(path))
        )
        for name in (path, f"{change.name}:{path}"):  # the longer name only where ids would be alike
            draft = Draft(
                decode(files[path], path),
                name,
                task.description,
                path=place,
                original=original,
                support=support,
            )
            if ids.isdisjoint(f"{name}::{test}" for test in draft.functions):
                break
        if draft.functions:
            yield draft


def _holds_tests(path: str, data: bytes, framework: Framework) -> bool:
    role = roles.role(framework.project.root, path)
    return path.endswith(".py") and (
        role == roles.TESTS or (role == roles.SUPPORT and bool(framework.list_tests(path, data)))
    )


def _is_new_data(path: str, before: bytes | None) -> bool:
    """A fixture may lie among the source, as those of a Django application do."""
    return before is None and not roles.is_code(path)
