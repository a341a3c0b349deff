"""The events that agents send, and the replies that each of them understands."""

import _json  # the scanner behind `json`, without the regular expressions that `json` imports
import os

Reply = dict[str, object]

_MOMENTS = {
    "PreToolUse": "before",
    "BeforeTool": "before",
    "PostToolUse": "after",
    "PostToolUseFailure": "after",
    "AfterTool": "after",
    "Stop": "stop",
    "AfterAgent": "stop",
}
_SHELLS = ("Bash", "Monitor", "run_shell_command")
_WRITERS = ("Write", "Edit", "MultiEdit", "NotebookEdit", "write_file", "replace")
_GLOBBERS = ("Glob", "glob")
_MODES_THAT_PROMPT = ("", "default", "acceptEdits", "plan")
_PATH_KEYS = ("file_path", "notebook_path", "path", "dir_path")
_IN_FLIGHT = ("", "pending", "running")
_TRANSCRIPT_TAIL_BYTES = 1_000_000
_PATCH_MARKS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")


class HookEvent:
    """One event, in the same terms whichever agent sent it. A field of the wrong type counts as missing."""

    def __init__(self, fields: dict[str, object]) -> None:
        self.name = text(fields, "hook_event_name")
        self.moment = _MOMENTS.get(self.name, "")
        self.cwd = text(fields, "cwd") or os.getcwd()
        self.subagent = text(fields, "agent_id") and (text(fields, "agent_type") or "unnamed")
        self.last_message = text(fields, "last_assistant_message") or text(fields, "prompt_response")
        self.was_sent_back = fields.get("stop_hook_active") is True
        jobs = records(fields, "background_tasks")
        self.awaits = [text(job, "type") for job in jobs if text(job, "status") in _IN_FLIGHT]
        """The kind of each job in the background. The agent is woken when one ends."""
        self.session = "".join(filter(str.isalnum, text(fields, "session_id")))[:64]
        named = (os.environ.get(name) for name in ("CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"))
        self.projects = list(filter(None, [*named, text(fields, "workspace_cwd")]))
        self._transcript, self._call = text(fields, "transcript_path"), text(fields, "tool_use_id")
        self._from_codex = "turn_id" in fields
        self._can_ask = self.name == "PreToolUse" and not self._from_codex
        self.prompts_user = self._can_ask and text(fields, "permission_mode") in _MODES_THAT_PROMPT
        """Whether a person sees what is left to the user."""
        self._read_tool(text(fields, "tool_name"), table(fields, "tool_input"))

    def _read_tool(self, tool: str, given: dict[str, object]) -> None:
        paths = [text(given, key) for key in _PATH_KEYS if text(given, key)]
        self.command = text(given, "command") if tool in _SHELLS else ""
        self.reads: list[str] = []
        self.writes: list[str] = []
        if tool in _SHELLS:
            self.cwd = os.path.join(self.cwd, *paths)
        elif tool == "apply_patch":
            self.writes = patched_files(text(given, "command"))
        elif tool in _WRITERS:
            self.writes = paths
        elif tool in _GLOBBERS:
            self.reads = [os.path.join(*paths, text(given, "pattern"))]
        else:
            self.reads = paths + texts(given, "include")

    def places(self) -> list[str]:
        """Where to look for the task. The agent may not have entered the workspace."""
        files = [os.path.dirname(os.path.join(self.cwd, path)) for path in self.writes]
        return [*files, self.cwd]

    def workdir(self) -> str | None:
        """Where a command runs, or None if that cannot be told.

        Some releases of Codex give the conversation's folder as `cwd`, whatever `workdir` the call has.
        """
        if not (self._from_codex and self.command):
            return self.cwd
        for line in _tail(self._transcript).splitlines() if self._call else ():
            call = table(loads(line), "payload") if self._call.encode(errors="replace") in line else {}
            if call.get("call_id") == self._call and "arguments" in call:
                given = text(loads(text(call, "arguments").encode(errors="replace")), "workdir")
                is_applied = self.cwd.endswith(f"/{os.path.normpath(given)}")
                return self.cwd if is_applied else os.path.join(self.cwd, given)
        return None

    def refuse(self, reason: str) -> Reply:
        """Keep a tool from running, or send back an agent that wants to stop."""
        if self.name == "PreToolUse":
            return self._specific(permissionDecision="deny", permissionDecisionReason=f"TestGen: {reason}")
        return {"decision": "block", "reason": f"TestGen: {reason}"}

    def leave_to_user(self, reason: str) -> Reply:
        """Only Claude Code can put a tool call to the user."""
        if self._can_ask:
            return self._specific(permissionDecision="ask", permissionDecisionReason=f"TestGen: {reason}")
        return self.refuse(f"{reason} Ask the user to run this command.")

    def tell_agent(self, message: str) -> Reply:
        """Object to a call that has already run. Only Claude Code keeps its output beside a block."""
        if self.name == "PostToolUse" and not self._from_codex:
            return self.refuse(message)
        return self._specific(additionalContext=f"TestGen: {message}")

    def tell_user(self, message: str) -> Reply:
        return {"systemMessage": f"TestGen: {message}"}

    def _specific(self, **fields: str) -> Reply:
        return {"hookSpecificOutput": {"hookEventName": self.name, **fields}}


def _tail(path: str) -> bytes:
    if not os.path.isfile(path):
        return b""
    try:
        with open(path, "rb") as file:
            file.seek(max(0, os.path.getsize(path) - _TRANSCRIPT_TAIL_BYTES))
            return file.read()
    except OSError:
        return b""


def patched_files(patch: str) -> list[str]:
    """The files that a patch in Codex's format changes."""
    return [line.partition(": ")[2].strip() for line in patch.splitlines() if line.startswith(_PATCH_MARKS)]


def text(fields: dict[str, object], key: str) -> str:
    value = fields.get(key)
    return value if isinstance(value, str) else ""


def table(fields: dict[str, object], key: str) -> dict[str, object]:
    value = fields.get(key)
    return value if isinstance(value, dict) else {}


def texts(fields: dict[str, object], key: str) -> list[str]:
    value = fields.get(key)
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def records(fields: dict[str, object], key: str) -> list[dict[str, object]]:
    value = fields.get(key)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


class _Dialect:
    strict = False
    object_hook = object_pairs_hook = array_hook = None
    parse_float = parse_constant = float
    parse_int = int


def loads(data: bytes) -> dict[str, object]:
    """A JSON object. Anything else gives an empty one."""
    scan = _json.make_scanner(_Dialect)  # type: ignore[arg-type]
    try:
        value, _ = scan(data.decode(errors="replace").lstrip("\ufeff \t\r\n"), 0)
    except (
        StopIteration,
        ValueError,
        RecursionError,
        SystemError,
    ):  # the last: its error class is not loaded
        return {}
    return value if isinstance(value, dict) else {}


def dumps(reply: object) -> str:
    """JSON for a reply, which holds only text and objects."""
    if isinstance(reply, dict):
        return "{" + ", ".join(f"{dumps(key)}: {dumps(value)}" for key, value in reply.items()) + "}"
    return _json.encode_basestring_ascii(str(reply))
