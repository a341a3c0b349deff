"""Find a description's examples, without a model.

Examples qualify witnesses and become blocking tests, so a misread one costs far more than a missed one.
A spelling that could mean two things gives none. One whose surroundings cast doubt on it is set apart,
for execution to decide.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from testgen.support.markdown import blank, find_tables
from testgen.tasks.examples import code, programs, prose
from testgen.tasks.examples.reading import Found, Reading
from testgen.tasks.examples.sessions import read_session
from testgen.tasks.examples.tables import table_examples
from testgen.tasks.markup import plain_spaces
from testgen.tasks.records import CallExample, CommandExample, Example

_STRUCK_OUT = re.compile(r"(?<!~)~~[^~\n]{1,300}~~|<!--(?:(?!<!--).){0,2000}?-->", re.S)


def find_examples(text: str, solution: str = "solution.py") -> list[Example]:
    """The examples in the order given. `solution` tells which commands and imports mean the solution."""
    return _read(Reading(plain_spaces(text), solution))


def sure_and_doubtful(text: str, solution: str) -> tuple[list[Example], list[Example]]:
    """Those of `find_examples`, and those that it leaves out because they may show a bug or need a condition."""
    reading = Reading(plain_spaces(text), solution)
    sure = _read(reading)
    reading.surroundings.trusting = True
    every = _read(reading) if reading.surroundings.has_doubted else []
    settled = set(map(_claim, sure))
    return sure, [example for example in every if _claim(example) not in settled]


def unread_examples(text: str, solution: str, read: Collection[str]) -> list[str]:
    """The lines that show a call with some result, and gave none of the examples with these quotes."""
    reading = Reading(plain_spaces(text), solution)
    steps = (step for session in code.doctests(reading.text, reading) for step in session if step.output)
    pasted = (reading.text[step.start : step.end].strip() for step in steps)
    shown = [*prose.shown_calls(reading), *((lines.partition("\n")[0], lines) for lines in pasted)]
    lines = (line for source, line in shown if not any(source in quote for quote in read))
    return list(dict.fromkeys(lines))


def _read(reading: Reading) -> list[Example]:
    found = [*programs.runs(reading), *programs.input_blocks(reading), *programs.output_files(reading)]
    # Each reader hides what it has read, so that a looser one cannot take a line out of its context.
    text = blank(reading.text, [match.span() for match in _STRUCK_OUT.finditer(reading.text)])
    for find_sessions in (code.scripts, code.doctests, code.lone_asserts):
        sessions = list(find_sessions(text, reading))
        found += [example for session in sessions for example in read_session(session, reading)]
        text = blank(text, [(step.start, step.end) for session in sessions for step in session])
    tables = list(find_tables(text))
    found += [example for table in tables for example in table_examples(table, reading)]
    text = blank(text, [(row.start, row.start + len(row.line)) for table in tables for row in table])
    for find in (prose.calls, prose.labelled, prose.sentences, prose.pairs):
        found += find(text, reading)
    return _without_sequence_terms(_consistent(found, reading), reading.text)


def _consistent(found: list[Found], reading: Reading) -> list[Example]:
    """Each example once. Two results for one input are both in doubt."""
    groups: dict[object, dict[object, Example]] = defaultdict(dict)
    for _, example in sorted(found, key=lambda entry: entry[0]):
        groups[_claim(example)[0]].setdefault(_claim(example), example)
    kept = (group for group in groups.values() if not reading.surroundings.doubt(len(group) > 1))
    return [example for group in kept for example in group.values()]


def _claim(example: Example) -> tuple[object, str]:
    """The input and the result."""
    if isinstance(example, CallExample):
        return example.call, example.result
    if isinstance(example, CommandExample):
        return (example.args, example.stdin), example.stdout
    return replace(example, quote=""), ""


def _without_sequence_terms(examples: list[Example], text: str) -> list[Example]:
    """`seq(1) = 3` beside `seq(n) = ...` defines a term, if the function is also shown to return a list."""
    calls = [example for example in examples if isinstance(example, CallExample)]
    listing = {example.call.partition("(")[0] for example in calls if example.result.startswith("[")}
    defined = tuple(f"{name}(" for name in listing if re.search(rf"\b{name}\([a-z]\) *(?:=|->)", text))
    terms = {e for e in calls if e.call.startswith(defined) and re.fullmatch(r"-?[\d.]+", e.result)}
    return [example for example in examples if example not in terms]
