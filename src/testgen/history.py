"""Where the user's tasks and checks are, and the verdicts that they have had. The dashboard reads this.

    TESTGEN_HOME/history/ID.json      a task in one folder, or the checks of one branch there
    TESTGEN_HOME/history/ID/N.json    one of its verdicts

These are small files and not rows of the database, so that a command never waits for another's lock, and never
migrates or checks a large file. No verdict depends on them, and a command that cannot write them goes on in silence.
An agent's sandbox closes TESTGEN_HOME, so there they go to a spare folder, until a process outside gathers them in.
"""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from testgen.support.config.data_folder import user_home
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
    return user_home() / "history"


def spare_folders() -> list[Path]:
    """Where a command in an agent's sandbox can write, and a process outside knows to look. Each home has its own."""
    name = f"testgen-history-{os.getuid()}-{hashlib.sha256(os.fsencode(user_home())).hexdigest()[:12]}"
    claudes = (f"claude-{os.getuid()}", "claude")  # Claude Code opens only these, and points TMPDIR at one
    roots = (os.environ.get("TMPDIR") or "/tmp", "/tmp")
    return list(dict.fromkeys(Path(root, part, name) for part in ("", *claudes) for root in roots))


def entry_of(state: TaskState, *, with_branch: bool = True) -> Entry:
    return Entry(
        name=state.folder.name,
        workspace=str(state.task.workspace),
        branch=_branch(state.task.workspace) if with_branch else "",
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
        folders = [*filter(_is_own, spare_folders()), history_folder()]
        for state in all_tasks(workspace):
            entry_id = Entry(name="", workspace=str(workspace), branch="", key=state.key).id
            known = next(filter(None, (_read(folder, entry_id) for folder in folders)), None)
            if known and known.status != state.status:
                _save(replace(known, status=state.status))


def record_verdict(workspace: Path, verdict: "Verdict") -> None:
    with suppress(Exception):
        if not _is_on():
            return
        active = active_task(workspace)  # which spares reading every task that the project has had
        for state in [active] if active and verdict.tasks == (active.folder.name,) else all_tasks(workspace):
            if state.folder.name in verdict.tasks:
                _save(entry_of(state), _document(verdict, verdict.to_json()))


def record_check(workspace: Path, verdict: "Verdict", document: Mapping[str, Any]) -> None:
    with suppress(Exception):
        if _is_on():
            branch = _branch(workspace)
            entry = Entry(name=branch or "detached head", workspace=str(workspace), branch=branch)
            _save(entry, _document(verdict, document))


def gather() -> None:
    """Move in what was recorded inside an agent's sandbox, before a restart clears it away."""
    for spare in filter(_is_own, spare_folders()):
        for path in reversed(_newest_first(spare)):
            with suppress(InputError, OSError):
                written = path.stat().st_mtime_ns
                if not (entry := _read(spare, path.stem)):
                    continue
                known = _read(history_folder(), entry.id) or entry
                verdicts = {verdict["id"]: verdict for verdict in _verdicts(spare, entry)}
                history_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
                _write(history_folder(), max(entry, known, key=lambda each: each.updated_at), verdicts)
                for name in verdicts:
                    (spare / entry.id / f"{name}.json").unlink()
                if path.stat().st_mtime_ns == written:
                    path.unlink()


def entries() -> list[Entry]:
    """Newest first, without any that is damaged or that a later release wrote."""
    gather()
    found = (_read(history_folder(), path.stem) for path in _newest_first(history_folder()))
    return sorted(filter(None, found), key=lambda entry: entry.updated_at, reverse=True)


def verdicts_of(entry: Entry) -> Iterator[dict[str, Any]]:
    """Newest first. Each is what `--json` printed, with `created_at`, `headline`, `results` and its time as `id`."""
    return _verdicts(history_folder(), entry)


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
    entry, verdicts = (
        replace(entry, updated_at=timestamp()),
        {str(time.time_ns()): verdict} if verdict else {},
    )
    for folder in (history_folder(), *spare_folders()):
        with suppress(InputError, OSError):
            is_spare = folder != history_folder()
            folder.mkdir(mode=0o700, parents=not is_spare, exist_ok=True)
            if not is_spare:
                gather()
            if not is_spare or _is_own(folder):
                _write(folder, entry, verdicts)
                return


def _write(folder: Path, entry: Entry, verdicts: Mapping[str, Mapping[str, Any]]) -> None:
    """The entry comes last, because its arrival is what tells a reader to look again."""
    path = folder / f"{entry.id}.json"
    for old in () if path.exists() else _newest_first(folder)[KEPT_ENTRIES - 1 :]:
        old.unlink(missing_ok=True)
        shutil.rmtree(old.with_suffix(""), ignore_errors=True)
    for name, verdict in verdicts.items():
        write_record(folder / entry.id / f"{name}.json", **verdict)
    for old in _verdict_files(folder, entry)[KEPT_VERDICTS:] if verdicts else ():
        old.unlink(missing_ok=True)
    write_record(path, **asdict(entry))


def _read(folder: Path, entry_id: str) -> Entry | None:
    """An agent can write to a spare folder, so nothing in an entry may lead out of TestGen's own."""
    with suppress(InputError, TypeError):
        record = read_record(folder / f"{entry_id}.json")
        entry = Entry(**{each.name: record[each.name] for each in fields(Entry) if each.name in record})
        texts = [value for name, value in vars(entry).items() if name not in ("locked", "activated")]
        is_text = isinstance(entry.activated, dict) and all(
            isinstance(value, str) for value in (*texts, *entry.activated.values())
        )
        if is_text and re.fullmatch(r"\w*", entry.key) and entry.id == entry_id:
            return entry
    return None


def _verdicts(folder: Path, entry: Entry) -> Iterator[dict[str, Any]]:
    for path in _verdict_files(folder, entry):
        with suppress(InputError):
            match read_record(path):
                case {"passed": bool(), "headline": str(), "created_at": str()} as record:
                    yield record | {"id": path.stem}


def _is_own(folder: Path) -> bool:
    """Any user can make a folder of that name in /tmp."""
    with suppress(OSError):
        return not folder.is_symlink() and folder.stat().st_uid == os.getuid()
    return False


def _newest_first(folder: Path) -> list[Path]:
    times = {}
    for path in folder.glob("*.json"):
        with suppress(OSError):  # another command may be clearing old ones away
            times[path] = path.stat().st_mtime_ns
    return sorted(times, key=times.__getitem__, reverse=True)


def _verdict_files(folder: Path, entry: Entry) -> list[Path]:
    return sorted(
        (path for path in (folder / entry.id).glob("*.json") if path.stem.isdecimal()), reverse=True
    )
