"""From what the user asked for to a plan. All that would fail every trial is refused here, before the first."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from testgen.agents import Agent, Builtin, open_agent
from testgen.agents.program import ProgramAgent
from testgen.experiments.trials.environments import check_sandbox
from testgen.experiments.trials.trial import TrialPlan
from testgen.models import Request
from testgen.support.config import Settings
from testgen.support.errors import AgentError, InputError
from testgen.support.events import Listener, Stage
from testgen.workspace.interpreter import find_python

_CHECK_A_TASK = ("oracle", "nop")
_MAX_USUAL_JOBS = 4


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
