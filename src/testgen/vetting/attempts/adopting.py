"""Make one attempt the work in the workspace, beside the suite that vetting has written."""

from collections.abc import Callable
from dataclasses import dataclass

from testgen.frameworks.languages import language_of
from testgen.support.errors import InputError
from testgen.tasks.state import TaskState
from testgen.vetting.saved import load_inputs, load_report
from testgen.vetting.suite.files import keeping_tests, write_solution
from testgen.workspace.base import content


@dataclass(frozen=True)
class Adoption:
    witness: str
    files: list[str]
    """Written or deleted."""
    suite_files: list[str]
    locked: bool
    passed: bool
    why: str


def adopt(state: TaskState, name: str, lock: Callable[[], object], *, force: bool) -> Adoption:
    """`lock` is called while the suite still fails. Adopting another attempt later undoes this one."""
    report, root = load_report(state) or {}, state.task.workspace
    ranking = {attempt["witness"]: attempt for attempt in report.get("ranking", ())}
    if not ranking:
        raise InputError(
            f"The task {state.task.name} has no ranking. Run `testgen compare` on its attempts first."
        )
    name = name if name in ranking else name.rstrip("/").rpartition("/")[2]
    attempts = {witness.name: witness.files for witness in load_inputs(state).witnesses}
    if name not in ranking or not attempts[name]:
        usable = ", ".join(other for other in ranking if attempts[other])
        raise InputError(
            f"--adopt {name}: no attempt of that name changes the source. Choose one of {usable}."
        )
    now = {path: content(root, path) for files in attempts.values() for path in files}
    earlier = [
        p
        for files in attempts.values()
        if all(now[p] == keeping_tests(state, p, files[p]) for p in files)
        for p in files
    ]
    for path, data in attempts[name].items():
        expected = [keeping_tests(state, path, code) for code in (data, state.base.read(path))]
        if (
            not force
            and path not in earlier
            and now[path] not in expected
            and not _is_only_tests(path, now[path], state)
        ):
            raise InputError(
                f"{path}: it was edited since the task began, and {name} would replace that. "
                "Stash the edit, or discard it with --force."
            )
    if report["reproduces"] and not state.lock_file.exists():
        lock()
    write_solution(state, attempts[name], earlier)
    suite, standing = report["suite_files"], ranking[name]
    return Adoption(
        name, sorted(attempts[name]), suite, state.lock_file.exists(), standing["passed"], standing["why"]
    )


def _is_only_tests(path: str, now: bytes | None, state: TaskState) -> bool:
    """The suite may lie in a file of source that is not written yet."""
    return (
        bool(now) and state.base.read(path) is None and not language_of(path).code_alone(now or b"").strip()
    )
