"""Write assumptions as Markdown."""

import re

from testgen.assumptions.records import Analysis, Assumptions, Constraint
from testgen.support.markdown import fenced
from testgen.support.text import one_line


def render_markdown(assumptions: Assumptions) -> str:
    """The standard form, with only the sections that have content."""
    sections = {
        "TASK ANALYSIS": _analysis(assumptions.analysis) if assumptions.analysis else [],
        "ENTITIES": [_item(entity.name, entity.description) for entity in assumptions.entities],
        "CONSTRAINTS": [_constraint(constraint) for constraint in assumptions.constraints],
        "MATRIX": _matrix(assumptions) if assumptions.cells else [],
        "ACCEPTANCE CRITERIA": [f"{n}. {one_line(text)}" for n, text in enumerate(assumptions.criteria, 1)],
        "INTERFACE": [fenced(assumptions.interface)] if assumptions.interface else [],
    }
    return "\n".join("\n".join([f"### {title}", *lines, ""]) for title, lines in sections.items() if lines)


def _analysis(analysis: Analysis) -> list[str]:
    fields = {"Goal": analysis.goal, "Output": analysis.output}
    lines = [f"**{name}**: {one_line(text)}" for name, text in fields.items() if text]
    constraints = [f"- {one_line(text)}" for text in analysis.constraints]
    return [*lines, "**Constraints**:", *constraints] if constraints else lines


def _name(name: str) -> str:
    """Backticks keep a name whole when it holds what would otherwise end it."""
    return f"`{one_line(name)}`" if re.search(r"[:：;,，、(—]| [-–]", name) else one_line(name)


def _item(name: str, description: str) -> str:
    return f"- {_name(name)}: {one_line(description)}".rstrip()


def _constraint(constraint: Constraint) -> str:
    applies_to = (
        f"applies_to: [{', '.join(map(_name, constraint.applies_to))}]" if constraint.applies_to else ""
    )
    return _item(constraint.id, ", ".join(filter(None, (constraint.description, applies_to))))


def _matrix(assumptions: Assumptions) -> list[str]:
    names = [entity.name for entity in assumptions.entities]
    rows = [["Constraint", *names], ["---"] * (len(names) + 1)]
    rows += [
        [c.id, *("✓" if name in c.applies_to else "" for name in names)] for c in assumptions.constraints
    ]
    return ["| " + " | ".join(one_line(cell).replace("|", "\\|") for cell in row) + " |" for row in rows]
