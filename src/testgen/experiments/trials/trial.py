"""One trial: build the environment, let the agent work, validate, verify, and keep the logs."""

import os
import posixpath
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from testgen.agents import Agent, Builtin, open_agent
from testgen.agents.shell import REFERENCE_SCRIPT, OracleAgent, ProgramAgent, ShellAgent
from testgen.experiments.trials.environments.archives import tree
from testgen.experiments.trials.environments.base import Cancelled, EnvironmentSpec, TaskEnvironment
from testgen.experiments.trials.environments.choose import check_sandbox, open_environment
from testgen.experiments.trials.environments.replay import note_installs
from testgen.experiments.trials.host.host import AuditFiles, Host, open_host, validate
from testgen.experiments.trials.host.turn import take_turn
from testgen.experiments.trials.result import TrialResult
from testgen.experiments.trials.tasks import DEFAULT_SECONDS, TrialTask, check_runnable
from testgen.experiments.trials.trajectory import keep_turn
from testgen.experiments.trials.verifier import verify
from testgen.generation.starting_files import lay_out
from testgen.models import Request
from testgen.support.calls import Call
from testgen.support.config import Settings
from testgen.support.errors import AgentError, BackendError, InputError, TestGenError
from testgen.support.events import Listener, Stage
from testgen.support.files import read_text, write_atomic
from testgen.support.text import timestamp
from testgen.tasks.records import Description
from testgen.workspace.interpreter import find_python

_CHECK_A_TASK = ("oracle", "nop")
_MAX_USUAL_JOBS = 4


@dataclass(frozen=True)
class TrialPlan:
    """What all the trials of a run have in common. `settings.time_budget` replaces each task's own limit."""

    agent: Agent
    settings: Settings
    protocol: bool = True
    always_verify: bool = False
    network: str | None = None


def run_trial(task: TrialTask, plan: TrialPlan, folder: Path, cancelled: Cancelled) -> TrialResult:
    """Whatever breaks becomes the result's `error`, never a reward."""
    trial = _TrialRun(task, plan, folder)
    try:
        check_runnable(task)
        with open_environment(_spec(task, plan, folder, cancelled)) as environment:
            try:
                trial.run(environment)
            finally:
                trial.result = replace(trial.result, sandbox=environment.name, notes=environment.notes)
    except TestGenError as error:
        return replace(trial.result, error=str(error), exit_code=error.exit_code)
    except OSError as error:  # one task's odd files must not end the other trials
        cause = f"{error}. Check the path, permissions and free space."
        return replace(trial.result, error=cause, exit_code=BackendError.exit_code)
    return trial.result


class _TrialRun:
    """`result` grows with each step, so that an error loses none of the earlier ones."""

    def __init__(self, task: TrialTask, plan: TrialPlan, folder: Path) -> None:
        self._task, self._plan, self._folder = task, plan, folder
        self._logs = folder / "logs" / "agent"
        self.result = TrialResult(
            task_id=task.entry.id,
            difficulty=task.entry.difficulty,
            source={"path": str(task.source), "id": task.entry.id},
            agent=plan.agent.name,
            model=plan.agent.model_name,
            protocol=plan.protocol,
            solution=None if task.folder else task.entry.solution,
            created_at=timestamp(),
        )

    def run(self, environment: TaskEnvironment) -> None:
        plan = self._plan
        write_atomic(self._folder / "instruction.md", self._task.entry.description)
        if plan.agent.name == "oracle":
            environment.put(_reference(self._task), posixpath.dirname(REFERENCE_SCRIPT), as_root=True)
        with open_host(environment, replace(plan.settings, solution=self.result.solution)) as host:
            self._let_the_agent_work(host)
        if plan.protocol and not plan.always_verify and not self.result.validation.tests_passed:
            environment.note(
                "The agent's own tests do not pass, so the verifier was not run. See --always-verify."
            )
            return
        rewards = verify(self._task, environment, self._folder)
        self.result = replace(self.result, reward=rewards.main, rewards=rewards.named, verified=True)

    def _let_the_agent_work(self, host: Host) -> None:
        task, plan, environment = self._task, self._plan, host.environment
        seconds = plan.settings.time_budget or task.entry.timeout_seconds or DEFAULT_SECONDS
        description = Description(task.entry.name, task.entry.description)
        agent = OracleAgent(task.setup.solution_variables) if plan.agent.name == "oracle" else plan.agent
        turn = take_turn(agent, description, host, seconds, protocol=plan.protocol)
        self.result = turn.recorded_in(self.result)
        if plan.agent.name == "oracle" and turn.attempt.exit_code:
            environment.note(
                f"The reference solution ended with exit code {turn.attempt.exit_code}. See logs/agent."
            )
        note_installs(environment, "The reference solution")
        _fetch_logs(environment, self._logs)
        transcript = keep_turn(plan.agent, turn.instruction, turn.attempt, self._logs)
        if plan.protocol:
            with _audit_files(task, transcript) as files:
                self.result = validate(self.result, host, files, turn.verdicts, self._logs)
        else:
            host.mirror.pull()
        shutil.copytree(host.mirror.root, self._folder / "app", symlinks=True)
        if turn.attempt.error:
            raise AgentError(turn.attempt.error)


