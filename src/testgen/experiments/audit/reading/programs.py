"""Find the program that a shell command runs, behind its launchers, and the files that it names."""

import posixpath
import re
from dataclasses import dataclass

_LAUNCHERS = {"sudo", "env", "time", "timeout", "nice", "nohup", "exec", "stdbuf", "xargs", "run", "tool"}
_LAUNCHERS |= {"uv", "uvx", "poetry", "pipx", "pdm", "hatch", "pipenv", "coverage", "npx"}
_LAUNCHERS |= {"if", "then", "elif", "else", "while", "until", "do", "!", "{"}
_LAUNCHER_VALUES = {"--with", "--from", "--python", "-p", "-w", "--project", "--extra", "--group", "--spec"}
_PYTEST_VALUES = {"-k", "-m", "-p", "-c", "-o", "-n", "-W", "--tb", "--maxfail", "--timeout", "--rootdir"}
_PYTEST_VALUES |= {"--cov", "--deselect", "--ignore", "--junitxml", "--ctrf", "--color", "--durations"}
_TESTGEN_VALUES = {"--tests", "--out", "--solution", "--witnesses", "--answers", "--verdict", "--reason"}
_TESTGEN_VALUES |= {"--model", "--python", "--sandbox", "--assumptions", "--suite", "--task", "--base-url"}
_TESTGEN_VALUES |= {"--decide", "--name", "--depth", "--task-type", "--test-command", "--framework"}
_VALUE_FLAGS = {"pytest": _PYTEST_VALUES, "testgen": _TESTGEN_VALUES}
_SEARCHERS = {"grep", "egrep", "fgrep", "rg", "ag", "sed", "awk", "jq", "perl"}
_SEARCH_VALUES = {"-e", "-f", "-A", "-B", "-C", "-m", "-g", "--regexp", "--expression", "--include", "--glob"}
_PYTHON = re.compile(r"(?:python|pypy)[\d.]*(?:\.exe)?|py|\$\{?PY\w*\}?")
SHELLS = {"sh", "bash", "zsh", "dash"}
_ALIASES = {"testgen.sh": "testgen", "py.test": "pytest", "applypatch": "apply_patch"}
_LITERAL = r"""[rf]?["']([^"'\n]{1,300})["']"""
_ASSIGNED = re.compile(rf"\b(\w{{1,60}}) ?= ?(?:(?:pathlib\.)?Path\()?{_LITERAL}")
_TARGET = rf"(?:{_LITERAL}|(\w{{1,60}}))"
_OPENED = re.compile(rf"""\bopen\( ?{_TARGET} ?(?:, ?(?:mode ?= ?)?["']([rwaxbt+]{{1,3}})["'])?""")
_METHOD = re.compile(rf"(?:Path\({_TARGET}\)|\b(\w{{1,60}}))\.(read|write)_(?:text|bytes)\(")


@dataclass(frozen=True)
class ShellProgram:
    name: str
    """`python` and `sh` only when they run code given in the line; otherwise the script or the module."""
    args: tuple[str, ...] = ()
    script: str = ""

    @property
    def operands(self) -> list[str]:
        skipped = _SEARCH_VALUES if self.name in _SEARCHERS else _VALUE_FLAGS.get(self.name, set())
        pairs = zip(("", *self.args), self.args, strict=False)
        return [arg for before, arg in pairs if not arg.startswith("-") and before not in skipped]

    @property
    def files(self) -> list[str]:
        """Its operands, less the pattern or script of a program like grep or sed."""
        has_pattern = self.name in _SEARCHERS and not self.has("-e", "-f", "--regexp", "--expression")
        return self.operands[1:] if has_pattern else self.operands

    def has(self, *flags: str) -> bool:
        return any(arg.partition("=")[0] in flags for arg in self.args)

    def value(self, flag: str) -> str:
        for before, arg in zip(("", *self.args), self.args, strict=False):
            if before == flag or arg.startswith(f"{flag}="):
                return arg.removeprefix(f"{flag}=")
        return ""


def program_of(words: list[str]) -> ShellProgram:
    for at, (before, word) in enumerate(zip(["", *words], words, strict=False)):
        is_setting = word.startswith("-") or word[:1].isdigit() or re.match(r"\w+=", word)
        if not (is_setting or before in _LAUNCHER_VALUES or posixpath.basename(word) in _LAUNCHERS):
            return _interpreted(word, words[at + 1 :])
    return ShellProgram("")


def _interpreted(path: str, args: list[str]) -> ShellProgram:
    name = posixpath.basename(path)
    is_python = bool(_PYTHON.fullmatch(name))
    if not is_python and name not in SHELLS:
        return ShellProgram(_ALIASES.get(name, name), tuple(args), path)
    kind = "python" if is_python else "sh"
    for at, arg in enumerate(args):
        if arg == "-" or re.fullmatch(r"-[a-zA-Z]*c", arg):
            return ShellProgram(kind, tuple(args[at + 1 : at + 2]) if arg != "-" else ())
        if arg == "-m" and is_python:
            return program_of(args[at + 1 : at + 200])
        if not arg.startswith("-") and args[at - 1 : at] not in (["-W"], ["-X"], ["-o"]):
            script = posixpath.basename(arg)
            return ShellProgram(_ALIASES.get(script, script), tuple(args[at + 1 :]), arg)
    return ShellProgram(kind)


def files_in_python(code: str) -> tuple[list[str], list[str]]:
    """The paths read and the paths written."""
    names = dict(_ASSIGNED.findall(code))
    uses = [
        (text or names.get(name), bool(set(mode) & set("wax+"))) for text, name, mode in _OPENED.findall(code)
    ]
    uses += [
        (text or names.get(inner or name), verb == "write")
        for text, inner, name, verb in _METHOD.findall(code)
    ]
    return [path for path, writes in uses if path and not writes], [
        path for path, writes in uses if path and writes
    ]
