"""Follow a transcript's events once, and keep only what the agent did."""

import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from testgen.agent_cli.transcripts.events import (
    Event,
    Opened,
    Position,
    Replied,
    Said,
    Told,
    ToolCall,
    ToolResult,
    mappings,
)
from testgen.experiments.audit import paths
from testgen.experiments.audit.reading import outputs
from testgen.experiments.audit.reading.actions import (
    Action,
    Deed,
    Described,
    Looked,
    Removed,
    Reviewed,
    Tested,
)
from testgen.experiments.audit.reading.shell import ShellLine
from testgen.experiments.audit.reading.texts import Texts

Order = tuple[int, ...]
_MAX_WAITING_CHARS = 16_000_000
_ASKS_FOR_REVIEW = re.compile(r"review|thorough|critique", re.I)
_IN_BACKGROUND = re.compile(r"Async agent launched|\{\s*\"agent_id\"")
_POLLS = {"bashoutput", "taskoutput", "write_stdin", "read_background_output"}
_WAITS = {"wait", "wait_agent", "taskoutput", "agentoutputtool"}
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


@dataclass(frozen=True)
class History:
    deeds: list[Deed]
    """In the order in which they happened."""
    workspace: str
    """Empty if the transcript never names it."""
    texts: Texts
    end: Position


@dataclass(frozen=True, slots=True)
class _Subagent:
    order: Order
    reviews: bool
    fresh: bool


def read_history(events: Iterable[Event]) -> History:
    follower = _Follower()
    for event in events:
        follower.follow(event)
    return follower.history()


class _Follower:
    def __init__(self) -> None:
        self._texts, self._deeds = Texts(), list[Deed]()
        self._workspace = self._folder = ""
        self._count, self._end = 0, Position("", 0)
        self._waiting: dict[str, tuple[ToolCall, Order, int]] = {}
        self._waiting_chars = 0
        self._last_calls: dict[str, str] = {}
        self._subagents: dict[str, _Subagent] = {}
        self._recorded: set[str] = set()
        self._looked: set[Looked] = set()
        self._unseen_run: int | None = None

    def follow(self, event: Event) -> None:
        self._count += 1
        if _is_further(event.place, self._end):
            self._end = event.place
        match event:
            case Opened(folder=folder) if folder and not self._workspace:
                self._workspace = paths.join("", folder)
            case Told(text=text):
                self._texts.told.add(text)
            case Said():
                self._said(event)
            case ToolCall():
                self._called(event)
            case ToolResult() if event.id in self._waiting:
                self._answered(event)
            case Replied() if event.id in self._subagents:
                self._replied(self._subagents[event.id], event.text, event.place)

    def history(self) -> History:
        for name in [name for name in self._waiting if name not in self._last_calls.values()]:
            self._presume_done(name)
        return History(
            sorted(self._deeds, key=lambda deed: deed.order), self._workspace, self._texts, self._end
        )

    def _order(self, agent: str) -> Order:
        """A subagent's log may be read after the main one. Its deeds belong where it was started."""
        started = self._subagents.get(agent)
        return (*started.order, self._count) if started else (self._count,)

    def _add(self, order: Order, place: Position, action: Action) -> None:
        if isinstance(action, Looked):
            if action in self._looked:
                return
            self._looked.add(action)
        if isinstance(action, Tested):
            self._unseen_run = len(self._deeds) if action.passed is None else None
        self._deeds.append(Deed(order, place, action))

    def _said(self, said: Said) -> None:
        if self._texts.holds_assumptions(said.text):
            self._add(self._order(said.agent), said.place, Described())
        may_review = said.agent not in self._recorded and "thorough" in said.text
        if may_review and (verdict := outputs.review_verdict(said.text)) is not None:
            self._add(self._order(said.agent), said.place, Reviewed(verdict, self._is_fresh(said.agent)))

    def _is_fresh(self, agent: str) -> bool:
        return self._subagents[agent].fresh if agent in self._subagents else bool(agent)

    def _called(self, call: ToolCall) -> None:
        if call.id in self._waiting and self._waiting[call.id][0].arguments != call.arguments:
            self._presume_done(call.id)
        if call.id not in self._waiting:
            size = len(str(call.arguments)) + 500
            self._waiting[call.id] = (call, self._order(call.agent), size)
            self._waiting_chars += size
            self._last_calls[call.place.file] = call.id
        if name_of(call) in SUBAGENTS:
            self._subagents[call.id] = _subagent(call, self._waiting[call.id][1])
        while self._waiting_chars > _MAX_WAITING_CHARS:
            self._presume_done(next(iter(self._waiting)))

    def _presume_done(self, name: str) -> None:
        """The log lost this result, but the agent carried on. Only the last call may never have run."""
        call = self._waiting[name][0]
        self._subagents.pop(name, None)
        self._answered(ToolResult(call.place, name, ""))

    def _answered(self, result: ToolResult) -> None:
        call, order, size = self._waiting.pop(result.id)
        self._waiting_chars -= size
        if name_of(call) in SUBAGENTS and (subagent := self._subagents.get(call.id)):
            self._subagents.update(dict.fromkeys(result.children, subagent))
            in_background = name_of(call) == "spawn_agent" or _IN_BACKGROUND.match(result.text)
            if not result.failed and not in_background:
                self._replied(subagent, result.text, result.place)
            return
        self._late_output(call, result)
        for action in self._actions(call, result):
            self._add(order, result.place if isinstance(action, Tested | Reviewed) else call.place, action)
            if isinstance(action, Reviewed) and call.agent:
                self._recorded.add(call.agent)

    def _actions(self, call: ToolCall, result: ToolResult) -> list[Action]:
        folder = paths.join("", call.folder) if call.folder else self._folder
        if name_of(call) in _WAITS and "thorough" in result.text:
            verdict = outputs.review_verdict(result.text.replace('\\"', '"').replace("\\n", "\n"))
            return [Reviewed(verdict, fresh=True)] if verdict is not None and self._subagents else []
        if not (line := shell_line(call)):
            return list(file_actions(call, result, folder, self._texts))
        if given := argument(call.arguments, "workdir", "dir_path", "directory", "cwd"):
            folder = paths.join(folder, given)
        shell = ShellLine(
            self._texts, folder, result.text, failed=result.failed, by_subagent=self._is_fresh(call.agent)
        )
        actions = list(shell.actions(line)) if not was_refused(result) else []
        if call.tool in ("Bash", "bash_command") and not call.agent:  # these shells stay where they went
            self._folder = "" if "Shell cwd was reset" in result.text else shell.folder
        return actions

    def _late_output(self, call: ToolCall, result: ToolResult) -> None:
        """A run in the background, or one sent to a log, shows its result in a later call."""
        is_poll = name_of(call) in _POLLS or re.search(r"\b(?:cat|tail) ", shell_line(call)[:200])
        if self._unseen_run is None or not is_poll or "pytest" in shell_line(call):
            return
        deed, runs = self._deeds[self._unseen_run], outputs.run_results(outputs.plain(result.text))
        if runs and runs[-1].passed is not None and isinstance(deed.action, Tested):
            seen = replace(deed.action, passed=runs[-1].passed, summary=runs[-1].summary)
            self._deeds[self._unseen_run], self._unseen_run = Deed(deed.order, result.place, seen), None

    def _replied(self, subagent: _Subagent, text: str, place: Position) -> None:
        """The reply ranks before the subagent's own commands, so that what TestGen made of it has the last word."""
        verdict = outputs.review_verdict(text)
        if subagent.reviews or (verdict is not None and "thorough" in text):
            self._add(subagent.order, place, Reviewed(verdict, subagent.fresh))
        elif self._texts.holds_assumptions(text):
            self._add(subagent.order, place, Described())


