"""Find a description's examples, without a model.

Examples are the exam for witnesses and become blocking tests, so a misread one costs far more than a
missed one. Wherever a reading is in doubt, there is no example.
"""

import re
from collections import defaultdict
from dataclasses import replace

from testgen.support.markdown import blank
from testgen.tasks.examples.code import doctests, lone_asserts, scripts
from testgen.tasks.examples.inline import inline_examples
from testgen.tasks.examples.labelled import input_output_examples, pair_examples, sentence_examples
from testgen.tasks.examples.reading import Found, Reading
from testgen.tasks.examples.sessions import read_session
from testgen.tasks.examples.tables import table_examples, table_spans
from testgen.tasks.examples.transcripts import command_examples, file_examples, standard_input_examples
from testgen.tasks.markup import plain_spaces
from testgen.tasks.records import CallExample, CommandExample, Example

__all__ = ["find_examples"]

_STRUCK_OUT = re.compile(r"(?<!~)~~[^~\n]{1,300}~~|<!--(?:(?!<!--).){0,2000}?-->", re.S)


def find_examples(text: str, solution: str = "solution.py") -> list[Example]:
    """The examples in the order given. `solution` tells which commands and imports mean the solution."""
    text = plain_spaces(text)
    reading = Reading(text, solution)
    found = [
        *command_examples(text, reading),
        *standard_input_examples(text, reading),
        *file_examples(text, reading),
    ]
    # Each reader hides what it has read, so that a looser one cannot take a line out of its context.
    text = blank(text, [match.span() for match in _STRUCK_OUT.finditer(text)])
    for find_sessions in (scripts, doctests, lone_asserts):
        sessions = list(find_sessions(text, reading))
        found += [example for session in sessions for example in read_session(session, reading)]
        text = blank(text, [(step.start, step.end) for session in sessions for step in session])
    if reading.caveats.has_state:
        # Only a session keeps the order of calls.
        return _consistent(found)
    found += table_examples(text, reading)
    text = blank(text, table_spans(text))
    for find in (inline_examples, input_output_examples, sentence_examples, pair_examples):
        found += find(text, reading)
    return _without_sequence_terms(_consistent(found), reading.text)


def _consistent(found: list[Found]) -> list[Example]:
    """Each example once. An input that is given two different results has none."""
    groups: dict[object, list[Example]] = defaultdict(list)
    for entry in sorted(found, key=lambda entry: entry.position):
        groups[_input(entry.example)].append(entry.example)
    return [group[0] for group in groups.values() if len(set(map(_result, group))) == 1]


def _without_sequence_terms(examples: list[Example], text: str) -> list[Example]:
    """`seq(1) = 3` beside `seq(n) = ...` defines a term, if the function is also shown to return a list."""
    calls = [example for example in examples if isinstance(example, CallExample)]
    listing = {example.call.partition("(")[0] for example in calls if example.result.startswith("[")}
    defined = tuple(f"{name}(" for name in listing if re.search(rf"\b{name}\([a-z]\) *(?:=|->)", text))
    terms = {e for e in calls if e.call.startswith(defined) and re.fullmatch(r"-?[\d.]+", e.result)}
    return [example for example in examples if example not in terms]


def _input(example: Example) -> object:
    if isinstance(example, CallExample):
        return example.call
    if isinstance(example, CommandExample):
        return example.args, example.stdin
    return replace(example, quote="")


def _result(example: Example) -> str:
    if isinstance(example, CallExample):
        return example.result
    return example.stdout if isinstance(example, CommandExample) else ""
