"""Examples in running text: `f(1) -> 2`, "f(1) should return 2", "Input: 1, Output: 2" and the like."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from testgen.support.calls import Call
from testgen.tasks.examples.reading import Found, Reading
from testgen.tasks.examples.results import (
    ARROW,
    MODAL,
    Shown,
    expression,
    leads_to_result,
    read_claim,
    read_result,
    read_value,
)
from testgen.tasks.examples.sessions import check_line, free_names, is_elided
from testgen.tasks.markup import after_brackets
from testgen.tasks.records import CodeExample, Example, Function

Argument = tuple[str | None, Any]
"""A value, after its name if the description gives one."""

_START = re.compile(r"(?<![\w.])[^\W\d][\w.]{0,120}\(")
_TRAILER = re.compile(r"\.[^\W\d]\w*\(?|\[")
_WRAPPERS = {"list", "tuple", "set", "dict", "sorted", "len", "str", "round", "sum", "range", "next", "abs"}
_PART_OF_MORE = re.compile(
    r"(?:[\w)\]`][ \t]*+[+*/%^×·<]|[\w)\]][ \t]+-|[\d)]|[\w)\]] (?:and|or) not"
    r"|(?<!result )(?<!value )(?<!output )\b(?:of|in|from|by|than|plus|minus|times|on))[ \t]*+`?\Z|-\Z"
)
_LIST_MARK = re.compile(r"[ \t]*+(?:\(?\w{1,2}[.)]|[-*+•>])?[ \t]*+[`*]*")
_MAX_CALLS = 5_000
_LABEL = r"[*_]{{0,2}}(?:sample |example |expected )?(?:{})(?: \d+)?[*_]{{0,2}}[ \t]*+[:：][*_]{{0,2}}"
_BLOCK_GAP = r"\s{0,200}(?:```\w*\s{1,200})?"
_INPUT = re.compile(r"(?<!\w)" + _LABEL.format("inputs?|arguments?|args|输入") + _BLOCK_GAP, re.I)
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
_MAX_ARGUMENTS = 12


def calls(text: str, reading: Reading) -> Iterator[Found]:
    """Every call of the solution that is followed by its result."""
    for start, end in _call_spans(text):
        if not (shown := read_claim(text, end)) or _is_part_of_more(text, start):
            continue
        if reading.surroundings.doubts(start, shown.end, shown.demanded):
            continue
        quote = text[start - (text[start - 1 : start] == "`") : shown.end]
        if example := stated_example(text[start:end], shown, quote, reading):
            yield start, example


def shown_calls(reading: Reading) -> Iterator[tuple[str, str]]:
    """Each literal call of the solution that something like a result follows, with the rest of its line."""
    text = reading.text
    for start, end in _call_spans(text):
        node = expression(text[start:end], reading.qualifiers) if leads_to_result(text, end) else None
        if node and (call := reading.own_call(node)) and call.values:
            opening = start - (text[start - 1 : start] == "`")
            yield text[start:end], text[opening:end] + text[end : end + 200].partition("\n")[0].rstrip()


def _call_spans(text: str) -> Iterator[tuple[int, int]]:
    position = 0
    for _ in range(_MAX_CALLS):
        if not (opening := _START.search(text, position)):
            return
        end = _expression_end(text, opening.end() - 1)
        position = end or opening.end()
        if end:
            yield opening.start(), end


def stated_example(source: str, shown: Shown, quote: str, reading: Reading) -> Example | None:
    """The example in which an expression has an outcome, if the expression uses only the solution."""
    if not (node := expression(source, reading.qualifiers)):
        return None
    if call := reading.own_call(node):
        return None if reading.reads_state(call) else reading.example(call, shown, quote)
    names = free_names(node)
    if names.isdisjoint(reading.functions) or names - _WRAPPERS - set(reading.functions) or is_elided(node):
        return None
    code = check_line(node, shown, reading)
    return CodeExample(code, quote) if code else None


def _expression_end(text: str, bracket: int) -> int | None:
    """The end of a call, with any `.method()`, `.attribute` or `[index]` after it."""
    end = after_brackets(text, bracket)
    while end and (trailer := _TRAILER.match(text, end)):
        end = after_brackets(text, trailer.end() - 1) if trailer[0][-1] in "([" else trailer.end()
    return end


def _is_part_of_more(text: str, start: int) -> bool:
    """As in `2 * f(3) = 12` or "the length of f(3) is 2"."""
    line = text[max(0, start - 80) : start].rpartition("\n")[2]
    return not _LIST_MARK.fullmatch(line) and bool(_PART_OF_MORE.search(line))


def labelled(text: str, reading: Reading) -> Iterator[Found]:
    """ "Input: x = 1" followed by "Output: 2"."""
    for label in _INPUT.finditer(text):
        arguments, end = read_arguments(text, label.end())
        output = _OUTPUT.match(text, end)
        if output and (shown := read_result(text, output.end())):
            # A result with more values on the next line is a program's printed output.
            rest = text[shown.end : shown.end + 200].partition("\n")[2]
            if not re.match(r"[ \t]*+-?\d+(?![\d.)])|[ \t]*+[\[(]", rest):
                yield from _found(arguments, shown, label.start(), reading)


def sentences(text: str, reading: Reading) -> Iterator[Found]:
    """ "For x = 1, the output should be 2"."""
    for opening in _FOR.finditer(text):
        arguments, end = read_arguments(text, opening.end())
        if not arguments or not (then := _THEN.match(text, end)):
            continue
        function = reading.function_at(opening.start())
        # "If n = 0, return 1" in a function of two arguments is a rule, so every one must be named.
        names, shown = {name for name, _ in arguments if name}, read_claim(text, then.end())
        if function and shown and names <= set(function.parameters or names):
            yield from _found(arguments, shown, opening.start(), reading)


def pairs(text: str, reading: Reading) -> Iterator[Found]:
    """`"1h" -> 3600` under a heading or lead-in that announces examples. Elsewhere it may be a rule."""
    for item in _ITEM.finditer(text):
        heading, lead_in = reading.surroundings.labels(item.end())
        if not re.search(r"(?i)\bexamples?\b|\be\.g\.", lead_in or heading):
            continue
        arguments, end = read_arguments(text, item.end(), one_line=True)
        if arguments and _POINTS.match(text, end) and (shown := read_claim(text, end)):
            yield from _found(arguments, shown, item.end(), reading)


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
        value = read_value(text, start) or read_value(text, start + text.startswith("`", start))
        if not value:
            break
        arguments.append((name[1] if name else None, value.value))
        end = value.end
        separator = _SEPARATOR.match(text, end)
        if not separator or ("\n" in separator[0] and (one_line or not name)):
            break
        position = separator.end()
    return arguments, end


def _found(arguments: list[Argument], shown: Shown, start: int, reading: Reading) -> Iterator[Found]:
    quote = reading.text[start : shown.end]
    example = bound_example(arguments, reading.function_at(start), shown, quote, reading)
    if example and not reading.surroundings.doubts(start, shown.end, shown.demanded):
        yield start, example


def bound_example(
    arguments: list[Argument], function: Function | None, shown: Shown, quote: str, reading: Reading
) -> Example | None:
    """The example whose call passes the arguments, by position where that is certain."""
    if not function or not arguments:
        return None
    parameters, signature = function.parameters, reading.signatures[function.name]
    match arguments:
        case [(None, tuple(values))] if signature.required > 1 or not parameters:
            if not parameters:
                return None  # one tuple, or several arguments?
            arguments = [(None, value) for value in values]
    named = {name: value for name, value in arguments if name in parameters}
    if len(named) == len(arguments):
        leading = list(takewhile(named.__contains__, parameters))
        rest = tuple((name, named[name]) for name in parameters if name in named and name not in leading)
        call = Call(function.name, tuple(named[name] for name in leading), rest)
    else:
        misplaced = any(
            name in parameters and parameters.index(name) != i for i, (name, _) in enumerate(arguments)
        )
        if misplaced or (
            parameters and any(name for name, _ in arguments) and len(arguments) != len(parameters)
        ):
            return None
        call = Call(function.name, tuple(value for _, value in arguments))
    suits = signature.suits(dict(zip(parameters, call.args, strict=False)) | dict(call.keywords))
    return reading.example(call, shown, quote) if suits else None
