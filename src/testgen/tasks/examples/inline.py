"""Examples written as a call and its result: `f(1) -> 2`, "f(1) should return 2" and the like."""

import re
from collections.abc import Iterator

from testgen.tasks.examples.checks import check_line, free_names, is_elided
from testgen.tasks.examples.outcomes import Outcome, read_claim
from testgen.tasks.examples.reading import Found, Reading
from testgen.tasks.examples.values import expression
from testgen.tasks.markup import after_brackets
from testgen.tasks.records import CodeExample, Example

_START = re.compile(r"(?<![\w.])[^\W\d][\w.]{0,120}\(")
_TRAILER = re.compile(r"\.[^\W\d]\w*\(?|\[")
_WRAPPERS = frozenset(
    {"list", "tuple", "set", "dict", "sorted", "len", "str", "round", "sum", "range", "next", "abs"}
)
_PART_OF_MORE = re.compile(
    r"(?:[\w)\]`][ \t]*+[+*/%^×·<]|[\w)\]][ \t]+-|[\d)]|[\w)\]] (?:and|or) not"
    r"|(?<!result )(?<!value )(?<!output )\b(?:of|in|from|by|than|plus|minus|times|on))[ \t]*+`?\Z|-\Z"
)
_LIST_MARK = re.compile(r"[ \t]*+(?:\(?\w{1,2}[.)]|[-*+•>])?[ \t]*+[`*]*")
_MAX_CALLS = 5_000


def inline_examples(text: str, reading: Reading) -> Iterator[Found]:
    """Every call of the solution that is followed by its result."""
    position = 0
    for _ in range(_MAX_CALLS):
        if not (opening := _START.search(text, position)):
            return
        start, end = opening.start(), _expression_end(text, opening.end() - 1)
        position = end or opening.end()
        if not end or not (outcome := read_claim(text, end)) or _is_part_of_more(text, start):
            continue
        if reading.surroundings.doubts(start, outcome.end, outcome.demanded):
            continue
        quote = text[start - (text[start - 1 : start] == "`") : outcome.end]
        if example := stated_example(text[start:end], outcome, quote, reading):
            yield Found(start, example)


def stated_example(source: str, outcome: Outcome, quote: str, reading: Reading) -> Example | None:
    """The example in which an expression has an outcome, if the expression uses only the solution."""
    if not (node := expression(source, reading.qualifiers)):
        return None
    if call := reading.own_call(node):
        # Among several functions, one without arguments reads state that the others set.
        reads_state = not call.values and len(reading.functions) > 1
        return None if reads_state else reading.example(call, outcome, quote)
    names = free_names(node)
    if names.isdisjoint(reading.functions) or names - _WRAPPERS - set(reading.functions) or is_elided(node):
        return None
    code = None if reading.caveats.varies else check_line(node, outcome, reading)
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
