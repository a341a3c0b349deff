"""The user's tasks and checks: found through the history, and read from their projects as those are now."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

from testgen import history
from testgen.guard.reports.junit_ctrf import last_verdict
from testgen.guard.tasks.status import Status, task_status
from testgen.history import Entry
from testgen.support.errors import InputError
from testgen.support.text import count, one_line, timestamp
from testgen.tasks.records import Task
from testgen.tasks.state import FOLDER, TaskState, active_task, all_tasks
from testgen.vetting.saved import load_report

UNREADABLE = (InputError, OSError)
_WATCHED = 20
_CLOCKS_DIFFER_NS = 2_000_000_000
"""Some file systems round a file's time up to the next second or two."""


class Project:
    """Read once for each request, however many of its tasks the page shows."""

    def __init__(self, workspace: str) -> None:
        self.root = Path(workspace)
        self.problem = ""
        self.active: TaskState | None = None
        try:
            self.active = active_task(self.root)
        except UNREADABLE as error:
            self.problem = str(error)

    @cached_property
    def tasks(self) -> list[TaskState]:
        try:
            return all_tasks(self.root)
        except UNREADABLE as error:
            self.problem = str(error)
            return []


@dataclass(frozen=True)
class Work:
    """A task in one folder, or the checks of one branch."""

    entry: Entry
    project: Project

    @property
    def is_check(self) -> bool:
        return not self.entry.key

    @property
    def is_active(self) -> bool:
        return self.project.active is not None and self.project.active.key == self.entry.key

    @cached_property
    def found(self) -> TaskState | None:
        """None when its folder has gone, or has another branch checked out."""
        if self.is_active or self.is_check:
            return self.project.active if self.is_active else None
        return next((state for state in self.project.tasks if state.key == self.entry.key), None)

    @cached_property
    def state(self) -> TaskState:
        """Without the project, enough of it to reach what is kept privately."""
        entry, root = self.entry, self.project.root
        task = Task(entry.name, entry.description, root)
        return self.found or TaskState(task, root / FOLDER / entry.id, "", entry.key, False, entry.status)

    @property
    def gist(self) -> str:
        """The description without its headings, since the task is named after the first."""
        lines = self.entry.description.splitlines()
        return one_line(" ".join(line for line in lines if not line.startswith("#")))

    @property
    def is_locked(self) -> bool:
        return self.found.lock_file.exists() if self.found else self.entry.locked

    @cached_property
    def report(self) -> dict[str, Any]:
        with suppress(*UNREADABLE):
            return {} if self.is_check else load_report(self.state) or {}
        return {}

    def verdicts(self) -> Iterator[dict[str, Any]]:
        """Newest first. The task's folder has its last, which the history may have missed."""
        recorded = history.verdicts_of(self.entry)
        latest, kept = next(recorded, None), None
        with suppress(*UNREADABLE):
            kept = last_verdict(self.found) if self.found else None
        if kept and (latest is None or kept[1] > int(latest["id"]) + _CLOCKS_DIFFER_NS):
            yield _as_recorded(*kept)
        if latest:
            yield from chain([latest], recorded)

    @cached_property
    def verdict(self) -> dict[str, Any] | None:
        return next(self.verdicts(), None)

    @cached_property
    def status(self) -> Status:
        """For the task in progress, what `testgen status` says."""
        name, verdict = self.entry.name, self.verdict
        if self.is_check:
            return Status(name, "passed" if verdict and verdict["passed"] else "failed", "", "")
        if self.state.status != "open":
            return Status(name, self.state.status, "", "")
        problem = ""
        if self.is_active:
            try:
                return task_status(self.project.root)
            except UNREADABLE as error:
                problem = str(error)
        stage = "locked" if self.is_locked else "vetted" if self.report else "started"
        judged = verdict and ("passed" if verdict["passed"] else "failing")
        return Status(name, judged or stage, problem or self._why_not_active(), "")

    @property
    def why_unanswerable(self) -> str | None:
        if self.state.status != "open":
            return f"The task is no longer in progress: it was {self.state.status}."
        if self.is_locked:
            return "The suite is locked. Contest a test with `testgen appeal`."
        return None if self.is_active else self._why_not_active()

    @property
    def questions(self) -> int:
        """How many the user can answer now."""
        return 0 if self.is_check or self.why_unanswerable else len(self.report.get("questions", ()))

    def _why_not_active(self) -> str:
        if not self.project.root.is_dir():
            return "Its folder is gone. If that was moved, run `testgen answer` or `verify` in the new place."
        if self.found:
            return "It is not the task in progress in its folder. `testgen start` takes it up again."
        return self.project.problem or "It is not in its folder now. Check out its branch there."


def _as_recorded(printed: dict[str, Any], nanoseconds: int) -> dict[str, Any]:
    passed = printed.get("passed") is True
    counts = [count(len(printed.get(f"{noun}s", ())), noun) for noun in ("finding", "warning")]
    headline = f"{'PASSED' if passed else 'FAILED'}: {', '.join(counts)}."
    return printed | {
        "id": nanoseconds,
        "created_at": _spelled(nanoseconds),
        "passed": passed,
        "headline": headline,
    }


def _spelled(nanoseconds: int) -> str:
    return timestamp(datetime.fromtimestamp(nanoseconds / 1e9, UTC))


def all_work() -> list[Work]:
    """Newest first."""
    entries = history.entries()
    projects = {workspace: Project(workspace) for workspace in {entry.workspace for entry in entries}}
    found = [Work(entry, projects[entry.workspace]) for entry in entries]
    with suppress(*UNREADABLE):
        here = str(Path.cwd())
        known = {entry.key for entry in entries if entry.workspace == here}
        found += list(_unrecorded(projects.get(here) or Project(here), known))
    return sorted(found, key=lambda work: work.entry.updated_at, reverse=True)


def _unrecorded(project: Project, known: set[str]) -> Iterator[Work]:
    """The tasks that were worked on in this checkout, by an earlier release or with no history to write to."""
    for state in project.tasks:
        is_active = project.active and project.active.key == state.key
        if state.key not in known and (is_active or last_verdict(state)):
            changed = _spelled(state.folder.stat().st_mtime_ns)
            yield Work(
                replace(history.entry_of(state, with_branch=bool(is_active)), updated_at=changed), project
            )


def find_work(name: str | None) -> Work | None:
    """By its id or, failing that, the latest with this name."""
    everything = all_work()
    by_id = (work for work in everything if work.entry.id == name)
    return next(by_id, None) or next((work for work in everything if work.entry.name == name), None)


def is_finished(key: str) -> bool:
    """Until then the pages keep the task's secrets. One that was abandoned can be begun again, so it keeps them too."""
    places = [work for work in all_work() if work.entry.key == key]
    return bool(places) and all(work.entry.status == work.state.status == "finished" for work in places)


class Watch:
    """Notices what any command or agent does to a task, by the times of the folders that they write to."""

    def __init__(self) -> None:
        self._look()

    def has_changed(self) -> bool:
        if changed := any(_time(folder) != time for folder, time in self._times.items()):
            self._look()
        return changed

    def _look(self) -> None:
        folders = [history.history_folder(), *history.spare_folders(), Path(FOLDER)]
        self._times = {folder: _time(folder) for folder in folders}
        for work in islice((work for work in all_work() if work.is_active), _WATCHED):
            folders = [work.project.root / FOLDER, work.state.folder]
            with suppress(*UNREADABLE):
                folders.append(work.state.private)
            self._times |= {folder: _time(folder) for folder in folders}


def _time(folder: Path) -> int | None:
    try:
        return folder.stat().st_mtime_ns
    except OSError:
        return None
