"""Tests and helpers that need no model: what must exist, and what the task forbids in so many words."""

import builtins
import math
import re
from collections.abc import Iterator

from testgen.assumptions.names import UniqueNames
from testgen.generation.draft.growing import DraftPiece
from testgen.generation.facts import TaskFacts
from testgen.generation.templates import render
from testgen.support.calls import RAISES, parse_call
from testgen.tasks.prohibitions import Prohibition

_MUTATION = re.compile(
    r"\b(?:modif|mutat|chang|alter)\w* (?:\w+ ){0,3}?`?(?:input|argument|original|given)", re.I
)


def helpers(facts: TaskFacts) -> dict[str, str]:
    """What a draft may use without defining it."""
    target = facts.target
    found = {"TASK_ROOT": target.root_definition()}
    if target.module:
        found["names_in_solution"] = render("code/names_in_solution", solution=facts.solution)
        found["run_program"] = render("code/run_program", target=target)
    return found


def existence_tests(facts: TaskFacts) -> list[DraftPiece]:
    if facts.kind == "program" or (facts.kind != "file" and not facts.functions):
        return []  # any test that runs the program shows that it exists
    name = UniqueNames().take(facts.functions[0].name if facts.functions else "output", "exists")
    source = render("code/existence", name=name, facts=facts)
    return [DraftPiece("existence", source, superficial=True)]


def guarded(facts: TaskFacts, weight: float) -> tuple[Prohibition, ...]:
    """The share of the prohibitions that gets any effort."""
    return facts.prohibitions[: math.ceil(weight * len(facts.prohibitions))]


def prohibition_tests(facts: TaskFacts, weight: float) -> dict[Prohibition, DraftPiece]:
    names = UniqueNames()
    return {
        prohibition: DraftPiece("anti_cheat", "\n\n\n".join(sources), superficial=True)
        for prohibition in guarded(facts, weight)
        if facts.target.module and (sources := list(_tests_for(prohibition, facts, names)))
    }


def _tests_for(prohibition: Prohibition, facts: TaskFacts, names: UniqueNames) -> Iterator[str]:
    quote = f"Quote: {prohibition.quote}"
    if banned := [*prohibition.modules, *prohibition.names]:
        name = names.take("does not use", " or ".join(banned))
        methods = {
            f".{word}" for word in prohibition.names if "." not in word and not hasattr(builtins, word)
        }
        yield render(
            "code/forbidden_names", name=name, banned=banned, spellings={*banned, *methods}, quote=quote
        )
    if prohibition.third_party and "." not in facts.target.module:
        name = names.take("uses only the standard library")
        yield render("code/standard_library", name=name, quote=quote, solution=facts.solution)
    calls = (parse_call(example.call) for example in facts.calls if not example.result.startswith(RAISES))
    call = next((c for c in calls if c and any(isinstance(a, list | dict | set) and a for a in c.args)), None)
    if call and not call.keywords and _MUTATION.search(prohibition.quote):
        name = names.take(call.function, "leaves its arguments unchanged")
        yield render("code/unchanged", name=name, call=call, quote=quote)
