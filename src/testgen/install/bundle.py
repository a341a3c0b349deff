"""The files and hooks that TestGen ships, and the launcher through which they reach it."""

import json
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from testgen.support.config import home
from testgen.support.files import write_atomic

PLUGIN = Path(__file__).parent / "plugin"
Hooks = dict[str, list[Any]]
"""Groups of handlers by event, as all three agents write them."""

_SCHEMA = "skills/testgen-protocol/schemas/assumptions.schema.json"
_WORKFLOW = ("commands/workflow/", "agents/test-fix-agent.md")
_GEMINI_CHANGES = "run_shell_command|write_file|replace"
_GEMINI_READS = "read_file|read_many_files|list_directory|glob|grep_search"


def shipped_files(folders: Sequence[str], *, workflow: bool = True) -> dict[str, bytes]:
    """Everything in these folders of the plugin, by its path there, with or without what serves `workflow`."""
    paths = (path for folder in folders for path in sorted((PLUGIN / folder).rglob("*")))
    wanted = (path for path in paths if path.is_file() and path.suffix != ".pyc" and path.name[0] != ".")
    files = {path.relative_to(PLUGIN).as_posix(): path.read_bytes() for path in wanted}
    if "skills" in folders:  # in the plugin this is a link, which some ways of copying a repository lose
        files[_SCHEMA] = (PLUGIN.parents[1] / "assumptions" / Path(_SCHEMA).name).read_bytes()
    return {name: data for name, data in files.items() if workflow or not name.startswith(_WORKFLOW)}


def shipped_hooks(agent: str) -> Hooks:
    """Claude Code's hooks are the plugin's. The others run the same command on their own events."""
    hooks: Hooks = json.loads((PLUGIN / "hooks" / "hooks.json").read_bytes())["hooks"]
    tool, stop = (hooks[event][0]["hooks"][0] for event in ("PreToolUse", "Stop"))
    if agent == "codex":
        tools = [{"matcher": "Bash|apply_patch", "hooks": [tool]}]
        return {"PreToolUse": tools, "PostToolUse": tools, "Stop": [{"hooks": [stop]}]}
    if agent == "gemini":
        tool, stop = (hook | {"name": "testgen", "timeout": hook["timeout"] * 1000} for hook in (tool, stop))
        return {
            "BeforeTool": [{"matcher": f"^({_GEMINI_CHANGES}|{_GEMINI_READS})$", "hooks": [tool]}],
            "AfterTool": [{"matcher": f"^({_GEMINI_CHANGES})$", "hooks": [tool]}],
            "AfterAgent": [{"hooks": [stop]}],
        }
    return hooks


def write_launcher() -> Path:
    """For an agent whose PATH lacks TestGen, with no machine path in the project.

    The hooks and the skill's `testgen.sh` look in its folder after PATH.
    """
    path = home() / "bin" / "testgen"
    write_atomic(path, f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m testgen "$@"\n')
    path.chmod(0o755)
    return path
