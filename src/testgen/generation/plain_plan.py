"""Assumptions made without a model: each thing that the task asks for, on ordinary and on edge inputs."""

from testgen.assumptions import Assumptions, Constraint, Entity
from testgen.generation.author import Plan
from testgen.generation.reading import Reading
from testgen.support.config.generator import Category

_CONSTRAINTS: dict[Category, tuple[str, str]] = {
    "correctness": ("ordinary inputs", "follows the description on ordinary inputs"),
    "boundary": ("edge cases", "follows the description on the smallest inputs and at its limits"),
}


def plain_plan(reading: Reading) -> Plan:
    functions = () if reading.kind == "program" else reading.functions
    entities = tuple(Entity(name=f.name, description=f.signature) for f in functions) or (
        Entity(name=reading.subject.task.name, description=reading.solution),
    )
    constraints = tuple(
        Constraint(id=id, description=description, applies_to=tuple(entity.name for entity in entities))
        for id, description in _CONSTRAINTS.values()
    )
    interface = "\n".join(function.signature for function in functions)
    assumptions = Assumptions(entities=entities, constraints=constraints, interface=interface)
    return Plan(assumptions, {id: category for category, (id, _) in _CONSTRAINTS.items()})
