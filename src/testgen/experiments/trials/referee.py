"""The host's part in the protocol: it serves the agent while it works, and judges it afterwards."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path

from testgen import guard
from testgen.experiments.trials.desk import Desk, Mirror
from testgen.experiments.trials.environments import Environment, tree
from testgen.experiments.trials.proving import proving_ground
from testgen.experiments.trials.wrap import wrap
from testgen.frameworks.python.runner.inside.tree import remove
from testgen.guard.lockfile import load_lock
from testgen.guard.seals import content, digest
from testgen.support.config import Settings
from testgen.support.errors import InputError
from testgen.tasks.layout import DEFAULT_SUITE
from testgen.tasks.state import FOLDER, TaskState, active_task, all_tasks

TASK_FILE = f"{FOLDER}/instruction.md"
_TEST_NAMES = (DEFAULT_SUITE, "test_*.py", "*_test.py", "*_tests.py")
_NO_SOLUTION = (".*", "*.md", "*test*")
_MAX_COMPARED = 100
# Times are compared where the files are, since copying loses them.
_IS_NEWER = '(cd -- "$1" && s=$2 && shift 2 && for file; do [ "$s" -nt "$file" ] && exit; done; exit 1)'


@dataclass(frozen=True)
class Judgement:
    """What the host saw for itself. Without a suite there is no state."""

    state: TaskState | None = None
    verdict: "guard.Verdict | None" = None
    tests_came_first: bool = False
    locked_first: bool = False
    """The suite was locked before the solution was written, so the verdict shows any later edit."""
    problem: str | None = None
    """Why a suite got no verdict."""


class Referee:
    def __init__(self, environment: Environment, settings: Settings, scratch: Path) -> None:
        self.environment = environment
        self._given, self._scratch = settings, scratch
        self.mirror = Mirror(environment, scratch)
        self.mirror.pull()
        self._originals = _digests(self.mirror.root)

    @cached_property
    def settings(self) -> Settings:
        return proving_ground(self.environment, self._given, self._scratch)

    @cached_property
    def desk(self) -> Desk:
        return Desk(self.environment, self.mirror, self.settings)

    def brief(self, task: str) -> str:
        """Leave the task where `testgen start` can read it, and give the wrapped instruction."""
        self.environment.write(TASK_FILE, task)
        workdir = self.environment.workdir
        notes = [
            f"The project's root is {workdir}, and the task's text is saved there as {TASK_FILE}.",
            f"`testgen` runs outside this machine and sees only {workdir}. So do your tests when it runs them.",
            "There is no user. Leave questions open, and never stop to ask.",
            "Hidden tests judge the result afterwards. They are not on this machine, so do not look for them.",
        ]
        return wrap(task, notes)

    def judge(self) -> Judgement:
        """Give the verdict on the workspace as the agent left it."""
        self.mirror.pull()
        locked = [state for state in all_tasks(self.mirror.root) if state.lock_file.exists()]
        state = (
            max(locked, key=lambda each: each.lock_file.stat().st_mtime_ns) if locked else self._unlocked()
        )
        if state is None:
            return Judgement()
        locked_first = bool(locked) and self._locked_first(state)
        came_first = locked_first or not self._suite_is_newer(state)
        try:
            if not locked:
                self.environment.note(
                    "The agent never locked its suite, so it was judged as it stood at the end."
                )
                guard.lock_task(state, self.settings)
            return Judgement(state, guard.give_verdict(state, self.settings), came_first, locked_first)
        except InputError as error:
            return Judgement(state, None, came_first, locked_first, str(error))

    def _unlocked(self) -> TaskState | None:
        """The task of an agent that wrote tests without TestGen, or stopped before the lock."""
        root = self.mirror.root
        new = [name for name in tree(root) if name not in self._originals and not name.startswith(FOLDER)]
        suites = [name for pattern in _TEST_NAMES for name in new if fnmatch(Path(name).name, pattern)]
        if (active := active_task(root)) and (root / active.suite).is_file():
            return active
        with suppress(InputError):
            return guard.task_to_lock(root, self.settings, suites[0]) if suites else None
        return None

    def _locked_first(self, state: TaskState) -> bool:
        lock, _ = load_lock(state)
        return lock.solution_digest == self._originals.get(lock.solution, digest(None))

    def _suite_is_newer(self, state: TaskState) -> bool:
        """Than the solution or, if that was not written, than whatever else may be one."""
        root, solution = self.mirror.root, state.task.solution
        changed = [name for name, found in _digests(root).items() if self._originals.get(name) != found]
        others = [name for name in changed if not any(fnmatch(name, pattern) for pattern in _NO_SOLUTION)]
        written = [solution] if solution in changed else others[:_MAX_COMPARED]
        return self.environment.holds(_IS_NEWER, self.environment.workdir, state.suite, *written)


def _digests(root: Path) -> dict[str, str]:
    return {name: digest(content(root, name)) for name, path in tree(root).items() if path.is_file()}


@contextmanager
def open_referee(environment: Environment, settings: Settings) -> Iterator[Referee]:
    """Afterwards nothing of the trial is left in `TESTGEN_HOME`."""
    scratch = Path(tempfile.mkdtemp(prefix="testgen-trial-")).resolve()
    try:
        referee = Referee(environment, settings, scratch)
        try:
            yield referee
        finally:
            with suppress(InputError):
                for state in all_tasks(referee.mirror.root):
                    shutil.rmtree(state.private, ignore_errors=True)
    finally:
        remove(str(scratch))
