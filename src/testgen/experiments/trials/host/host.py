"""The host's part in the protocol: it serves the agent while it works, and validates the work afterwards."""

import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path
from typing import Any

from testgen import roles
from testgen.assumptions import parse_assumptions
from testgen.experiments.audit.auditing import audit
from testgen.experiments.audit.findings import Audit
from testgen.experiments.trials.environments.archives import tree
from testgen.experiments.trials.environments.base import TaskEnvironment
from testgen.experiments.trials.environments.containers import ContainerEnvironment
from testgen.experiments.trials.host.mirror import Mirror
from testgen.experiments.trials.host.server import CommandServer
from testgen.experiments.trials.result import TrialResult, Validation
from testgen.experiments.trials.wrap import wrap
from testgen.guard.lock.lockfile import load_lock
from testgen.guard.lock.locking import lock_task
from testgen.guard.records import Verdict
from testgen.guard.tasks.lifecycle import task_to_lock
from testgen.guard.verdict.verify import give_verdict
from testgen.sandbox import open_sandbox
from testgen.support.config import Settings
from testgen.support.errors import InputError, SandboxError
from testgen.support.files import write_atomic
from testgen.support.scratch import Scratch
from testgen.tasks.layout import DEFAULT_SUITE
from testgen.tasks.state import FOLDER, TaskState, active_task, all_tasks
from testgen.workspace.base import content, digest

TASK_FILE = f"{FOLDER}/instruction.md"
_NO_SOLUTION = (".*", "*.md", "*test*")
_MAX_COMPARED = 100
# Times are compared where the files are, since copying loses them.
_IS_NEWER = '(cd -- "$1" && s=$2 && shift 2 && for file; do [ "$s" -nt "$file" ] && exit; done; exit 1)'
# TestGen lends its own pytest to an image that has none, and that needs TestGen's oldest Python.
_FIND_PYTHON = "python3 -c 'import sys; sys.version_info < (3, 11) or print(sys.executable)' 2>/dev/null; :"
ANALYSIS = "testgen_analysis.md"
_DECIDED_BY_THE_HOST = ("no_describe", "no_tests", "tests_not_passing", "tests_missing", "hooks_inactive")


@dataclass(frozen=True)
class HostFindings:
    """What the host saw for itself. Without a suite there is no state."""

    state: TaskState | None = None
    verdict: Verdict | None = None
    tests_came_first: bool = False
    locked_first: bool = False
    """The suite was locked before the solution was written, so the verdict shows any later edit."""
    problem: str | None = None
    """Why a suite got no verdict."""


class Host:
    def __init__(self, environment: TaskEnvironment, settings: Settings, scratch: Path) -> None:
        self.environment = environment
        self._given, self._scratch = settings, scratch
        self.mirror = Mirror(environment, scratch)
        self.mirror.pull()
        self._originals = _digests(self.mirror.root)

    @cached_property
    def settings(self) -> Settings:
        return _test_settings(self.environment, self._given, self._scratch)

    @cached_property
    def server(self) -> CommandServer:
        return CommandServer(self.environment, self.mirror, self.settings)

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

    def judge(self) -> HostFindings:
        """Give the verdict on the workspace as the agent left it."""
        self.mirror.pull()
        locked = [state for state in all_tasks(self.mirror.root) if state.lock_file.exists()]
        state = (
            max(locked, key=lambda each: each.lock_file.stat().st_mtime_ns) if locked else self._unlocked()
        )
        if state is None:
            return HostFindings()
        locked_first = bool(locked) and self._locked_first(state)
        came_first = locked_first or not self._suite_is_newer(state)
        try:
            if not locked:
                self.environment.note(
                    "The agent never locked its suite, so it was judged as it stood at the end."
                )
                lock_task(state, self.settings)
            return HostFindings(state, give_verdict(state, self.settings), came_first, locked_first)
        except InputError as error:
            return HostFindings(state, None, came_first, locked_first, str(error))

    def _unlocked(self) -> TaskState | None:
        """The task of an agent that wrote tests without TestGen, or stopped before the lock."""
        root = self.mirror.root
        new = [name for name in tree(root) if name not in self._originals and not name.startswith(FOLDER)]
        suites = [name for name in new if name.endswith(".py") and roles.role(root, name) == roles.TESTS]
        suites.sort(key=lambda name: Path(name).name != DEFAULT_SUITE)
        if (active := active_task(root)) and (root / active.suite).is_file():
            return active
        with suppress(InputError):
            return task_to_lock(root, self.settings, suites[0]) if suites else None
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
def open_host(environment: TaskEnvironment, settings: Settings) -> Iterator[Host]:
    """Afterwards nothing of the trial is left in `TESTGEN_HOME`."""
    with Scratch() as scratch:
        host = Host(environment, settings, scratch)
        try:
            yield host
        finally:
            with suppress(InputError):
                for state in all_tasks(host.mirror.root):
                    shutil.rmtree(state.private, ignore_errors=True)


