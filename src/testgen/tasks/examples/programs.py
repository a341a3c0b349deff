"""Examples that run the solution as a program, or show a file that it writes."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from pathlib import PurePosixPath

from testgen.support.markdown import Fence, find_fences, lines_with_offsets
from testgen.tasks.examples.reading import Found, Reading
from testgen.tasks.paths import last_named_file, named_outputs
from testgen.tasks.records import CommandExample, FileExample

_PROMPT = re.compile(r"([ \t]*+)[$%] (\S.*)")
_PYTHON = re.compile(r"(?:\S*/)?(?:python[\d.]*|py)")
_CHANGES_STATE = re.compile(
    r"-*(?:add|set|put|init|create|new|insert|remove|rm|delete|del|done|update|save|import|push|clear)"
)
_LEFT_OUT = re.compile(r"\.\.\.|…|<[a-z][\w -]*>|\{[a-z_]+\}|\s(?:#|<-|←) ")
_COMPLAINT = re.compile(
    r"^(?:\S+: )?(?:error|usage|traceback|warning|fatal|invalid|cannot)\b|no such file|not found", re.I | re.M
)
_EXACT = re.compile(
    r"\b(?:exactly|contains?|starts?|begins?|first|header|(?:must|should|will) (?:be|read|hold))\b", re.I
)
_HEDGED = re.compile(
    r"\b(?:like|examples?|e\.g|instance|format|form|such as|sample|shape|structure|illustrat\w+|schema"
    r"|if|layout|template)\b",
    re.I,
)


@dataclass
class _Typed:
    start: int
    end: int
    line: str
    output: list[str] = field(default_factory=list)


def runs(reading: Reading) -> Iterator[Found]:
    """Runs of the solution after a `$` prompt, up to the first command that later ones may depend on."""
    text, commands = reading.text, _commands(reading.text)
    shown_files: set[str] = set()
    for command, following in pairwise([*commands, _Typed(0, 0, "")]):
        stdin, args = _invocation(command.line, reading)
        if args is None:
            runs_it = PurePosixPath(reading.solution).name in command.line and ">" not in command.line
            if not runs_it and not re.match(
                r"(?:cat|head|ls|pip|cd|chmod|pytest)\b[^>]*$|echo \$\?", command.line
            ):
                return
            shown_files.update(command.line.split()[1:] if command.line.startswith(("cat", "head")) else ())
            continue
        stdout = "\n".join(command.output).strip("\n")
        failed = following.line.startswith("echo $?") and following.output[:1] != ["0"]
        # A terminal mixes standard error in, and a file shown with `cat` may exist only in the description.
        unsure = reading.surroundings.doubt(
            failed or _COMPLAINT.search(stdout) or _LEFT_OUT.search(stdout) or shown_files.intersection(args)
        )
        if stdout and not unsure and not reading.surroundings.doubts(command.start, command.end):
            quote = text[command.start : command.end].strip()
            yield command.start, CommandExample(args, stdout + "\n", quote, stdin)
        if any(map(_CHANGES_STATE.fullmatch, args[:3])):
            return


def _commands(text: str) -> list[_Typed]:
    commands: list[_Typed] = []
    indent, fenced = None, False
    for offset, line in lines_with_offsets(text):
        if line.lstrip().startswith(("```", "~~~")):
            indent, fenced = None, not fenced
        elif prompt := _PROMPT.match(line):
            indent = prompt[1]
            commands.append(_Typed(offset, offset + len(line), prompt[2].strip()))
        elif indent is None or not (fenced or (line.strip(" \t\"'") and line.startswith(indent))):
            indent = None
        elif commands[-1].line.endswith("\\"):
            commands[-1].line = commands[-1].line[:-1] + line.strip()
        elif line.strip() != "$":
            commands[-1].output.append(line.removeprefix(indent))
            commands[-1].end = offset + len(line)
    return commands


def _invocation(line: str, reading: Reading) -> tuple[str, tuple[str, ...] | None]:
    """Standard input and the arguments, or no arguments if the line is more than one run of the solution."""
    match _words(line):
        case ["echo", text, "|", *words] if "\\" not in text and not re.fullmatch(r"-[neE]+", text):
            stdin = text + "\n"
        case ["printf", text, "|", *words] if not re.search(r"%|\\[^nt]", text):
            stdin = text.replace("\\n", "\n").replace("\\t", "\t")
        case words:
            stdin = ""
    if not any(word and not word.strip("|&;<>()") for word in words):
        match words[1:] if words and _PYTHON.fullmatch(words[0]) else words:
            case ["-m", module, *args] if {module, f"{module}.__main__"} & reading.modules:
                return stdin, tuple(args)
            case [program, *args] if PurePosixPath(program).name == PurePosixPath(reading.solution).name:
                return stdin, tuple(args)
    return "", None


def _words(line: str) -> list[str]:
    """Nothing if the shell would expand part of the line."""
    unquoted = re.sub(r"'[^']*'|\"[^\"$`]*\"", "", line)
    if re.search(r"[$`*?~\[]|\.\.\.", unquoted.partition(" #")[0]):
        return []
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    lexer.commenters = "#" if " #" in unquoted else ""
    try:
        return list(lexer)
    except ValueError:
        return []


def input_blocks(reading: Reading) -> Iterator[Found]:
    """A block of input and a block of output, for a program that reads standard input and takes no option."""
    text = reading.text
    if (
        reading.functions
        or not re.search(r"\bstdin\b|standard input", text, re.I)
        or re.search(r"\s--\w", text)
    ):
        return
    for given, shown in pairwise(find_fences(text)):
        before, between = text[max(0, given.start - 60) : given.start], text[given.end : shown.start]
        if (
            re.search(r"(?im)^\W*(?:sample |example )?(?:input|stdin)[ \d]*\W*\Z", before)
            and re.fullmatch(
                r"(?i)\W*(?:sample |example |expected )?(?:output|stdout)[ \d]*\W*", between[:80]
            )
            and re.search(r"(?i)sample|example", before + reading.surroundings.labels(given.start)[0])
            and not _LEFT_OUT.search(given.body + shown.body)
        ):
            yield (
                given.start,
                CommandExample((), shown.body + "\n", text[given.start : shown.end], given.body + "\n"),
            )


def output_files(reading: Reading) -> Iterator[Found]:
    """A code block introduced as the content of a file that the task produces. Witnesses must confirm these."""
    text = reading.text
    fences = [
        f for f in find_fences(text) if f.language not in ("python", "py", "sh", "bash", "console", "shell")
    ]
    outputs = [path for path in named_outputs(text) if path != reading.solution] if fences else []
    for fence in fences:
        lead_in = reading.surroundings.labels(
            fence.start + len(text[fence.start : fence.end].partition("\n")[0])
        )[1]
        path = last_named_file(text[max(0, fence.start - 300) : fence.start].rpartition("```")[2])
        if not path or path not in outputs or reading.surroundings.is_counter_example(fence.end):
            continue
        is_about_it = PurePosixPath(path).name in lead_in or re.match(r"Its? |The (?:file|report)", lead_in)
        if is_about_it and (lines := _sure_lines(fence, path, lead_in)):
            yield fence.start, FileExample(path, lines, "\n".join(lines))


def _sure_lines(fence: Fence, path: str, lead_in: str) -> tuple[str, ...]:
    """A block that only illustrates has invented values, though a table's header still holds."""
    lines = tuple(takewhile(lambda line: not _LEFT_OUT.search(line), fence.body.strip("\n").split("\n")))
    if not lines or lines[0].startswith("$ ") or path.endswith(".json") or re.search(r"\bnot\b|n't", lead_in):
        return ()
    if _EXACT.search(lead_in) and not _HEDGED.search(lead_in):
        return lines
    is_header = path.endswith((".csv", ".tsv")) and re.fullmatch(
        r"[^\W\d][\w ]*(?:[,;\t][^\W\d][\w ]*)+", lines[0]
    )
    return lines[:1] if is_header else ()