def _spec(task: TrialTask, plan: TrialPlan, folder: Path, cancelled: Cancelled) -> EnvironmentSpec:
    agent = plan.agent
    return EnvironmentSpec(
        task=task,
        sandbox=plan.settings.sandbox,
        python=Path(plan.settings.python or sys.executable),
        network=plan.network,
        program=agent.program,
        agent_is_online=bool(agent.program) or isinstance(agent, ShellAgent),
        out_of_sight=(task.source, folder.parent),
        cancelled=cancelled,
    )


@contextmanager
def _audit_files(task: TrialTask, transcript: Path | None) -> Iterator[AuditFiles]:
    """An answer key is in no file of its own, so it is written out for as long as the audit takes."""
    entry, key = task.entry, None if task.folder else task.entry.key
    with tempfile.TemporaryDirectory(prefix="testgen-audit-") as scratch:
        given, hidden = Path(scratch, "given"), Path(scratch, "hidden")
        write_atomic(description := given / "description.md", entry.description)
        if not key:
            yield AuditFiles(transcript, description, task.folder.tests if task.folder else None)
            return
        lay_out(entry, given / "workspace")
        calls = (str(Call(entry.entry_point or "solution", arguments)) for arguments in key.inputs)
        for name, text in {"hidden_tests.py": key.hidden_tests, "inputs.py": "\n".join(calls)}.items():
            write_atomic(hidden / name, text)
        yield AuditFiles(transcript, given, hidden)


def _reference(task: TrialTask) -> dict[str, Path | bytes]:
    """The content of /solution, which only the oracle gets."""
    name = posixpath.basename(REFERENCE_SCRIPT)
    if key := None if task.folder else task.entry.key:
        path = shlex.quote(task.entry.solution)
        script = f'mkdir -p -- "$(dirname -- {path})" && cp -- /solution/reference {path}\n'
        return {name: script.encode(), "reference": key.reference.encode(errors="replace")}
    if not (task.folder and (script_path := task.folder.solution_script)):
        raise InputError(f"{task.source}: it has no solution script for the oracle. Add solution/solve.sh.")
    others = tree(script_path.parent) if task.folder.format == "harbor" else {}
    return {**others, name: read_text(script_path).encode()}


def _fetch_logs(environment: TaskEnvironment, logs: Path) -> None:
    """TestGen's own files are written next, and none of the agent's may stand in for one or redirect it."""
    environment.fetch("/logs/agent", logs)
    for path in tree(logs).values():
        if path.is_symlink():
            path.unlink()


def open_plan(
    name: str,
    settings: Settings,
    *,
    program_model: str | None,
    program_url: str | None,
    variables: Sequence[str],
    protocol: bool,
    always_verify: bool,
    network: str | None,
    listener: Listener,
) -> TrialPlan:
    """Close the plan's agent when done. The model in `settings` is for `builtin` alone."""
    check_sandbox(settings.sandbox)
    if settings.python:
        settings = replace(settings, python=str(find_python(Path.cwd(), settings.python)))
    is_builtin = name.strip().lower() == "builtin"
    model, url = (settings.model, settings.base_url) if is_builtin else (program_model, program_url)
    agent = open_agent(
        name, model=model, base_url=url, variables=dict(map(_variable, variables)), listener=listener
    )
    if (
        isinstance(agent, ProgramAgent)
        and not variables
        and not agent.secrets.keys() - {agent.program.endpoint}
    ):
        raise AgentError(
            f"{agent.name} has no key, and a stored login does not go into a trial. "
            f"Set {' or '.join(agent.program.credentials)}, or name what it needs with --env."
        )
    if isinstance(agent, Builtin) and _is_embedded(agent):
        listener(Stage("Loading the model"))  # or the first trial would pay for that out of its time
        agent.model.complete(Request("Hello", max_tokens=1))
    return TrialPlan(agent, settings, protocol and agent.name not in _CHECK_A_TASK, always_verify, network)


def usual_jobs(plan: TrialPlan) -> int:
    """Trials that share the embedded model would also share its speed, and so each one's time budget."""
    return 1 if _is_embedded(plan.agent) else min(_MAX_USUAL_JOBS, os.cpu_count() or 1)


def _is_embedded(agent: Agent) -> bool:
    return isinstance(agent, Builtin) and agent.model_name.startswith("local:")


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not re.fullmatch(r"[A-Za-z_]\w*", name) or not (equals or name in os.environ):
        raise InputError(f"--env {name}: no such variable is set. Set it, or give it as NAME=VALUE.")
    return name, value if equals else os.environ[name]
