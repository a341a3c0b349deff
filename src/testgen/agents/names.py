"""From an agent's name to an agent."""

import difflib
import os
from collections.abc import Mapping

from testgen.agent_cli import PROGRAMS, Program
from testgen.agents.base import Agent
from testgen.agents.builtin import Builtin
from testgen.agents.shell import Nop, OracleAgent, ProgramAgent, ShellAgent
from testgen.models import open_model
from testgen.support.errors import InputError
from testgen.support.events import Listener, ignore

AGENT_NAMES = (*PROGRAMS, "builtin", "command:SHELL_COMMAND", "oracle", "nop")


def open_agent(
    name: str,
    *,
    model: str | None = None,
    base_url: str | None = None,
    variables: Mapping[str, str] | None = None,
    listener: Listener = ignore,
) -> Agent:
    """The agent of a name. Close it when done.

    `model` is one of TestGen's model names for `builtin`, and the program's own name for a model
    otherwise. `variables` are given to a program or a command, besides a program's own credentials.
    """
    kind, colon, command = name.strip().partition(":")
    kind = kind.lower()
    if kind == "command" and command.strip():
        return ShellAgent(command.strip(), variables or {})
    if colon or kind not in AGENT_NAMES:
        close = difflib.get_close_matches(kind, AGENT_NAMES, 1, 0.5)
        hint = f" Did you mean {close[0]}?" if close else ""
        raise InputError(f"{name!r} is not an agent's name.{hint} Use one of: {', '.join(AGENT_NAMES)}.")
    if kind in PROGRAMS:
        return ProgramAgent(PROGRAMS[kind], model, {**_access(PROGRAMS[kind], base_url), **(variables or {})})
    if kind == "builtin":
        # With the cache, a second try would repeat the first, and would seem to cost no time.
        return Builtin(open_model(model or "local", base_url=base_url, cache=False, listener=listener))
    return OracleAgent() if kind == "oracle" else Nop()


def _access(program: Program, base_url: str | None) -> dict[str, str]:
    found = {
        name: os.environ[name] for name in (*program.credentials, program.endpoint) if os.environ.get(name)
    }
    return found | ({program.endpoint: base_url} if base_url else {})
