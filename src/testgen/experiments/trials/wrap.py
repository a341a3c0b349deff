"""A task inside the protocol's instructions, which are the skill's own."""

from collections.abc import Sequence
from pathlib import Path

from testgen.support.config.settings import FULL

PLUGIN = Path(__file__).parents[2] / "install" / "plugin"
_SKILL = PLUGIN / "skills" / "testgen-protocol" / "SKILL.md"
_OPENING = "Do the task below by the TestGen protocol, which follows it: tests first, and then the solution."


def wrap(task: str, notes: Sequence[str] = (), depth: str = FULL) -> str:
    """The task's text stands unchanged. `notes` tell the agent about the place where it works."""
    steps = _SKILL.read_text("utf-8").split("---\n", 2)[-1].strip()
    steps = steps.partition("\n\nBeside this file")[0]  # about the skill's folder, which this text has left
    opening, *sections = steps.split("\n\n## ")  # the depth has been chosen, so the other one is left out
    kept = (section for section in sections if section.lower().startswith((depth, "at either")))
    steps = "\n\n## ".join([opening, *kept])
    ending = "" if task.endswith("\n") else "\n"
    parts = [_OPENING, f"<task>\n{task}{ending}</task>", steps]
    if notes:
        parts.append("## In this environment\n\n" + "\n".join(f"- {note}" for note in notes))
    return "\n\n".join(parts) + "\n"
