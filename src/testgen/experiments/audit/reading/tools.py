"""What a tool call did, under any agent's name for the tool."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

from testgen.agent_cli.transcripts import Call, Result
from testgen.agent_cli.transcripts.events import mappings
from testgen.experiments.audit import paths
from testgen.experiments.audit.reading.actions import Action, Looked, Removed
from testgen.experiments.audit.reading.texts import Texts

_SHELLS = {"bash", "shell", "exec_command", "run_shell_command", "bash_command", "execute_bash", "terminal"}
_SHELLS |= {"shell_command", "local_shell", "run_terminal_cmd", "execute_command", "run_command"}
_WRITERS = {"write", "write_file", "create_file", "write_to_file", "create"}
_EDITORS = {"edit", "multiedit", "notebookedit", "replace", "edit_file", "str_replace", "insert"}
_READERS = {"read", "read_file", "read_many_files", "view", "grep", "grep_search", "search_file_content"}
_LISTERS = {"ls", "glob", "list_directory", "list_dir"}
_MULTIPLEXED = {"str_replace_editor", "str_replace_based_edit_tool", "file_editor"}
SUBAGENTS = {"task", "agent", "spawn_agent", "invoke_agent", "delegate_to_agent", "subagent"}
_REFUSED = re.compile(
    r"<tool_use_error>|PreToolUse|BeforeTool|blocked by|requested permissions|permission to use|requires? approval"
    r"|doesn't want to proceed|Command declined|denied by|was blocked|execution (?:denied|blocked)",
    re.I,
)


def name_of(call: Call) -> str:
    name = re.split(r"__|\.", call.tool.lower())[-1]
    return argument(call.arguments, "command") if name in _MULTIPLEXED else name


def argument(arguments: dict[str, Any], *names: str) -> str:
    return next((value for name in names if isinstance(value := arguments.get(name), str)), "")


def shell_line(call: Call) -> str:
    """The command of a call to a shell, and otherwise nothing."""
    if name_of(call) not in _SHELLS:
        return ""
    words = call.arguments.get("command")
    if isinstance(words, list):
        return shlex.join(map(str, words))
    return argument(call.arguments, "command", "cmd", "keystrokes")


def was_refused(result: Result) -> bool:
    """A hook, a rule or the user stopped the call, so no part of it ran."""
    return (
        result.failed and not result.text.startswith("Exit code") and bool(_REFUSED.search(result.text[:300]))
    )


def file_actions(call: Call, result: Result, folder: str, texts: Texts) -> Iterator[Action]:
    name, arguments = name_of(call), call.arguments
    named = argument(arguments, "file_path", "path", "absolute_path", "filePath", "notebook_path", "dir_path")
    path = paths.join(folder, named or (argument(arguments, "pattern") if name == "glob" else ""))
    if name in _READERS | _LISTERS:
        yield from _read(name, path, result, texts)
    elif result.failed:
        return
    elif name in _WRITERS and named:
        yield from texts.wrote(path, argument(arguments, "content", "file_text", "text") or None)
    elif name in _EDITORS and named:
        for edit in mappings(arguments.get("edits")) or [arguments]:
            new = argument(edit, "new_string", "new_str", "newString", "new_source", "insert_text")
            yield from texts.wrote(path, new, old=argument(edit, "old_string", "old_str", "oldString"))
    elif name == "apply_patch":
        yield from texts.patched(folder, argument(arguments, "input", "patch", "patchText", "command"))
    elif name == "file_change":
        for change in mappings(arguments.get("changes")):
            path = paths.join(folder, argument(change, "path"))
            yield from [Removed(path)] if change.get("kind") == "delete" else texts.wrote(path, None)
    elif name in ("skill", "activate_skill"):
        texts.told.add(result.text)


def _read(name: str, path: str, result: Result, texts: Texts) -> Iterator[Action]:
    found_nothing = re.match(r"No (?:files|matches) found|File does not exist|File not found", result.text)
    opened = name in _READERS and not result.failed and not found_nothing
    if path.endswith("SKILL.md"):
        texts.told.add(result.text)
    elif paths.may_be_hidden(path):
        yield Looked(path, opened)
    elif opened and path not in texts.files:
        texts.read.add(result.text)
