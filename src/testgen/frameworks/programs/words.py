"""Take a project's test command apart, keeping its quoting for the shell."""

import re
from collections.abc import Iterable, Iterator, Sequence

from testgen.support.errors import InputError

_WORD = re.compile(
    r"""&&|\|\||[;\n]|(?:'[^']*'|"(?:\\.|[^"\\])*"|\$\([^)]*\)|\\.|[^\s'"&|;]|[&|](?![&|]))+|['"]"""
)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=.*", re.S)

_PLAIN_VALUE = re.compile(r"true|false|\d+%?")


def split(command: str) -> list[list[str]]:
    """The words of each command in a line, up to any pipe or redirection. What follows `||` is left out."""
    commands: list[list[str]] = [[]]
    is_cut = False
    for word in _WORD.findall(command):
        if word in ("'", '"'):
            raise InputError(f"The test command `{command}` has no closing quotation. Correct it.")
        if word in ("&&", ";", "\n"):
            commands, is_cut = [*commands, []], False
        elif not (is_cut := is_cut or bool(re.match(r"\||\d?>", word))):
            commands[-1].append(word)
    return [words for words in commands if words]


def assignments(words: Iterable[str]) -> list[str]:
    return [word for word in words if _ASSIGNMENT.fullmatch(word)]


def arguments(words: Sequence[str], switches: str) -> Iterator[list[str]]:
    """Each option with its value, and each other word alone. `switches` matches the options that need none.

    Taken for a file, the value in `jest -w 2` or `--coverage false` would leave no test to run.
    """
    pending = list(words)
    while pending:
        word = pending.pop(0)
        takes_value = not re.fullmatch(switches, word) or (pending and _PLAIN_VALUE.fullmatch(pending[0]))
        is_open = word.startswith("-") and "=" not in word and takes_value
        yield [word, pending.pop(0)] if is_open and pending and not pending[0].startswith("-") else [word]


def without(given: Iterable[list[str]], unwanted: str) -> list[str]:
    """The options, less those whose name matches."""
    options = (each for each in given if each[0].startswith("-"))
    return [
        word for each in options if not re.fullmatch(unwanted, each[0].partition("=")[0]) for word in each
    ]


def operands(given: Iterable[list[str]]) -> list[str]:
    return [each[0] for each in given if not each[0].startswith("-")]


def after(command: str, *program: str) -> tuple[list[list[str]], list[str], list[str]] | None:
    """The commands before the one that starts this program, its variables, and its arguments."""
    commands = split(command)
    for number, words in enumerate(commands):
        bare = [word.rpartition("/")[2] for word in words if not word.startswith("+")]
        if start := next(
            (n + 1 for n in range(len(bare)) if tuple(bare[n : n + len(program)]) == program), 0
        ):
            return commands[:number], assignments(words[: start - 1]), words[words.index(program[-1]) + 1 :]
    return None
