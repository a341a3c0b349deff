"""Find the statements in a description: doctests, scripts in code blocks, and lone asserts."""

import ast
import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from testgen.support.calls import parse_python
from testgen.support.markdown import find_fences, lines_with_offsets
from testgen.tasks.examples.reading import Reading
from testgen.tasks.examples.results import (
    ANY_ORDER,
    ARROW,
    Shown,
    as_python,
    read_claim,
    read_result,
    read_value,
)
from testgen.tasks.examples.sessions import SessionLine, is_elided
from testgen.tasks.markup import MAX_SPAN, STRING, after_brackets

Session = list[SessionLine]

_PROMPT = re.compile(r"[ \t]*+(?:r?\"\"\"|''')?[ \t]*+(?:>>>|In ?\[[\d ]*\]:)[ \t]?")
_CONTINUATION = re.compile(r"[ \t]*+\.\.\.(?:\.*:)?(?: |$)")
_OUT = re.compile(r"[ \t]*+Out ?\[\d+\]:[ \t]?")
_IPYTHON_ERROR = re.compile(r"-{20,}\s+(\w+) +Traceback ")
_QUOTED_LINE = re.compile(r"^(?: {0,3}> )+(?=[ \t]*+>>> |In ?\[)", re.M)
_BOUNDARY = re.compile(r"[ \t]*+(?:\"\"\"|'''|```|~~~|def |class )")
_DOCSTRING_END = re.compile(r"(?:\"\"\"|''')[ \t]*+$")
_RAISED = re.compile(r"^(?:\w+\.)*([A-Z]\w*)(?::|$)", re.M)
_ASSERT = re.compile(r"(?:^[ \t]*+(?:[-*+] )?|`)(assert[ (])", re.M)
_ARROW_AFTER_CALL = re.compile(
    rf"^(?![ \t]*+(?:async|def) )((?:{STRING}|[^\n#'\"“‘]){{0,500}}?\))(?=[ \t]*+(?:{ARROW}))", re.M
)
_STRING_OR_COMMENT = re.compile(rf"{STRING}|#.*")
_SAYS_VARIES = re.compile(r"\b(?:random|may|might|var(?:y|ies)|wrong|bug|currently|should)\b", re.I)
_MAX_STATEMENT_LINES = 60
_MAX_ASSERTS = 2_000


def doctests(text: str, reading: Reading) -> Iterator[Session]:
    """The steps of each docstring or code block that has Python's or IPython's prompts."""
    lines, index = _unquoted(lines_with_offsets(text)), 0
    session: Session = []
    while index < len(lines):
        if _PROMPT.match(lines[index][1]):
            steps, index = _doctest_steps(lines, index, reading)
            session += steps
            continue
        if session and _BOUNDARY.match(lines[index][1]):
            yield _with_silent_nones(session, reading)
            session = []
        index += 1
    yield _with_silent_nones(session, reading)


