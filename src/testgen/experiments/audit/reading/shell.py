"""What a shell line did. One exit status covers all its commands, so each is judged by the output too."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from testgen.experiments.audit import paths
from testgen.experiments.audit.reading import outputs
from testgen.experiments.audit.reading.actions import (
    Action,
    Described,
    Expanded,
    Looked,
    Removed,
    Reviewed,
    Wrote,
)
from testgen.experiments.audit.reading.programs import ShellProgram, files_in_python, program_of
from testgen.experiments.audit.reading.texts import Texts
from testgen.hook.shell import ShellCommand, split

_COMPLAINT = re.compile(
    r"no such file|permission denied|not found|read-only file|is a directory|not a directory|not permitted"
    r"|cannot (?:stat|create|open|access|move)|can't (?:read|open|cd)|no module named|directory nonexistent",
    re.I,
)
_READERS = {"cat", "tac", "nl", "head", "tail", "less", "more", "bat", "od", "xxd", "strings", "base64"}
_READERS |= {"diff"}
_READERS |= {"grep", "egrep", "fgrep", "rg", "ag", "sed", "awk", "jq", "cut", "sort", "pytest", "source"}
_LISTERS = {"ls", "tree", "find", "stat", "wc"}
_COPIERS = {"cp", "mv", "install", "rsync"}
_TYPISTS = {"cat", "tee", "echo", "printf"}
_TEST_RUNNERS = {"pytest", "unittest"}
_NOT_A_RUN = ("--collect-only", "--co", "--version", "--help", "-h", "--fixtures", "--markers")
_SOME_TESTS = ("-k", "--deselect", "--lf", "--last-failed")
_MAX_DEPTH = 3


class ShellLine:
    def __init__(self, texts: Texts, folder: str, output: str, *, failed: bool, by_subagent: bool) -> None:
        self.folder = folder
        self._texts, self._output = texts, outputs.plain(output)
        self._failed, self._by_subagent = failed, by_subagent
        self._variables: dict[str, str] = {}
        self._piped: str | None = None
        self._alone = True

    def actions(self, line: str) -> Iterator[Action]:
        steps = list(self._steps(line, depth=0))
        self._squeezed = re.sub(r"[ \"']", "", line)
        self._alone = sum(program.name not in ("cd", "echo", "head", "tail") for _, program in steps) < 2
        self._drop_echoes(steps)
        self._complaints = [
            line[:500] for line in self._output.split("\n")[-400:] if _COMPLAINT.search(line[:500])
        ]
        self._runs_left = sum(_runs_tests(program) for _, program in steps)
        for index, (command, program) in enumerate(steps):
            ok = not (self._failed and index == len(steps) - 1) and not self._is_missing(program)
            if program.name in ("cd", "pushd") and program.operands:
                if not self._complains_of(program.operands[0], by="cd"):
                    self.folder = self._path(program.operands[0])
                elif "&&" in line:
                    yield Looked(self._path(program.operands[0]), opened=False)
                    return
            yield from self._reads(command, program, ok)
            yield from self._effects(command, program, ok)
            yield from self._redirections(command, program, ok)

    def _steps(self, line: str, depth: int) -> Iterator[tuple[ShellCommand, ShellProgram]]:
        for command in split(line):
            command.words = [self._expanded(word) for word in command.words]
            if all(re.match(r"\w+=|export$", word) for word in command.words):
                self._variables.update(word.partition("=")[::2] for word in command.words)
            program = program_of(command.words)
            if program.name == "sh" and depth < _MAX_DEPTH:
                yield from self._steps("".join(program.args) or command.document, depth + 1)
            yield from [(command, program)] * (program.name != "sh" or bool(command.outputs))

    def _drop_echoes(self, steps: list[tuple[ShellCommand, ShellProgram]]) -> None:
        """What the agent prints itself is its word, not a result."""
        echoed = {" ".join(program.operands) for _, program in steps if program.name == "echo"} - {""}
        lines = self._output.split("\n") if echoed else []
        for text in echoed.intersection(lines):
            lines.remove(text)
            self._output = "\n".join(lines)

    def _reads(self, command: ShellCommand, program: ShellProgram, ok: bool) -> Iterator[Action]:
        words = [*command.inputs, *(program.files if program.name in _READERS | _LISTERS else [])]
        words += program.operands[:-1] if program.name in _COPIERS else []
        words += [program.script] if "/" in program.script and "/bin/" not in program.script else []
        words += (
            files_in_python("".join(program.args) or command.document)[0] if program.name == "python" else []
        )
        for word in words:
            opened = (
                program.name not in _LISTERS
                and not self._complains_of(word)
                and self._saw(command, program, ok)
            )
            if paths.may_be_hidden(path := self._path(word)):
                yield Looked(path, opened)
            elif opened and self._alone and program.name in _READERS and path not in self._texts.files:
                self._texts.read.add(self._output)
            if path.endswith("SKILL.md"):
                self._texts.told.add(self._output)

    def _saw(self, command: ShellCommand, program: ShellProgram, ok: bool) -> bool:
        """With its errors silenced, only the output tells a read from an attempt."""
        if program.name in _COPIERS or set(command.outputs) - {"/dev/null"}:
            return ok and "/dev/null" not in command.outputs
        if "/dev/null" in command.outputs and not self._alone:
            return bool(re.search(r"\bassert\b|\bdef |\d passed|\d failed", self._output))
        return bool(self._output.strip()) and (ok or _runs_tests(program))

    def _effects(self, command: ShellCommand, program: ShellProgram, ok: bool) -> Iterator[Action]:
        given = self._input(command)
        if program.name == "testgen":
            sound = ok and not (self._alone and re.search(r"^Error: ", self._output, re.M))
            run = outputs.Invocation(
                program, self.folder, given or "", self._output, sound, self._by_subagent
            )
            yield from outputs.actions_of(run, self._texts) if not self._is_missing(program) else ()
            if outputs.writes_the_suite(program):  # the next such command needs a report of its own
                self._output = outputs.SUITE_WRITTEN.sub("", self._output, count=1)
        elif _runs_tests(program):
            yield from self._tested(program)
        elif program.name in ("claude", "codex", "gemini"):
            verdict = outputs.review_verdict(self._output)
            yield from [Reviewed(verdict, fresh=True)] * (verdict is not None)
        elif program.name in ("expand_tests.py", "parse_to_json.py") and ok:
            yield from [Described()] * self._texts.holds_assumptions(given or "")
            crashed = re.search(r'File "[^"\n]*expand_tests\.py"|^Error: ', self._output, re.M)
            yield from [Expanded()] * (
                program.name == "expand_tests.py" and not crashed and not program.has("--help")
            )
        elif ok:
            yield from self._changes(program, given)

    def _tested(self, program: ShellProgram) -> Iterator[Action]:
        runs = outputs.run_results(self._output)
        self._runs_left -= 1
        is_script = program.name not in _TEST_RUNNERS
        named = [program.script] if is_script else program.operands if program.name == "pytest" else []
        targets = tuple(self._path(word.partition("::")[0]) for word in named)
        partial = program.has(*_SOME_TESTS) or any("::" in word for word in named)
        if runs:
            run = runs[max(0, len(runs) - 1 - self._runs_left)]
            yield replace(run, targets=targets, partial=partial or run.partial)

    def _changes(self, program: ShellProgram, given: str | None) -> Iterator[Action]:
        name, files = program.name, program.files
        if name == "apply_patch" or name == "patch" or (name == "git" and files[:1] == ["apply"]):
            named = self._texts.files.get(self._path(files[-1])) if files else None
            yield from self._texts.patched(self.folder, named or given or "\n".join(program.args))
        elif name == "python":
            written = files_in_python("".join(program.args) or given or "")[1]
            yield from (Wrote(self._path(word)) for word in written if not self._complains_of(word))
        elif name == "tee":
            for word in files:
                yield from self._write(word, given, append=program.has("-a", "--append"))
        elif name in ("sed", "perl") and any(
            re.match(r"-[a-zA-Z0]{0,3}i|--in-place", arg) for arg in program.args
        ):
            yield from (Wrote(self._path(word)) for word in files if not self._complains_of(word, by=name))
        elif name in _COPIERS and len(files) > 1:
            yield from self._copies(files[:-1], files[-1], name)
        elif name in ("rm", "unlink"):
            yield from (Removed(self._path(word)) for word in files)

    def _copies(self, sources: list[str], target: str, name: str) -> Iterator[Action]:
        for source in sources:
            base = posixpath.basename(source)
            into = target.endswith(("/", ".")) or len(sources) > 1 or ("." in base and "." not in target)
            if not self._complains_of(source, by=name) and not self._complains_of(target, by=name):
                path = self._path(posixpath.join(target, base) if into else target)
                yield from self._texts.wrote(path, self._texts.files.get(self._path(source)))

    def _redirections(self, command: ShellCommand, program: ShellProgram, ok: bool) -> Iterator[Action]:
        text = self._typed(command, program)
        for word in command.outputs if ok or text is None else ():
            if not self._is_missing(program) and (ok or _runs_tests(program)):
                yield from self._write(word, text, append=f">>{word}" in self._squeezed)
        self._piped = None if command.outputs else text

    def _write(self, word: str, text: str | None, *, append: bool) -> Iterator[Action]:
        if (
            word.startswith("/dev/")
            or self._complains_of(word, by="sh:")
            or self._complains_of(word, by="tee")
        ):
            return
        if text is None:
            yield Wrote(self._path(word), captured=True)
        else:
            yield from self._texts.wrote(self._path(word), text, old="" if append else None)

    def _typed(self, command: ShellCommand, program: ShellProgram) -> str | None:
        """What the command prints, where that is the agent's own text."""
        if program.name in ("echo", "printf"):
            return " ".join(program.operands).replace("\\n", "\n")
        if program.name == "cat" and program.operands:
            return self._texts.files.get(self._path(program.operands[0]))
        return self._input(command) if program.name in _TYPISTS else None

    def _input(self, command: ShellCommand) -> str | None:
        if command.inputs:
            return self._texts.files.get(self._path(command.inputs[0]))
        return command.document or self._piped

    def _is_missing(self, program: ShellProgram) -> bool:
        name = re.escape(program.name)
        missing = rf"{name}: (?:command )?not found|not found: {name}$|open file \S*{name}'|named '?{name}'?$"
        return any(re.search(missing, line) for line in self._complaints) or (
            "/" in program.script and self._complains_of(program.script + ":", by="sh:")
        )

    def _complains_of(self, word: str, by: str = "") -> bool:
        return any(word in line and by in line for line in self._complaints)

    def _expanded(self, word: str) -> str:
        known = self._variables | {"PWD": self.folder or "."}
        return re.sub(r"\$\{?(\w+)\}?", lambda found: known.get(found[1], found[0])[:1000], word)

    def _path(self, word: str) -> str:
        return paths.join(self.folder, self._expanded(word))


def _runs_tests(program: ShellProgram) -> bool:
    is_runner = program.name in _TEST_RUNNERS or paths.is_test_file(program.name)
    return is_runner and not program.has(*_NOT_A_RUN)
