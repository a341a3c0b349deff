"""Start Claude Code, Codex or Gemini CLI and read their streams."""

from testgen.agent_cli.answering import answer
from testgen.agent_cli.programs import PROGRAMS, Program, user_environment
from testgen.agent_cli.streams import ProgramReply
from testgen.support.processes import Finished, run_process

__all__ = ["PROGRAMS", "Finished", "Program", "ProgramReply", "answer", "run_process", "user_environment"]
