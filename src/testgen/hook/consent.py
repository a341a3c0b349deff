"""What only the user may decide, with or without a task, and the proof that they were asked."""

import os
import time

from testgen.hook.access import Access
from testgen.hook.task import WatchedTask, home, read, write
from testgen.hook.wire import HookEvent, Reply

_GRANTS = {
    "env": "a variable",
    "env-file": "the variables in a file",
    "service": "a service of this machine",
    "network": "the network",
    "probe-services": "their services for probes too, and a probe may write to them",
}
_REPLACE_A_SUITE = ("vet", "answer", "generate", "start")
_SECONDS_TO_ANSWER = 12 * 3600


def ask_user(event: HookEvent, access: Access, task: WatchedTask | None) -> Reply:
    """Put a shell command to the user if it holds a decision of theirs."""
    reasons = [_grant(name, value) for name, value in _settings(access)]
    reasons += [_decision(words, task) for _, words in access.testgen]
    if not any(reasons):
        return {}
    if event.prompts_user:
        write(_note(event), b"\0\0".join(_entry(folder, words) for folder, words in access.testgen))
    return event.leave_to_user(" ".join(dict.fromkeys(filter(None, reasons))))


def forget_question(event: HookEvent) -> None:
    """The command has run, or the user said no and the agent has gone on to another."""
    write(_note(event), None)


def confirmed(workspace: "str | os.PathLike[str]", words: list[str]) -> bool:
    """Whether the user has just allowed this very command, `testgen WORDS`, at a hook's prompt. True only once."""
    folder, wanted = os.path.join(home(), "asked"), _entry(os.fspath(workspace), words)
    for path in (
        os.path.join(folder, name) for name in (os.listdir(folder) if os.path.isdir(folder) else ())
    ):
        entries = (read(path) or b"").split(b"\0\0")
        if wanted in entries and time.time() - os.path.getmtime(path) < _SECONDS_TO_ANSWER:
            entries.remove(wanted)
            write(path, b"\0\0".join(entries) or None)  # In an agent's sandbox, the next hook drops it.
            return True
    return False


def _settings(access: Access) -> list[tuple[str, str]]:
    """What the command sets, by flag or by variable, under the flags' names."""
    assigned = (word.partition("=") for word in access.assignments if word.startswith("TESTGEN_"))
    found = [(name.removeprefix("TESTGEN_").lower().replace("_", "-"), value) for name, _, value in assigned]
    for _, words in access.testgen:
        for word, following in zip(words, [*words[1:], ""], strict=False):
            name, has_value, value = word.partition("=")
            found += [(name[2:], value if has_value else following)] if name.startswith("--") else []
    return found


def _grant(name: str, value: str) -> str:
    if name in _GRANTS:
        return f"this gives the tests {_GRANTS[name]}, which only the user may grant."
    if name == "outside" or (name == "sandbox" and (value == "none" or "$" in value)):
        return "this runs tests outside the sandbox, which only the user may allow."
    return ""


def _decision(words: list[str], task: WatchedTask | None) -> str:
    command, flags = "".join(words[:1]), {word.partition("=")[0] for word in words}
    if command == "appeal" and "--decide" in flags:
        return "only the user decides an appeal, or approves a change to an old test."
    if "--force" in flags and task and task.is_locked and command in ("lock", *_REPLACE_A_SUITE):
        return "this replaces a locked suite, which only the user may decide."
    if "--force" in flags and command == "lock":
        return "this locks a suite that may prove nothing, which only the user may decide."
    return ""


def _note(event: HookEvent) -> str:
    return os.path.join(home(), "asked", event.session or "session")


def _entry(folder: str, words: list[str]) -> bytes:
    """A digest, for the words may hold a secret."""
    import hashlib

    return (
        hashlib.sha256(ascii([os.path.realpath(folder), *filter(None, words)]).encode()).hexdigest().encode()
    )
