"""The tree of commands, and the real parser with nothing behind it."""

from functools import cache

import typer

from testgen.cli.app import build_app


@cache
def root():
    return typer.main.get_command(build_app())


def commands(command=None, path=()):
    """Every command and group, by the words that reach it."""
    command = command or root()
    found = {path: command}
    for name, child in getattr(command, "commands", {}).items():
        found |= commands(child, (*path, name))
    return found


def parse(words):
    """Check the words after `testgen` as a run would, and return those that name the command."""
    if {"-h", "--help", "--install-completion", "--show-completion"} & set(words):
        words = [word for word in words if not word.startswith("-")]
        assert tuple(words) in commands(), f"there is no command {words}"
        return tuple(words)
    path = max((path for path in commands() if tuple(words[: len(path)]) == path), key=len)
    command, rest = commands()[path], list(words[len(path) :])
    assert not hasattr(command, "commands") or "--version" in rest, f"there is no command {words}"
    command.make_context(" ".join(path), rest)
    return path
