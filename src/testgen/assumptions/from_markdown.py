"""Read assumptions written in Markdown, in either form."""

import re
import textwrap

from testgen.assumptions.draft import Draft
from testgen.assumptions.items import (
    list_items,
    name_and_description,
    plain_name,
    split_applies_to,
    split_names,
)
from testgen.assumptions.records import Analysis, Constraint, Entity
from testgen.assumptions.sections import Section, split_sections
from testgen.assumptions.tables import is_matrix, read_matrix, read_tables
from testgen.support.markdown import find_fences

_FIELD = re.compile(
    r"\s*(?:[-*] )?(?:#+ )?[*_]{0,2}(goal|outputs?|constraints?)(?:[*_]{0,2}[:：][*_]{0,2}|[*_]{0,2}$)(.*)",
    re.I,
)
_OTHER_FIELD = re.compile(r"(?:[-*] )?\*\*[\w ]{1,30}(?::\*\*|\*\*:)")
_MAX_INTERFACE_CHARS = 50_000


def read_markdown(text: str) -> Draft:
    """What the sections say. A table of ticks counts as the matrix under any heading, or none."""
    draft, sections = Draft(), split_sections(text)
    for section in sections:
        _read_section(section, draft)
    has_heading = any(section.kind == "matrix" and any(read_tables(section.lines)) for section in sections)
    for section in sections:
        if section.kind == "matrix" or not (has_heading or section.kind == "interface"):
            tables = [t for t in read_tables(section.lines) if section.kind == "matrix" or is_matrix(t)]
            # A legend or a summary may follow the matrix.
            draft.matrices += [
                read_matrix(t, draft) for t in [t for t in tables if is_matrix(t)] or tables[:1]
            ]
    return draft


def _read_section(section: Section, draft: Draft) -> None:
    if section.kind == "entities":
        draft.entities += [Entity(name=name, description=text) for name, text, _ in _declared(section)]
    elif section.kind == "constraints":
        draft.constraints += [
            Constraint(id=n, description=text, applies_to=to) for n, text, to in _declared(section)
        ]
    elif section.kind == "criteria":
        draft.criteria += list_items(section.lines)
    elif section.kind == "interface":
        draft.interface = _interface(section.lines) or draft.interface
    elif section.kind == "analysis":
        draft.analysis = _analysis(section.lines) or draft.analysis


def _declared(section: Section) -> list[tuple[str, str, tuple[str, ...]]]:
    """Name, description and `applies_to` of each list item, or of each row if the section is a table."""
    found = []
    for item in list_items(section.lines):
        rest, applies_to = split_applies_to(item)
        found.append((*name_and_description(rest), applies_to))
    tables = [] if found else [table for table in read_tables(section.lines) if not is_matrix(table)]
    for header, *rows in tables:
        column = next((i for i, title in enumerate(header) if "applies" in title.lower()), None)
        for row in rows:
            names = split_names(row[column].strip("[]")) if column else ()
            text = ", ".join(cell for i, cell in enumerate(row) if i and i != column and cell)
            found.append((plain_name(row[0]), text, names))
    return [
        entry
        for entry in found
        if entry[0].strip() and (entry[1] or entry[0].lower() not in ("none", "none.", "n/a"))
    ]


def _interface(lines: list[str]) -> str:
    text = textwrap.dedent("\n".join(lines)).strip("\n")[:_MAX_INTERFACE_CHARS]
    blocks = find_fences(text)
    if blocks and not blocks[0].start and not re.search(r"(?m)^\s*[-*] |`|~~~", text[blocks[0].end :]):
        return blocks[0].body
    return re.sub(r"\n+(?:-{3,}|(?:Let me know|I hope|Would you like).*)\Z", "", text)


def _analysis(lines: list[str]) -> Analysis | None:
    fields: dict[str, list[str]] = {"goal": [], "output": [], "constraint": []}
    current: list[str] = []
    for line in lines:
        if found := _FIELD.match(line):
            current = fields[found[1].lower().removesuffix("s")]
            current.append(found[2].strip())
        elif _OTHER_FIELD.match(line):
            current = []
        else:
            current.append(line)
    first, *rest = fields["constraint"] or [""]
    items = list_items(rest)
    constraints = (first, *items) if items else (_paragraph([first, *rest]),)
    analysis = Analysis(
        goal=_paragraph(fields["goal"]),
        output=_paragraph(fields["output"]),
        constraints=tuple(filter(None, constraints)),
    )
    return analysis if analysis != Analysis() else None


def _paragraph(lines: list[str]) -> str:
    return " ".join("\n".join(lines).strip().partition("\n\n")[0].split())
