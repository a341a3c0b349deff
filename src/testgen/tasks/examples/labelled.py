"""Examples that give arguments and a result without writing the call."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from testgen.support.calls import Call
from testgen.tasks.examples.inline import stated_example
from testgen.tasks.examples.outcomes import ARROW, MODAL, Outcome, read_claim, read_outcome
from testgen.tasks.examples.reading import Found, Reading
from testgen.tasks.examples.values import read_value
from testgen.tasks.records import Function

_LABEL = r"[*_]{{0,2}}(?:sample |example |expected )?(?:{})(?: \d+)?[*_]{{0,2}}[ \t]*+[:：][*_]{{0,2}}"
_BLOCK_GAP = r"\s{0,200}(?:```\w*\s{1,200})?"
_INPUT = re.compile(r"(?<!\w)" + _LABEL.format("inputs?|arguments?|args|call|输入") + _BLOCK_GAP, re.I)
_OUTPUT = re.compile(
    rf"[`.,;]?\s{{0,200}}(?:```\s{{1,200}})?(?:(?:[-*+|]|{ARROW})[ \t]*+)?"
    + _LABEL.format("output|result|returns?|expected|输出")
    + _BLOCK_GAP,
    re.I,
)
_FOR = re.compile(
    r"\b(?:for|given|with|if|when)[ \t]+(?:(?:the |an? )?(?:input|string|list|argument)[ \t]+(?![=:]))?", re.I
)
_THEN = re.compile(
    r"`?(?:,?\s+(?:the|which|so) [^.\n=:;]{0,60}?)??[,:]?\s*(?:then\s+)?"
    rf"(?:(?:the |your )?(?:expected |correct )?(?:output|result|answer|function|return value)\s+"
    rf"|it\s+|(?=returns?\b|raises?\b|{ARROW}))",
    re.I,
)
_NAME = re.compile(
    r"[ \t]*+(?:[-*] )?`?([^\W\d]\w*)`?[ \t]*+(?:=(?![=>])|:|\bis\b)(?:[ \t]*+\n(?=[ \t]*+\[))?"
)
_SEPARATOR = re.compile(r"`?(?:[ \t]*+(?:, and\b|[,;]|and\b)[ \t]*+\n?|[ \t]*+\n)")
_ITEM = re.compile(r"^[ \t]*+(?:[-*+•]|\d+[.)])?[ \t]*+(?=[`\"'\[({\d“-])", re.M)
_POINTS = re.compile(rf"`?[ \t]*+(?:{ARROW}|(?:{MODAL} )?(?:returns?|gives?|becomes?|raises?)\b)")
_CALL = re.compile(r"`?([^\W\d]\w*\(.{0,2000}\))")
_MAX_ARGUMENTS = 12


@dataclass(frozen=True)
class Argument:
    """A value, under a name if the description gives one."""

    name: str | None
    value: Any


def input_output_examples(text: str, reading: Reading) -> Iterator[Found]:
    """ "Input: x = 1" followed by "Output: 2"."""
    for label in _INPUT.finditer(text):
        written = _CALL.match(text, label.end())
        arguments, end = ([], written.end()) if written else read_arguments(text, label.end())
        if not (output := _OUTPUT.match(text, end)) or not (outcome := _whole_output(text, output.end())):
            continue
        if not written:
            yield from _found(arguments, outcome, label.start(), reading)
        elif not reading.surroundings.doubts(label.start(), outcome.end, outcome.demanded):
            example = stated_example(written[1], outcome, text[label.start() : outcome.end], reading)
            yield from [Found(label.start(), example)] if example else []


def _whole_output(text: str, position: int) -> Outcome | None:
    """A result with more values on the next line is a program's printed output."""
    outcome = read_outcome(text, position)
    rest = text[outcome.end : outcome.end + 200].partition("\n")[2] if outcome else ""
    return None if re.match(r"[ \t]*+-?\d+(?![\d.)])|[ \t]*+[\[(]", rest) else outcome


def sentence_examples(text: str, reading: Reading) -> Iterator[Found]:
    """ "For x = 1, the output should be 2"."""
    for opening in _FOR.finditer(text):
        arguments, end = read_arguments(text, opening.end())
        if not arguments or not (then := _THEN.match(text, end)):
            continue
        function = reading.subject(opening.start())
        # "If n = 0, return 1" in a function of two arguments is a rule, so every one must be named.
        names = {argument.name for argument in arguments} - {None}
        if (
            function
            and names <= set(function.parameters or names)
            and (outcome := read_claim(text, then.end()))
        ):
            yield from _found(arguments, outcome, opening.start(), reading)


def pair_examples(text: str, reading: Reading) -> Iterator[Found]:
    """`"1h" -> 3600` under a heading or lead-in that announces examples. Elsewhere it may be a rule."""
    for item in _ITEM.finditer(text):
        if not reading.surroundings.announces_examples(item.end()):
            continue
        arguments, end = read_arguments(text, item.end(), one_line=True)
        if arguments and _POINTS.match(text, end) and (outcome := read_claim(text, end)):
            yield from _found(arguments, outcome, item.end(), reading)


def read_arguments(text: str, position: int, one_line: bool = False) -> tuple[list[Argument], int]:
    """A list such as `xs = [1, 2], k = 3` or `[1, 2], 3`, and where it ends."""
    arguments: list[Argument] = []
    end = position
    while len(arguments) < _MAX_ARGUMENTS:
        name = _NAME.match(text, position)
        if name and name[1].lower() in ("output", "result", "expected", "returns"):
            break
        start = name.end() if name else position
        # A backtick may open a whole list of arguments or an example, not just this value.
        value = read_value(text, start) or (
            read_value(text, start + 1) if text[start : start + 1] == "`" else None
        )
        if not value:
            break
        arguments.append(Argument(name[1] if name else None, value.value))
        end = value.end
        separator = _SEPARATOR.match(text, end)
        if not separator or ("\n" in separator[0] and (one_line or not name)):
            break
        position = separator.end()
    return arguments, end


def _found(arguments: list[Argument], outcome: Outcome, start: int, reading: Reading) -> Iterator[Found]:
    function = reading.subject(start)
    call = bind(arguments, function, reading) if function and arguments else None
    if call and not reading.surroundings.doubts(start, outcome.end, outcome.demanded):
        example = reading.example(call, outcome, reading.text[start : outcome.end])
        yield from [Found(start, example)] if example else []


def bind(arguments: list[Argument], function: Function, reading: Reading) -> Call | None:
    """The call that passes the arguments, by position where that is certain."""
    parameters, shape = function.parameters, reading.shapes[function.name]
    if len(arguments) == 1 and not arguments[0].name and isinstance(arguments[0].value, tuple):
        if not parameters:
            return None
        if shape.required > 1:
            arguments = [Argument(None, value) for value in arguments[0].value]
    named = {argument.name: argument.value for argument in arguments if argument.name in parameters}
    if len(named) == len(arguments):
        leading = list(takewhile(named.__contains__, parameters))
        rest = tuple((name, named[name]) for name in parameters if name in named and name not in leading)
        call = Call(function.name, tuple(named[name] for name in leading), rest)
    elif all(a.name not in parameters or parameters.index(a.name) == i for i, a in enumerate(arguments)):
        if parameters and any(a.name for a in arguments) and len(arguments) != len(parameters):
            return None
        call = Call(function.name, tuple(argument.value for argument in arguments))
    else:
        return None
    return call if shape.suits(dict(zip(parameters, call.args, strict=False)) | dict(call.keywords)) else None
