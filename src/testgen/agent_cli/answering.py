"""Ask an agent program one question: a fresh context, no tools and an empty folder."""

import os
from collections.abc import Callable
from pathlib import Path

from testgen.agent_cli.programs import Program, user_environment
from testgen.agent_cli.streams import UNFINISHED, ProgramReply
from testgen.support.errors import AgentError
from testgen.support.processes import Finished, never, run_process
from testgen.support.scratch import Scratch
from testgen.support.text import plain_line

ANSWER_SECONDS = 600
MAX_DETAIL_CHARS = 400


def answer(
    program: Program, prompt: str, *, timeout: float = ANSWER_SECONDS, cancelled: Callable[[], bool] = never
) -> ProgramReply:
    """The program's answer. Anything else raises `AgentError`."""
    with Scratch() as temporary:
        (empty := Path(temporary, "empty")).mkdir()
        argv = [program.locate(), *program.answer_args(temporary)]
        env = {**user_environment(program.name), **program.answer_env, "PWD": str(empty)}
        stdin = f"Request:\n{prompt}" if prompt.lstrip().startswith(("/", "!")) else prompt  # not a command
        finished = run_process(argv, stdin=stdin, cwd=empty, env=env, timeout=timeout, cancelled=cancelled)
    outcome = program.read(finished.stdout)
    if finished.stopped or finished.exit_code or outcome.error:
        raise AgentError(
            f"{program.name} {finished.stopped or 'failed'} ({_detail(program, finished, outcome)}). "
            f"Run `{program.name}` yourself to check that it is logged in and up to date."
        )
    return outcome


def _detail(program: Program, finished: Finished, outcome: ProgramReply) -> str:
    reported = outcome.error if outcome.error != UNFINISHED else None
    detail = reported or finished.stderr.strip() or outcome.error or f"exit code {finished.exit_code}"
    for key in filter(None, (os.environ.get(name, "").strip() for name in program.credentials)):
        detail = detail.replace(key, "[key]")
    # A reported error starts with its cause, while a log ends with it.
    return plain_line(detail[:MAX_DETAIL_CHARS] if reported else detail[-MAX_DETAIL_CHARS:])