def _unquoted(lines: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """A session in a Markdown quotation, with spaces for the marks."""
    unquoted, mark = [], ""
    for offset, line in lines:
        opening = _QUOTED_LINE.match(line)
        mark = opening[0] if opening else mark if line.startswith(mark.rstrip()) else ""
        unquoted.append((offset, (" " * len(mark) + line[len(mark) :])[: len(line)]))
    return unquoted


def _doctest_steps(lines: list[tuple[int, str]], first: int, reading: Reading) -> tuple[Session, int]:
    source, after_source = _doctest_source(lines, first)
    index = after_source
    # A notebook leaves a line before the result.
    if [bool(_OUT.match(line)) for _, line in lines[index : index + 2]] == [False, True]:
        index += not lines[index][1].strip()
    while index < len(lines) and _is_output(lines[index][1]):
        index += 1
    # What stands above `Out[1]:` was printed on the way.
    shown_lines = _OUT.split("\n".join(line for _, line in lines[after_source:index]))[-1]
    output = _DOCSTRING_END.sub("", textwrap.dedent(shown_lines)).strip("\n").rstrip()
    start, end = lines[first][0], lines[index - 1][0] + len(_DOCSTRING_END.sub("", lines[index - 1][1]))
    module = _parse(source, reading)
    if source.startswith("%") or source.endswith("?"):  # IPython's own commands, such as %timeit
        return [], index
    if not module or not module.body or "+SKIP" in source:
        # A gap in the session. It covers no text, so other readers may still make sense of the line.
        return [SessionLine(ast.Expr(ast.Constant(...)), start, start)], index
    *earlier, last = (SessionLine(statement, start, end) for statement in module.body)
    if "+ELLIPSIS" in source and "..." in output:
        return [*earlier, replace(last, output="...")], index
    comment = _comment(source.split("\n")[(last.statement.end_lineno or 1) - 1])
    shown = _doctest_result(output, comment, reading) if output else read_claim(comment, 0)
    return [*earlier, replace(last, shown=shown, output=output)], index


def _doctest_source(lines: list[tuple[int, str]], first: int) -> tuple[str, int]:
    """Lines continue after `...`, or without it while a bracket is open."""
    source, index = _DOCSTRING_END.sub("", _PROMPT.sub("", lines[first][1], count=1)).strip(), first + 1
    while index < min(len(lines), first + _MAX_STATEMENT_LINES):
        line = lines[index][1]
        if dots := _CONTINUATION.match(line):
            source += "\n" + line[dots.end() :]
        elif _is_output(line) and not after_brackets(f"({source})", 0):
            source += "\n" + line
        else:
            break
        index += 1
    return source, index


def _is_output(line: str) -> bool:
    return bool(line.strip()) and not _PROMPT.match(line) and not _BOUNDARY.match(line)


def _doctest_result(output: str, comment: str, reading: Reading) -> Shown | None:
    if output.startswith("Traceback"):
        names = _RAISED.findall(output)
        # A frame in a source file was pasted from a real crash, which is what the task may be to end.
        is_crash = re.search(r'File "[^"<]+\.py", line', output)
        return Shown(exception=names[-1]) if names and not reading.surroundings.doubt(is_crash) else None
    if crash := _IPYTHON_ERROR.match(output):
        return None if reading.surroundings.doubt(crash) else Shown(exception=crash[1])
    shown = read_result(output, 0) or read_claim(output, 0)
    if not shown or reading.surroundings.doubt(_SAYS_VARIES.search(comment)):
        return None
    # Several values in a row were printed, not returned. Prose may follow a result.
    rest = output[shown.end :].partition("\n")[2]
    if (
        read_value(rest, 0)
        or rest.startswith("...")
        or (rest and not re.match(r"\s*(?:#|\w+:|\S+ \S+ )", rest))
    ):
        return None
    return replace(shown, unordered=shown.unordered or bool(ANY_ORDER.search(comment)))


def _with_silent_nones(session: Session, reading: Reading) -> Session:
    """No output means None, if the description speaks of None and shows the function's other results."""
    calls = [
        reading.own_call(s.statement.value) if isinstance(s.statement, ast.Expr) else None for s in session
    ]
    answered = {call.function for call, step in zip(calls, session, strict=True) if call and step.shown}
    if not answered or not re.search(r"\b(?:None|Optional)\b", reading.text):
        return session
    return [
        replace(step, shown=Shown())
        if call and call.function in answered and not (step.output or step.shown)
        else step
        for call, step in zip(calls, session, strict=True)
    ]


def scripts(text: str, reading: Reading) -> Iterator[Session]:
    """The statements outside definitions, and those of each plain test function, in each block of Python."""
    blocks = [
        (text.find("\n", fence.start) + 1, fence.end, fence.body)
        for fence in find_fences(text)
        if fence.language in ("", "python", "py", "python3", "text")
    ]
    for start, end, source in blocks or [(0, len(text), text)]:
        module = _parse(source, reading) or _parse(_ARROW_AFTER_CALL.sub(r"\1  #", source), reading)
        # "Input: 1" happens to be Python too.
        if not module or re.search(r"(?im)^(?:input|output)\w*:", source):
            continue
        lines = [(start + offset, line) for offset, line in lines_with_offsets(text[start:end])]
        for body in _bodies(module):
            yield [_script_step(statement, lines) for statement in body]


def _bodies(module: ast.Module) -> Iterator[list[ast.stmt]]:
    loose: list[ast.stmt] = []
    for node in module.body:
        match node:
            case ast.FunctionDef(name=name, args=ast.arguments(args=[]), decorator_list=[]) if (
                name.startswith("test")
            ):
                yield [*(s for s in loose if isinstance(s, ast.Import | ast.ImportFrom)), *node.body]
            case ast.If(test=ast.Compare(left=ast.Name(id="__name__"))):
                loose += node.body
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                pass
            case ast.Expr(value=ast.Constant() | ast.List() | ast.Dict() | ast.Tuple()):
                # A docstring, or data that another reader will want. A bare `...` is a gap in the script.
                loose += [node] if is_elided(node) else []
            case _:
                loose.append(node)
    yield loose


def _script_step(statement: ast.stmt, lines: list[tuple[int, str]]) -> SessionLine:
    last = min(statement.end_lineno or statement.lineno, len(lines)) - 1
    start, (offset, line) = lines[min(statement.lineno - 1, last)][0], lines[last]
    match statement:
        case ast.With(items=[ast.withitem(context_expr=ast.Call(func=func, args=[kind, *_]))], body=[body]):
            name = ast.unparse(kind).rpartition(".")[2]
            if ast.unparse(func).endswith("raises") and name.isidentifier():
                return SessionLine(body, start, offset + len(line), Shown(exception=name, demanded=True))
    pointed = _ARROW_AFTER_CALL.match(line)
    comment = line[pointed.end() :] if pointed else _comment(line)
    shown = None if isinstance(statement, ast.Assert) else read_claim(comment, 0)
    end = offset + (len(line) - len(comment) + (shown.end if shown else 0))
    return SessionLine(statement, start, end, shown)


def _comment(line: str) -> str:
    """The comment that ends the line, with its `#`."""
    marks = (m for m in _STRING_OR_COMMENT.finditer(line) if m[0].startswith("#"))
    return next((mark[0] for mark in marks), "")


def lone_asserts(text: str, reading: Reading) -> Iterator[Session]:
    """Asserts in docstrings, lists and backticks."""
    for match in islice(_ASSERT.finditer(text), _MAX_ASSERTS):
        start = match.start(1)
        rest = text[start : start + MAX_SPAN]
        lines = re.split("`" if match[0].startswith("`") else r"\n\W*assert", rest)[0].split("\n")
        # The statement goes on while a bracket is open.
        for count in range(1, min(len(lines), _MAX_STATEMENT_LINES) + 1):
            source = _DOCSTRING_END.sub("", "\n".join(lines[:count]))
            if (module := _parse(source, reading)) and module.body and isinstance(module.body[0], ast.Assert):
                yield [SessionLine(module.body[0], start, start + len(source))]
            if module or after_brackets(f"({source})", 0):
                break


def _parse(source: str, reading: Reading) -> ast.Module | None:
    return as_python(parse_python(source), reading.qualifiers)
