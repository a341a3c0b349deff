"""Tests and helpers that need no model: what must exist, and what the task forbids in so many words."""

import builtins
import math
import re
from collections.abc import Iterator

from testgen.assumptions.names import UniqueNames
from testgen.generation.drafts import Piece
from testgen.generation.reading import Reading
from testgen.generation.templates import render
from testgen.support.calls import RAISES, parse_call
from testgen.tasks import Prohibition

_MUTATION = re.compile(
    r"\b(?:modif|mutat|chang|alter)\w* (?:\w+ ){0,3}?`?(?:input|argument|original|given)", re.I
)


def helpers(reading: Reading) -> dict[str, str]:
    """What a draft may use without defining it."""
    subject = reading.subject
    found = {"TASK_ROOT": subject.root_definition()}
    if subject.module:
        found["names_in_solution"] = render("code/names_in_solution", solution=reading.solution)
        found["run_program"] = render("code/run_program", subject=subject)
    return found


def existence_tests(reading: Reading) -> list[Piece]:
    if reading.kind == "program" or (reading.kind != "file" and not reading.functions):
        return []  # any test that runs the program shows that it exists
    name = UniqueNames().take(reading.functions[0].name if reading.functions else "output", "exists")
    source = render("code/existence", name=name, reading=reading)
    return [Piece("existence", source, superficial=True)]


def guarded(reading: Reading, weight: float) -> tuple[Prohibition, ...]:
    """The share of the prohibitions that gets any effort."""
    return reading.prohibitions[: math.ceil(weight * len(reading.prohibitions))]


def prohibition_tests(reading: Reading, weight: float) -> dict[Prohibition, Piece]:
    names = UniqueNames()
    return {
        prohibition: Piece("anti_cheat", "\n\n\n".join(sources), superficial=True)
        for prohibition in guarded(reading, weight)
        if reading.subject.module and (sources := list(_tests_for(prohibition, reading, names)))
    }


def _tests_for(prohibition: Prohibition, reading: Reading, names: UniqueNames) -> Iterator[str]:
    quote = f"Quote: {prohibition.quote}"
    if banned := [*prohibition.modules, *prohibition.names]:
        name = names.take("does not use", " or ".join(banned))
        methods = {
            f".{word}" for word in prohibition.names if "." not in word and not hasattr(builtins, word)
        }
        yield render(
            "code/forbidden_names", name=name, banned=banned, spellings={*banned, *methods}, quote=quote
        )
    if prohibition.third_party and "." not in reading.subject.module:
        name = names.take("uses only the standard library")
        yield render("code/standard_library", name=name, quote=quote, solution=reading.solution)
    calls = (parse_call(example.call) for example in reading.calls if not example.result.startswith(RAISES))
    call = next((c for c in calls if c and any(isinstance(a, list | dict | set) and a for a in c.args)), None)
    if call and not call.keywords and _MUTATION.search(prohibition.quote):
        name = names.take(call.function, "leaves its arguments unchanged")
        yield render("code/unchanged", name=name, call=call, quote=quote)
