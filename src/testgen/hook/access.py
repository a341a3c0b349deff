"""The files that a tool call plainly reads, writes or removes. In doubt, a word is not a path."""

import os

from testgen.hook.wire import HookEvent, patched_files

_PREFIXES = {"sudo", "env", "time", "timeout", "nice", "nohup", "command", "exec", "xargs", "run", "!", "{"}
_PREFIXES |= {"if", "then", "elif", "else", "while", "until", "do"}
_LAUNCHERS = {"uv", "uvx", "poetry", "pipx", "pipenv", "pdm", "conda", "pixi"}
_SETS_VARIABLES = {"export", "declare", "typeset", "readonly", "local", ""}
_OWN_NAMES = ("testgen", "testgen.sh")
_SHELLS = {"sh", "bash", "zsh", "dash"}
_READERS = {"cat", "tac", "nl", "head", "tail", "less", "more", "bat", "od", "xxd", "strings", "base64", "wc"}
_READERS |= {"ls", "tree", "diff", "cmp", "cut", "sort", "cp", "mv", "ln", "rsync", "tar", "zip"}
_READERS |= {"cd", "pushd", "pytest", "source", "."}
_SEARCHERS = {"grep", "egrep", "fgrep", "rg", "ag", "sed", "awk", "jq", "perl"}
"""Their first operand is a pattern or a program."""
_TAKES_COUNT_OR_FILTER = {"-A", "-B", "-C", "-m", "-g", "-t"}
_TAKES_COUNT_OR_FILTER |= {"--glob", "--include", "--exclude", "--exclude-dir"}
_TEXT_ONLY = {"echo", "printf", "export", "test", "["}
_TEXT_ONLY |= {"git", "gh", "docker", "podman", "kubectl", "ssh", "curl"}
_OPENERS = ("open(", "Path(", "listdir(", "scandir(", "walk(", "glob(")
_MAX_DEPTH = 3


class Access:
    """Every path is absolute, with links resolved."""

    def __init__(self, event: HookEvent, cwd: str = "") -> None:
        self._cwd = cwd or event.cwd
        self.reads = self._paths(event.reads)
        self.writes = self._paths(event.writes)
        self.removes: list[str] = []
        self.mentions: list[str] = []
        """Arguments of programs that are not known here. They may be paths."""
        self.testgen: list[tuple[str, list[str]]] = []
        """The folder and the arguments of each TestGen command."""
        self.assignments: list[str] = []
        """Each `NAME=VALUE` that sets a variable."""
        if event.command:
            self._line(event.command, depth=0)

    def _line(self, line: str, depth: int) -> None:
        from testgen.hook.shell import split

        for command in split(line) if depth <= _MAX_DEPTH else ():
            self.reads += self._paths(command.inputs)
            self.writes += self._paths(command.outputs)
            program, *args = _unwrapped(command.words) or [""]
            setting = command.words if program in _SETS_VARIABLES else command.words[: -1 - len(args)]
            self.assignments += [word for word in setting if "=" in word]
            self.reads += self._paths([program] if "/" in program else [])
            self._program(os.path.basename(program), args, command.document, depth)

    def _program(self, name: str, args: list[str], document: str, depth: int) -> None:
        operands = [arg for arg in args if not arg.startswith("-")]
        inline = any(arg.startswith("-") and arg.endswith("c") and arg[1] != "-" for arg in args)
        if name in _OWN_NAMES:
            self.testgen.append((self._cwd, args))
        elif name == "eval":
            self._line(" ".join(args), depth + 1)
        elif name == "apply_patch":
            self.writes += self._paths(patched_files(document or "\n".join(args)))
        elif name in _SHELLS and (inline or not operands):
            self._line(operands[0] if operands else document, depth + 1)
        elif name in _SHELLS:
            self._program(os.path.basename(operands[0]), args[args.index(operands[0]) + 1 :], "", depth)
            self.reads += self._paths(operands[:1])
        elif name.startswith("python") and operands and "-m" in args[: (at := args.index(operands[0]))]:
            self._program(operands[0], args[at + 1 :], document, depth)
        elif name.startswith("python"):
            self.reads += self._paths(
                _opened(document + " ".join(operands)) if inline or document else operands[:1]
            )
            self.mentions += self._paths(operands[1:])
        else:
            self._reads_of(name, args, operands)
            self._changes_of(name, args, operands)

    def _reads_of(self, name: str, args: list[str], operands: list[str]) -> None:
        if name in _READERS:
            self.reads += self._paths(operands)
        elif name in _SEARCHERS:
            self.reads += self._paths(_searched(args))
        elif name == "find":
            end = next((at for at, arg in enumerate(args) if arg.startswith(("-", "(", "!"))), len(args))
            self.reads += self._paths(args[:end])
        elif name not in _TEXT_ONLY:
            self.mentions += self._paths(operands)
        if name in ("cd", "pushd") and operands:
            self._cwd = self._paths(operands[:1])[0]

    def _changes_of(self, name: str, args: list[str], operands: list[str]) -> None:
        if name in ("rm", "unlink"):
            self.removes += self._paths(operands)
        elif name in ("tee", "truncate"):
            self.writes += self._paths(operands)
        elif name in ("sed", "perl") and any(arg.startswith(("-i", "-pi", "--in-place")) for arg in args):
            self.writes += self._paths(_searched(args))
        elif name in ("cp", "mv", "ln") and len(operands) > 1:
            target_first = args[:1] == ["-t"]
            *sources, target = self._paths([*operands[1:], operands[0]] if target_first else operands)
            into = [os.path.join(target, os.path.basename(source)) for source in sources]
            self.writes += into if os.path.isdir(target) else [target]
            self.removes += sources if name == "mv" else []

    def _paths(self, words: list[str]) -> list[str]:
        return [os.path.realpath(os.path.join(self._cwd, self._expanded(word))) for word in words]

    def _expanded(self, word: str) -> str:
        word = word[:4096].replace("\0", "").replace("${PWD}", "$PWD").replace("$PWD", self._cwd)
        for name in ("HOME", "TESTGEN_HOME", "CLAUDE_PROJECT_DIR"):
            if "$" in word and (value := os.environ.get(name)):
                word = word.replace(f"${{{name}}}", value).replace(f"${name}/", f"{value}/")
        return os.path.expanduser(word)


def _unwrapped(words: list[str]) -> list[str]:
    """A command without the keywords, variables and launchers, such as `timeout 60 uv run`, before it."""
    for at, word in enumerate(words):
        if word in _LAUNCHERS and "testgen" in words[at:]:  # as in `uvx --from . testgen`
            return words[len(words) - 1 - words[::-1].index("testgen") :]
        if not (
            word in _PREFIXES
            or word in _LAUNCHERS
            or "=" in word
            or word.startswith("-")
            or word[0].isdigit()
        ):
            return words[at:]
    return []


def _searched(args: list[str]) -> list[str]:
    """The files among the arguments of a program like grep."""
    pairs = list(zip(["", *args], args, strict=False))
    patterned = any(before in ("-e", "-f", "--regexp") for before, _ in pairs) or "--files" in args
    skipped = {"-e", "--regexp", *_TAKES_COUNT_OR_FILTER}
    operands = [arg for before, arg in pairs if not arg.startswith("-") and before not in skipped]
    return operands if patterned else operands[1:]


def _opened(code: str) -> list[str]:
    """The literal paths that a Python one-liner opens or lists."""
    arguments = (rest for opener in _OPENERS for rest in code.split(opener)[1:])
    return [rest[1:].partition(rest[0])[0] for rest in arguments if rest.startswith(("'", '"'))]
