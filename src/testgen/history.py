"""Where the user's tasks and checks are, and the verdicts that they have had. The dashboard reads this.

    TESTGEN_HOME/history/ID.json      a task in one folder, or the checks of one branch there
    TESTGEN_HOME/history/ID/N.json    one of its verdicts

These are small files and not rows of the database, so that a command never waits for another's lock, and never
migrates or checks a large file. No verdict depends on them, and a command that cannot write them goes on in silence.
"""

import hashlib
import os
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from testgen.support.config import home
from testgen.support.errors import InputError
from testgen.support.text import clipped, timestamp
from testgen.tasks.state import TaskState, active_task, all_tasks
from testgen.tasks.stored import read_record, write_record
from testgen.workspace.branches import current_branch
from testgen.workspace.git import Git

if TYPE_CHECKING:
    from testgen.guard.records import Verdict

SWITCH = "TESTGEN_HISTORY"
ACTIVATING = ("VIRTUAL_ENV", "CONDA_PREFIX")
"""The variables by which a shell chooses the environment that tests run in."""
KEPT_ENTRIES, KEPT_VERDICTS = 500, 30
_MAX_RESULTS, _MAX_DESCRIPTION_CHARS = 300, 20_000


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A task as the last command left it, which is all that remains once its folder has gone. Or a branch's checks."""

    name: str
    workspace: str
    branch: str
    key: str = ""
    """The task's. Checks have none."""
    description: str = ""
    status: str = "open"
    locked: bool = False
    activated: Mapping[str, str] = field(default_factory=dict)
    updated_at: str = ""

    @property
    def id(self) -> str:
        """Clones and worktrees share a task's key, and each has verdicts of its own."""
        named = f"{self.workspace}\0{self.key or self.branch}".encode(errors="backslashreplace")
        return hashlib.sha256(named).hexdigest()[:12]


def history_folder() -> Path:
    return home() / "history"


def entry_of(state: TaskState) -> Entry:
    return Entry(
        name=state.folder.name,
        workspace=str(state.task.workspace),
        branch=_branch(state.task.workspace),
        key=state.key,
        description=clipped(state.task.description, _MAX_DESCRIPTION_CHARS),
        status=state.status,
        locked=state.lock_file.exists(),
        activated={name: os.environ[name] for name in ACTIVATING if name in os.environ},
    )


def record_task(workspace: Path) -> None:
    """Note the task in progress or, if there is none, the end of any that was."""
    with suppress(Exception):
        if not _is_on():
            return
        if active := active_task(workspace):
            _save(entry_of(active))
            return
        for state in all_tasks(workspace):
            known = _read(Entry(name="", workspace=str(workspace), branch="", key=state.key).id)
            if known and known.status != state.status:
                _save(replace(known, status=state.status))


def record_verdict(workspace: Path, verdict: "Verdict") -> None:
    with suppress(Exception):
        for state in all_tasks(workspace) if _is_on() else ():
            if state.folder.name in verdict.tasks:
                _save(entry_of(state), _document(verdict, verdict.to_json()))


def record_check(workspace: Path, verdict: "Verdict", document: Mapping[str, Any]) -> None:
    with suppress(Exception):
        if _is_on():
            branch = _branch(workspace)
            entry = Entry(name=branch or "detached head", workspace=str(workspace), branch=branch)
            _save(entry, _document(verdict, document))


def entries() -> list[Entry]:
    """Newest first, without any that is damaged or that a later release wrote."""
    return [entry for path in _newest_first() if (entry := _read(path.stem))]


def verdicts_of(entry: Entry) -> Iterator[dict[str, Any]]:
    """Newest first. Each is what `--json` printed, with an `id`, `created_at`, `headline` and `results`."""
    for path in _verdict_files(entry):
        with suppress(InputError):
            record = read_record(path)
            if {"passed", "headline", "created_at"} <= record.keys():
                yield record | {"id": path.stem}


def _is_on() -> bool:
    return os.environ.get(SWITCH, "").lower() not in ("0", "off", "no", "false")


def _branch(workspace: Path) -> str:
    git = Git(workspace)
    return current_branch(git) if git.may_be_repository else ""


def _document(verdict: "Verdict", printed: Mapping[str, Any]) -> dict[str, Any]:
    from testgen.guard.reports.summary import headline

    # A project has thousands of tests that pass, and their count says enough.
    results = [each for each in verdict.results if each.group != "project" or each.status == "failed"]
    results.sort(key=lambda each: each.status != "failed")
    return {
        **printed,
        "created_at": timestamp(),
        "headline": headline(verdict),
        "results": [asdict(each) for each in results[:_MAX_RESULTS]],
    }


def _save(entry: Entry, verdict: Mapping[str, Any] | None = None) -> None:
    """The entry comes last, because its arrival is what tells the dashboard to look again."""
    path = history_folder() / f"{entry.id}.json"
    if not path.exists():
        history_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        for old in _newest_first()[KEPT_ENTRIES - 1 :]:
            shutil.rmtree(old.with_suffix(""), ignore_errors=True)
            old.unlink(missing_ok=True)
    if verdict:
        write_record(path.with_suffix("") / f"{time.time_ns()}.json", **verdict)
        for old in _verdict_files(entry)[KEPT_VERDICTS:]:
            old.unlink(missing_ok=True)
    write_record(path, **asdict(replace(entry, updated_at=timestamp())))


def _read(entry_id: str) -> Entry | None:
    with suppress(InputError, TypeError):
        record = read_record(history_folder() / f"{entry_id}.json")
        entry = Entry(**{each.name: record[each.name] for each in fields(Entry) if each.name in record})
        return entry if entry.id == entry_id else None
    return None


def _newest_first() -> list[Path]:
    times = {}
    for path in history_folder().glob("*.json"):
        with suppress(OSError):  # another command may be clearing old ones away
            times[path] = path.stat().st_mtime_ns
    return sorted(times, key=times.__getitem__, reverse=True)


def _verdict_files(entry: Entry) -> list[Path]:
    return sorted((history_folder() / entry.id).glob("[0-9]*.json"), reverse=True)
