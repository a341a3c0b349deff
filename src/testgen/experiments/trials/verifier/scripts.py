"""Tell from a verifier's script whether all it does is to install pytest and call it."""

import re
import shlex
from dataclasses import dataclass

_MAX_SCRIPT_CHARS = 20_000
_SEPARATORS = {";", "&&", "||", "|", "\n"}
_INSTALLS = re.compile(
    r"(?:apt|apt-get|apk|dnf|yum) |(?:curl|wget) .*astral\.sh/|(?:pip3?|python[\d.]* -m pip|uv pip) install "
    r"|uv (?:venv|init|add|sync|python|tool install)\b|python[\d.]* -m venv "
)
_HARMLESS = re.compile(
    r"(?:ba)?sh$|(?:source|\.) \S*(?:bin/env|bin/activate|\.cargo/env|\.bashrc)$|set |exit\b|\[\[? |test |true$"
    r"|(?:export )?(?:PATH|DEBIAN_FRONTEND|UV_\w+|PIP_\w+)=\S*$|\w+=\$\?$|fi$|mkdir -p /logs\S*$|rm -rf /var/lib/apt/"
    r"|echo [^>]*$|echo [01](?:\.0)? > /logs/verifier/reward\.txt$"
)
# Terminal-Bench 1 supplied these two scripts to the tasks that lacked them.
_STOCK_SETUP = re.compile(r"(?:source|\.|bash) \S*/setup-uv-pytest\.sh$")
_STOCK_RUN = re.compile(r"(?:source|\.|bash) \S*/run-uv-pytest\.sh$")
_PREFIXES = ("if", "then", "else", "sudo", "DEBIAN_FRONTEND=noninteractive")
_LAUNCHER = re.compile(r"uvx?|python[\d.]*")
_TEST_FOLDER = re.compile(r"\$\{TEST_DIR(?::-[^}]*)?\}|\$TEST_DIR\b")


@dataclass(frozen=True)
class PytestCall:
    arguments: tuple[str, ...] = ("/tests/test_outputs.py", "-rA")
    as_module: bool = False
    """`python -m pytest` can import from the working folder, and `pytest` cannot."""
    folder: str = "."
    installs: bool = True
    """Whether the script needs the network first."""


def only_pytest(script: str) -> PytestCall | None:
    """The script's one call of pytest, or None if it does anything else that could bear on the reward."""
    calls, installs, folder = [], False, "."
    for words in _commands(script) or [["unreadable"]]:
        line = " ".join(words)
        if _INSTALLS.match(line) or _STOCK_SETUP.match(line):
            installs = True
        elif call := PytestCall() if _STOCK_RUN.match(line) else _pytest_call(words):
            calls.append(PytestCall(call.arguments, call.as_module, folder))
            installs |= words[0] in ("uv", "uvx")
        elif words[0] == "cd" and len(words) == 2 and "$" not in line:
            folder = words[1]
        elif not _HARMLESS.match(line):
            return None
    return (
        PytestCall(calls[0].arguments, calls[0].as_module, calls[0].folder, installs)
        if len(calls) == 1
        else None
    )


def _commands(script: str) -> list[list[str]]:
    if len(script) > _MAX_SCRIPT_CHARS:
        return []
    commands: list[list[str]] = [[]]
    for line in _TEST_FOLDER.sub("/tests", script).replace("\\\n", " ").split("\n"):
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        try:
            words = [*lexer, "\n"]
        except ValueError:
            return []
        for word in words:
            if word in _SEPARATORS:
                commands.append([])
            elif commands[-1] or word not in _PREFIXES:
                commands[-1].append(word)
    return [command for command in commands if command]


def _pytest_call(words: list[str]) -> PytestCall | None:
    # In `uvx -w pytest pytest ...` the first is a package.
    places = [
        at for at, word in enumerate(words) if word == "pytest" and words[at - 1] not in ("-w", "--with")
    ]
    if not places or (places[0] and not _LAUNCHER.fullmatch(words[0])):
        return None
    rest = words[places[0] + 1 :]
    arguments = [
        word
        for before, word in zip(["", *rest], rest, strict=False)
        if before != "--ctrf" and not word.startswith("--ctrf")
    ]
    if any(re.search(r"[$`<>*]", word) for word in arguments):
        return None
    return PytestCall(tuple(arguments), as_module="-m" in words[: places[0]])