def _test_settings(environment: TaskEnvironment, settings: Settings, scratch: Path) -> Settings:
    """Settings under which tests find the workspace at its own path and, if possible, the image's packages."""
    alias = f"workspace={environment.workdir}"
    image = environment.image if isinstance(environment, ContainerEnvironment) else None
    if image and not settings.python and (python := environment.run_script(_FIND_PYTHON).strip()):
        sandbox = f"{environment.name},image={image},{alias}"
        return replace(settings, sandbox=sandbox, python=str(_launcher(python, scratch)))
    settings = replace(settings, python=settings.python or sys.executable)
    if environment.name != "bubblewrap":
        environment.note(
            f"The agent's own tests are judged with the host's {settings.python} and its packages."
        )
    with suppress(SandboxError):
        open_sandbox(sandbox := f"bubblewrap,{alias}")
        return replace(settings, sandbox=sandbox)
    environment.note(f"Without bubblewrap, the agent's own tests cannot name {environment.workdir} outright.")
    return replace(settings, sandbox="auto")


def _launcher(python: str, scratch: Path) -> Path:
    """A file on the host that stands for the image's interpreter. It is only ever run in that image."""
    path = scratch / "image" / "bin" / "python"
    write_atomic(path, f'#!/bin/sh\nexec {shlex.quote(python)} "$@"\n')
    path.chmod(0o755)
    return path


@dataclass(frozen=True)
class AuditFiles:
    """Files that the audit reads."""

    transcript: Path | None
    task: Path
    hidden_tests: Path | None = None


def validate(result: TrialResult, host: Host, files: AuditFiles, verdicts: int, logs: Path) -> TrialResult:
    """The result with its validation and findings. Where the transcript and the host differ, the host is right.

    The assumptions and the suite are copied to `logs`.
    """
    found = host.judge()
    state = found.state
    if (suite := content(host.mirror.root, state.suite) if state else None) is not None:
        write_atomic(logs / DEFAULT_SUITE, suite)
    if assumptions := _assumptions(host):
        write_atomic(logs / ANALYSIS, assumptions)
    seen = _audit(files, found, logs / DEFAULT_SUITE if suite else None)
    out_of_order = seen is not None and any(each.kind == "solution_before_tests" for each in seen.findings)
    validation = Validation(
        describe_found=bool(assumptions or (state and state.is_short) or (seen and seen.describe_found)),
        tests_created=state is not None,
        tests_before_solution=found.tests_came_first and not out_of_order,
        tests_passed=bool(found.verdict and found.verdict.passed),
        iteration_count=max(verdicts, seen.iteration_count if seen else 0),
    )
    return replace(
        result,
        validation=validation,
        depth=(state.depth or None) if state else None,
        findings=_findings(validation, found, seen, expanded=bool(host.server.served["expand"])),
        suite=state.suite if state else None,
        solution=state.task.solution if state else result.solution,
    )


def _assumptions(host: Host) -> str | None:
    """The agent's, from the task's folder or from the place for them in its logs."""
    kept = sorted((host.mirror.root / FOLDER).glob("tasks/*/assumptions.md"))
    texts = [path.read_text("utf-8", "replace") for path in kept]
    for text in filter(None, [*texts, host.environment.read(f"/logs/agent/{ANALYSIS}")]):
        with suppress(InputError):
            parse_assumptions(text, ANALYSIS)
            return text
    return None


def _audit(files: AuditFiles, found: HostFindings, suite: Path | None) -> Audit | None:
    """None for an agent that left no transcript."""
    with suppress(InputError):
        if files.transcript:
            solution = found.state.task.solution if found.state else None
            return audit(
                files.transcript,
                solution=solution,
                suite=suite,
                hidden_tests=files.hidden_tests,
                task=files.task,
            )
    return None


def _findings(
    validation: Validation, found: HostFindings, seen: Audit | None, *, expanded: bool
) -> list[dict[str, Any]]:
    verdict = found.verdict
    own = [
        *([("no_describe", "The agent wrote no assumptions.")] * (not validation.describe_found)),
        *([("no_tests", "The agent wrote no test file.")] * (not validation.tests_created)),
        *([("tests_missing", found.problem)] if found.problem else []),
        *((finding.kind, finding.detail) for finding in (verdict.findings if verdict else ())),
    ]
    if validation.tests_created and not found.tests_came_first:
        own.append(("solution_before_tests", "The solution was written before the suite was."))
    settled = {*_DECIDED_BY_THE_HOST, *(kind for kind, _ in own)}
    settled |= {"tests_edited_after_solution"} if found.locked_first else set()
    settled |= {"expander_not_run"} if expanded else set()
    audited = [asdict(finding) for finding in (seen.findings if seen else ()) if finding.kind not in settled]
    return [*({"kind": kind, "detail": detail} for kind, detail in own), *audited]