def _subagent(call: ToolCall, order: Order) -> _Subagent:
    brief = " ".join(value[:2000] for value in call.arguments.values() if isinstance(value, str))
    reviews = (
        bool(_ASKS_FOR_REVIEW.search(brief)) and "test" in brief.lower() and "testgen witness" not in brief
    )
    forked = call.arguments.get("fork_context") is True or call.arguments.get("subagent_type") == "fork"
    return _Subagent(order, reviews, fresh=not forked)


def _is_further(place: Position, end: Position) -> bool:
    """In the main transcript: other files and embedded subagents, whose steps count from 1 again, follow it."""
    return end.file in ("", place.file) and place.line >= end.line and (place.step or 0) >= (end.step or 0)


def name_of(call: ToolCall) -> str:
    name = re.split(r"__|\.", call.tool.lower())[-1]
    return argument(call.arguments, "command") if name in _MULTIPLEXED else name


def argument(arguments: dict[str, Any], *names: str) -> str:
    return next((value for name in names if isinstance(value := arguments.get(name), str)), "")


def shell_line(call: ToolCall) -> str:
    """The command of a call to a shell, and otherwise nothing."""
    if name_of(call) not in _SHELLS:
        return ""
    words = call.arguments.get("command")
    if isinstance(words, list):
        return shlex.join(map(str, words))
    return argument(call.arguments, "command", "cmd", "keystrokes")


def was_refused(result: ToolResult) -> bool:
    """A hook, a rule or the user stopped the call, so no part of it ran."""
    return (
        result.failed and not result.text.startswith("Exit code") and bool(_REFUSED.search(result.text[:300]))
    )


def file_actions(call: ToolCall, result: ToolResult, folder: str, texts: Texts) -> Iterator[Action]:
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


def _read(name: str, path: str, result: ToolResult, texts: Texts) -> Iterator[Action]:
    found_nothing = re.match(r"No (?:files|matches) found|File does not exist|File not found", result.text)
    opened = name in _READERS and not result.failed and not found_nothing
    if path.endswith("SKILL.md"):
        texts.told.add(result.text)
    elif paths.may_be_hidden(path):
        yield Looked(path, opened)
    elif opened and path not in texts.files:
        texts.read.add(result.text)
