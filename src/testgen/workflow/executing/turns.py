"""An agent's turn in the user's own working tree, which can be undone even after `kill -9`."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from testgen import roles
from testgen.agents import Agent, AgentReport, Assignment, Workplace
from testgen.support.errors import AgentError
from testgen.support.processes import when_we_end
from testgen.tasks.stored import damaged, read_record, write_record
from testgen.workflow.executing.checkpoints import Checkpoint, Checkpoints, SavedFile
from testgen.workflow.paths import RECORDS, is_source
from testgen.workflow.text import some
from testgen.workspace import Change
from testgen.workspace.git import Git

_OPEN_TURN, _ENDED = "turn.json", "ended"


@dataclass
class Turn:
    """What an agent changed. It stays unless it is put back."""

    checkpoints: Checkpoints
    before: Checkpoint
    after: Checkpoint
    attempt: AgentReport
    uncommitted: frozenset[str]
    """The files whose earlier version git does not have."""
    reverted: frozenset[str]
    """Those of them that are now as git has them."""
    changed: list[str]
    notes: list[str] = field(default_factory=list)

    def put_back(self, paths: Collection[str]) -> Path:
        """Gives the folder where the agent's versions are kept, since the user may have typed in one too."""
        kept = self.checkpoints.keep(self.after, paths)
        self.checkpoints.restore(self.before, paths)
        self.changed = [path for path in self.changed if path not in paths]
        return kept

    def redo(self, paths: Collection[str]) -> None:
        self.checkpoints.restore(self.after, paths)
        self.changed = sorted({*self.changed, *paths})

    def undo(self) -> None:
        if paths := list(self.changed):
            self.notes.append(
                f"Undid changes to {some(paths)}. The undone versions are in {self.put_back(paths)}."
            )

    def versions(self, path: str) -> tuple[bytes | None, bytes | None]:
        """A file as the agent found it, and as it left it."""
        old, new = (checkpoint.files.get(path) for checkpoint in (self.before, self.after))
        return (
            self.checkpoints.content(old) if old else None,
            self.checkpoints.content(new) if new else None,
        )

    @property
    def undone(self) -> Change:
        """Laid over the project, this gives it as it was before the turn."""
        return Change("before", {path: self.versions(path)[0] for path in self.changed})

    @property
    def added(self) -> list[str]:
        return [path for path in self.changed if path not in self.before.files]

    @property
    def collateral(self) -> list[str]:
        """Uncommitted work that was thrown away, as by `git stash`, or is no source and was rewritten."""
        risked = (path for path in self.changed if path in self.uncommitted)
        return [
            path for path in risked if path in self.reverted or not is_source(self.checkpoints.root, path)
        ]


@contextmanager
def take_turn(
    checkpoints: Checkpoints,
    agent: Agent,
    assignment: Assignment,
    workplace: Workplace,
    notes: list[str],
    may_delete: str = "",
) -> Iterator[Turn]:
    """The turn stays open while the caller judges it. Any error on the way undoes it.

    Uncommitted files that the agent deleted are put back, unless `may_delete` names them.
    """
    git, before = Git(checkpoints.root), checkpoints.take()
    uncommitted = frozenset(_uncommitted(git, before))
    with _recoverable(checkpoints, before, assignment.seconds):
        try:
            attempt = agent.work(assignment, workplace)
            if attempt.error:
                raise AgentError(attempt.error)
            after = checkpoints.take(before)
            changed = before.changed_in(after)
            reverted = uncommitted.intersection(changed, after.files).difference(_uncommitted(git, after))
            turn = Turn(checkpoints, before, after, attempt, uncommitted, reverted, changed, notes)
            _protect(turn, may_delete)
            yield turn
        except BaseException:
            now = checkpoints.take(before)
            changed = before.changed_in(now)
            Turn(checkpoints, before, now, AgentReport(), uncommitted, frozenset(), changed, notes).undo()
            (checkpoints.folder / _OPEN_TURN).unlink()
            raise
        if replaced := [path for path in turn.changed if path in uncommitted]:
            kept = checkpoints.keep(before, replaced)
            notes.append(f"Kept the uncommitted {some(replaced)}, as before this change, in {kept}.")


def recover(checkpoints: Checkpoints) -> list[str]:
    """Undo a turn that a kill left unjudged. What was edited after the kill is the user's, and stays."""
    path = checkpoints.folder / _OPEN_TURN
    if not path.exists():
        return []
    record = read_record(path)
    try:
        before = Checkpoint(
            {name: SavedFile(*entry) for name, entry in record["files"].items()}, record["taken_ns"]
        )
        ended = checkpoints.folder / _ENDED
        cut_off = ended.stat().st_ctime_ns if ended.exists() else int(record["deadline_ns"])
    except (KeyError, TypeError, AttributeError, ValueError):
        raise damaged(path) from None
    now = checkpoints.take(before)
    changed = before.changed_in(now)
    later = [
        name for name in changed if (status := checkpoints.status(name)) and status.st_ctime_ns > cut_off
    ]
    new = [n for n in changed if n not in before.files and not (n.startswith(RECORDS) or roles.is_set_up(n))]
    turn = Turn(
        checkpoints, before, now, AgentReport(), frozenset(), frozenset(), sorted({*changed} - {*later, *new})
    )
    turn.undo()
    if edited := [name for name in later if name in before.files and not name.startswith(RECORDS)]:
        kept = checkpoints.keep(before, edited)
        turn.notes.append(
            f"Left {some(edited)} as edited since. The versions from before that run are in {kept}."
        )
    if new:
        turn.notes.append(f"Left new files that may be the agent's: {some(new)}.")
    path.unlink()
    return [f"An earlier run was killed during an agent's turn. {note}" for note in turn.notes]


def is_open(checkpoints: Checkpoints) -> bool:
    return (checkpoints.folder / _OPEN_TURN).exists()


def _protect(turn: Turn, may_delete: str) -> None:
    if records := [path for path in turn.changed if path.startswith(RECORDS)]:
        turn.put_back(records)
    gone = (path for path in turn.changed if path not in turn.after.files and path in turn.uncommitted)
    if deleted := [path for path in gone if path not in may_delete]:
        turn.put_back(deleted)
        turn.notes.append(f"Put back uncommitted files that the agent deleted: {some(deleted)}.")


def _uncommitted(git: Git, checkpoint: Checkpoint) -> set[str]:
    if not git.head:
        return set(checkpoint.files)
    return {*git.changes(git.head), *git.ignored_files()} & set(checkpoint.files)


@contextmanager
def _recoverable(checkpoints: Checkpoints, before: Checkpoint, seconds: float) -> Iterator[None]:
    """A small process outlives us, to note the moment of a kill."""
    ended = checkpoints.folder / _ENDED
    ended.unlink(missing_ok=True)
    deadline = before.taken_ns + int(seconds * 1e9)
    write_record(
        checkpoints.folder / _OPEN_TURN, files=before.files, taken_ns=before.taken_ns, deadline_ns=deadline
    )
    with when_we_end(': > "$0"', str(ended)):
        yield
    (checkpoints.folder / _OPEN_TURN).unlink()
