"""What an agent may ask of the host's `testgen`. Everything that is not listed is refused."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from testgen.support.errors import InputError
from testgen.support.files import STDIN
from testgen.tasks.layout import inside

Kind = Literal["switch", "text", "path"]


@dataclass(frozen=True)
class _Rule:
    argument: Kind | None = None
    flags: Mapping[str, Kind] = field(default_factory=dict)


# Left out: whatever chooses a program, a sandbox or a model, overrides the lock, or speaks for the user.
_COMMANDS = {
    "start": _Rule("path", {"--solution": "path"}),
    "status": _Rule(),
    "parse": _Rule("path"),
    "expand": _Rule("path"),
    "witness": _Rule("path", {"--clear": "switch"}),
    "vet": _Rule(
        "path",
        {
            "--tests": "path",
            "--witnesses": "path",
            "--out": "path",
            "--solution": "path",
            "--minimize": "switch",
        },
    ),
    "review": _Rule(None, {"--verdict": "path", "--assumptions": "path"}),
    "lock": _Rule(
        None, {"--tests": "path", "--solution": "path", "--editable": "path", "--restore": "switch"}
    ),
    "verify": _Rule(),
    "mutate": _Rule(None, {"--tests": "path", "--solution": "path", "--limit": "text"}),
    "appeal": _Rule("text", {"--reason": "text"}),
    "finish": _Rule(None, {"--abandon": "switch", "--reason": "text"}),
}
_EVERYWHERE: Mapping[str, Kind] = {"--json": "switch", "--help": "switch", "-h": "switch"}
_ALONE = (["--help"], ["-h"], ["--version"])


@dataclass(frozen=True)
class Paths:
    """Turns a path as the agent spells it into one in the host's copy of the workspace."""

    cwd: str
    workdir: str
    mirror: Path

    def __call__(self, path: str) -> str:
        if path == STDIN:
            return path
        relative = posixpath.relpath(posixpath.join(self.cwd, path or "."), self.workdir)
        if relative.partition("/")[0] == ".." or inside(self.mirror, relative) is None:
            raise InputError(
                f"{path}: in a trial, TestGen sees only files below {self.workdir}. "
                "Put the file there, or pass it on standard input with `-`."
            )
        return f"./{relative}" if relative.startswith(("-", "~")) else relative


def permitted(words: Sequence[str], paths: Paths) -> list[str]:
    """The command line to run on the host, written anew so that no value can be taken for a flag."""
    if not words or list(words) in _ALONE:
        return list(words)
    name, rest = words[0], iter(words[1:])
    if name not in _COMMANDS:
        raise InputError(f"`testgen {name}` is not available in a trial. Use one of: {', '.join(_COMMANDS)}.")
    rule = _COMMANDS[name]
    flags: list[str] = []
    arguments: list[str] = []
    for word in rest:
        if word.startswith("-") and word != STDIN:
            flags.append(_flag(name, word, rest, paths))
        elif rule.argument and not arguments:
            arguments += ["--", paths(word) if rule.argument == "path" else word]
        else:
            raise InputError(f"`testgen {name}` does not take {word!r}. See `testgen {name} --help`.")
    return [name, *flags, *arguments]


def _flag(command: str, word: str, rest: Iterator[str], paths: Paths) -> str:
    known = {**_COMMANDS[command].flags, **_EVERYWHERE}
    flag, equals, attached = word.partition("=")
    if flag not in known:
        raise InputError(f"`testgen {command} {flag}` is not available in a trial. Use: {', '.join(known)}.")
    if known[flag] == "switch":
        return flag
    if (value := attached if equals else next(rest, None)) is None:
        raise InputError(f"{flag} needs a value. See `testgen {command} --help`.")
    return f"{flag}={paths(value) if known[flag] == 'path' else value}"
