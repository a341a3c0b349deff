"""A task broken into entities, constraints, their matrix, acceptance criteria and an interface."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, computed_field

from testgen.assumptions.names import UniqueNames

FORMAT_VERSION = 1


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, coerce_numbers_to_str=True)


class Entity(_Record):
    """Something that the task reads, makes or changes."""

    name: str = Field(pattern=r"\S")
    description: str = ""
    """What it is, its format and its validation rules."""


class Constraint(_Record):
    """A rule, and the entities that it holds for."""

    id: str = Field(pattern=r"\S")
    description: str = ""
    applies_to: tuple[str, ...] = ()
    """Names of entities: the ticks in this constraint's row of the matrix."""


class Cell(_Record):
    """A ticked cell of the matrix, which gets one test."""

    entity: str
    constraint: str
    test_name: str


class Analysis(_Record):
    """The fields under the older form's TASK ANALYSIS heading."""

    goal: str = ""
    output: str = ""
    constraints: tuple[str, ...] = ()


class Assumptions(_Record):
    """What a task's tests must cover."""

    format_version: Literal[1] = 1
    entities: tuple[Entity, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    criteria: tuple[str, ...] = ()
    """Acceptance criteria. Each gets one test."""
    interface: str = ""
    """The names, signatures, columns and output streams that the description leaves open."""
    analysis: Analysis | None = None
    warnings: tuple[str, ...] = ()
    """What had to be guessed or reconciled while reading."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def cells(self) -> tuple[Cell, ...]:
        """The ticked cells of the matrix, row by row. They follow from each `applies_to`."""
        names = UniqueNames()
        return tuple(
            Cell(entity=entity, constraint=constraint.id, test_name=names.take(entity, constraint.id))
            for constraint in self.constraints
            for entity in constraint.applies_to
        )


def json_schema() -> dict[str, Any]:
    """The content of `assumptions.schema.json`."""
    schema = Assumptions.model_json_schema(mode="serialization")
    del schema["required"]  # only `cells`, which is derived and so may be left out
    says_something = [{"required": [name]} for name in ("entities", "constraints", "criteria", "analysis")]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "anyOf": says_something}
