"""Collect entities, constraints and ticks from either form, and reconcile them."""

from dataclasses import dataclass, field

from testgen.assumptions.names import NameIndex
from testgen.assumptions.records import Analysis, Assumptions, Constraint, Entity
from testgen.support.errors import InputError

MAX_NAMES = 500
MAX_CELLS = 20_000
_EVERY_ENTITY = {"*", "all", "all entities", "all fields", "every entity", "everything"}
_NO_ENTITY = {"", "-", "none", "n/a"}


@dataclass(frozen=True)
class Ticks:
    """A table as written: its column labels, and the labels ticked in each row."""

    columns: list[str]
    rows: list[tuple[str, list[str]]]


@dataclass
class AsWritten:
    """Assumptions as written, before their names are matched up."""

    entities: list[Entity] = field(default_factory=list)
    constraints: list[Constraint] = field(default_factory=list)
    matrices: list[Ticks] = field(default_factory=list)
    criteria: list[str] = field(default_factory=list)
    interface: str = ""
    analysis: Analysis | None = None
    warnings: list[str] = field(default_factory=list)

    def is_empty(self) -> bool:
        return not (self.entities or self.constraints or self.matrices or self.criteria or self.analysis)


class _Declared:
    """The entities or the constraints. A name that was never declared is added, with a warning."""

    def __init__(self, kind: str, declared: list[tuple[str, str]], warnings: list[str], source: str) -> None:
        self._kind, self._warnings, self._source = kind, warnings, source
        self._any_declared = bool(declared)
        self.descriptions: dict[str, str] = {}
        self.index = NameIndex()
        spellings: dict[str, str] = {}
        for name, description in declared:
            self._declare(spellings.setdefault(name.casefold(), name), description)

    def _declare(self, name: str, description: str) -> None:
        if name not in self.descriptions:
            if len(self.descriptions) >= MAX_NAMES:
                raise InputError(f"{self._source}: more than {MAX_NAMES} {self._kind} names. Split the task.")
            self.descriptions[name] = description
            self.index.add(name)
        elif description not in self.descriptions[name]:
            self._warnings.append(f"The {self._kind} {name!r} is declared twice; both descriptions are kept.")
            self.descriptions[name] = "; ".join(filter(None, (self.descriptions[name], description)))

    def resolve(self, labels: list[str]) -> dict[str, str]:
        """Labels that stand side by side mean different names, so exact ones claim theirs first."""
        found = {label: self.index.same(label) for label in labels}
        return {label: name or self._guess(label, found) for label, name in found.items()}

    def _guess(self, label: str, found: dict[str, str | None]) -> str:
        name = self.index.abbreviated(label, found.values()) if self._any_declared else None
        if not name:
            name = label
            self._declare(name, "")
            if self._any_declared:
                self._warnings.append(f"The {self._kind} {name!r} is used but never declared; it was added.")
        found[label] = name
        return name


def reconcile(written: AsWritten, source: str) -> Assumptions:
    """Match every label to a declared name. Where the matrix and `applies_to` differ, take both."""
    warnings = list(written.warnings)
    entities = _Declared("entity", [(e.name, e.description) for e in written.entities], warnings, source)
    constraints = _Declared(
        "constraint", [(c.id, c.description) for c in written.constraints], warnings, source
    )
    ticked = _ticked(written.matrices, entities, constraints)
    listed = _listed(written.constraints, entities, constraints)
    merged = []
    for id, description in constraints.descriptions.items():
        in_matrix, in_list = ticked.get(id, set()), listed.get(id, set())
        applies_to = tuple(name for name in entities.descriptions if name in in_matrix or name in in_list)
        if written.matrices and in_list and in_matrix != in_list:
            differing = ", ".join(name for name in applies_to if (name in in_matrix) != (name in in_list))
            warnings.append(f"The matrix and applies_to differ for {id!r} on {differing}; both are taken.")
        if not applies_to:
            warnings.append(f"The constraint {id!r} applies to no entity, so it has no cell in the matrix.")
        merged.append(Constraint(id=id, description=description, applies_to=applies_to))
    if sum(len(constraint.applies_to) for constraint in merged) + len(written.criteria) > MAX_CELLS:
        raise InputError(f"{source}: more than {MAX_CELLS:,} ticked cells and criteria. Split the task.")
    return Assumptions(
        entities=tuple(Entity(name=name, description=text) for name, text in entities.descriptions.items()),
        constraints=tuple(merged),
        criteria=tuple(dict.fromkeys(filter(None, written.criteria))),
        interface=written.interface,
        analysis=written.analysis,
        warnings=tuple(dict.fromkeys(warnings)),
    )


def _ticked(matrices: list[Ticks], entities: _Declared, constraints: _Declared) -> dict[str, set[str]]:
    ticked: dict[str, set[str]] = {}
    for matrix in matrices:
        columns, rows = entities.resolve(matrix.columns), constraints.resolve([row for row, _ in matrix.rows])
        for row, labels in matrix.rows:
            ticked.setdefault(rows[row], set()).update(columns[label] for label in labels)
    return ticked


def _listed(declared: list[Constraint], entities: _Declared, constraints: _Declared) -> dict[str, set[str]]:
    listed: dict[str, set[str]] = {}
    for_all = []
    for constraint in declared:
        id = constraints.index.same(constraint.id) or constraint.id
        special = {label for label in constraint.applies_to if label.lower() in _EVERY_ENTITY | _NO_ENTITY}
        special = {label for label in special if not entities.index.same(label)}
        labels = [label for label in constraint.applies_to if label not in special]
        listed.setdefault(id, set()).update(entities.resolve(labels).values())
        for_all += [id] if any(label.lower() in _EVERY_ENTITY for label in special) else []
    return listed | {id: set(entities.descriptions) for id in for_all}
