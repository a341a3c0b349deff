"""The user's tasks and checks: found through the history, and read from their projects as those are now."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from testgen import history
from testgen.guard.tasks.status import Status, task_status
from testgen.history import Entry
from testgen.support.errors import InputError
from testgen.support.text import one_line, timestamp
from testgen.tasks.records import Task
from testgen.tasks.state import FOLDER, TaskState, active_task, all_tasks
from testgen.vetting.saved import load_report

UNREADABLE = (InputError, OSError)
_WATCHED = 20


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
        return self.found or TaskState(task, root / FOLDER / entry.name, "", entry.key, False, entry.status)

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

    @cached_property
    def verdict(self) -> dict[str, Any] | None:
        return next(history.verdicts_of(self.entry), None)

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


def all_work() -> list[Work]:
    """Newest first."""
    entries = history.entries()
    with suppress(*UNREADABLE):
        # An earlier release recorded nothing, and neither does a command that cannot write to the history.
        here = active_task(Path.cwd())
        if here and (here.key, str(Path.cwd())) not in {(entry.key, entry.workspace) for entry in entries}:
            changed = datetime.fromtimestamp(here.folder.stat().st_mtime, UTC)
            entries.insert(0, replace(history.entry_of(here), updated_at=timestamp(changed)))
    projects = {workspace: Project(workspace) for workspace in {entry.workspace for entry in entries}}
    return [Work(entry, projects[entry.workspace]) for entry in entries]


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
        self._times = {folder: _time(folder) for folder in (history.history_folder(), Path(FOLDER))}
        for work in islice((work for work in all_work() if work.is_active), _WATCHED):
            folders = (work.project.root / FOLDER, work.state.folder, work.state.private)
            self._times |= {folder: _time(folder) for folder in folders}


def _time(folder: Path) -> int | None:
    try:
        return folder.stat().st_mtime_ns
    except OSError:
        return None
