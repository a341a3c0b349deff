"""Read assumptions written in Markdown, in either form."""

import re
import textwrap
from dataclasses import dataclass, field

from testgen.assumptions.items import (
    list_items,
    name_and_description,
    plain_name,
    split_applies_to,
    split_names,
)
from testgen.assumptions.reconcile import AsWritten
from testgen.assumptions.records import Analysis, Constraint, Entity
from testgen.assumptions.tables import is_matrix, read_matrix, read_tables
from testgen.support.markdown import find_fences

_FIELD = re.compile(
    r"\s*(?:[-*] )?(?:#+ )?[*_]{0,2}(goal|outputs?|constraints?)(?:[*_]{0,2}[:：][*_]{0,2}|[*_]{0,2}$)(.*)",
    re.I,
)
_OTHER_FIELD = re.compile(r"(?:[-*] )?\*\*[\w ]{1,30}(?::\*\*|\*\*:)")
_MAX_INTERFACE_CHARS = 50_000
_TITLES = {
    "matrix": r"(?:(?:constraints?|entit(?:y|ies)|coverage|test|applicability)[^a-z]{0,3}(?:x |to "
    r"|vs\.? )?){0,2}matrix",
    "entities": r"entit(?:y|ies)",
    "constraints": r"constraints?",
    "interface": r"interfaces?",
    "criteria": r"(?:acceptance[ _])?criteri(?:a|on)",
    "analysis": r"(?:task[ _])?analysis",
}
_HEADING = re.compile(
    r"(?P<level>#{1,6})?[^\w|`-]{0,8}(?:(?:step |part )?\d+[.):] ?)?[*_ ]{0,4}(?:the |key |identified )?(?:"
    + "|".join(f"(?P<{kind}>{title})" for kind, title in _TITLES.items())
    + r")(?: identified| list)?(?: ?\([^()]{0,80}\))?[*_#= ]{0,8}(?:[:：][*_ ]{0,4}(?P<rest>.*))?",
    re.I,
)
_OTHER_HEADING = re.compile(r"(#{1,6}) ")


@dataclass
class Section:
    """The lines under one heading. `kind` is a key of `_TITLES`, or "prose" for everything else."""

    kind: str
    level: int = 0
    lines: list[str] = field(default_factory=list)


def read_markdown(text: str) -> AsWritten:
    """What the sections say. A table of ticks counts as the matrix under any heading, or none."""
    written, sections = AsWritten(), _split_sections(text)
    for section in sections:
        _read_section(section, written)
    has_heading = any(section.kind == "matrix" and any(read_tables(section.lines)) for section in sections)
    for section in sections:
        if section.kind == "matrix" or not (has_heading or section.kind == "interface"):
            tables = [t for t in read_tables(section.lines) if section.kind == "matrix" or is_matrix(t)]
            # A legend or a summary may follow the matrix.
            written.matrices += [
                read_matrix(t, written) for t in [t for t in tables if is_matrix(t)] or tables[:1]
            ]
    return written


def _read_section(section: Section, written: AsWritten) -> None:
    if section.kind == "entities":
        written.entities += [Entity(name=name, description=text) for name, text, _ in _declared(section)]
    elif section.kind == "constraints":
        written.constraints += [
            Constraint(id=n, description=text, applies_to=to) for n, text, to in _declared(section)
        ]
    elif section.kind == "criteria":
        written.criteria += list_items(section.lines)
    elif section.kind == "interface":
        written.interface = _interface(section.lines) or written.interface
    elif section.kind == "analysis":
        written.analysis = _analysis(section.lines) or written.analysis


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


def _split_sections(text: str) -> list[Section]:
    """Every section in order. A code fence around them all, or around one's content, is dropped."""
    sections = [Section("prose")]
    _add_blocks(re.sub(r"(?m)^> ?(?!>>)", "", text.expandtabs(4).replace("\u00a0", " ")), sections, depth=0)
    return sections


def _add_blocks(text: str, sections: list[Section], depth: int) -> None:
    position = 0
    for fence in find_fences(text):
        _add_lines(text[position : fence.start], sections)
        position = fence.end + 1
        if sections[-1].kind == "interface":
            sections[-1].lines += text[fence.start : fence.end].split("\n")
        elif depth < 2:
            _add_blocks(fence.body, sections, depth + 1)
            sections.append(Section("prose"))
    _add_lines(text[position:], sections)


def _add_lines(text: str, sections: list[Section]) -> None:
    for line in text.removesuffix("\n").split("\n"):
        if section := _opened(line.strip(), sections[-1]):
            sections.append(section)
        else:
            sections[-1].lines.append(line.rstrip())


def _opened(line: str, current: Section) -> Section | None:
    if (heading := _HEADING.fullmatch(line)) and not re.match(r"[*+•] ", line):
        kind = next(kind for kind in _TITLES if heading[kind])
        is_plain = not heading["level"] and not heading[kind].isupper()
        # The older form has a bold "Constraints" field, and a sentence may start with "Interface:".
        is_field = (
            current.kind == "analysis" and kind == "constraints" and (is_plain or line.startswith("**"))
        )
        if not is_field and not (is_plain and heading["rest"]):
            return Section(kind, len(heading["level"] or ""), _inline_items(kind, heading["rest"] or ""))
    other = _OTHER_HEADING.match(line)
    is_subheading = other and 0 < current.level < len(other[1])
    is_comment = other and current.kind == "interface" and len(other[1]) == 1
    return Section("prose") if other and not is_subheading and not is_comment else None


def _inline_items(kind: str, rest: str) -> list[str]:
    """What follows the colon in `ENTITIES: sku, quantity`."""
    if kind == "entities" and re.fullmatch(r"[\w -]+(?:,[\w -]+)+", rest):
        return [f"- {name.strip()}" for name in rest.split(",")]
    return [rest] if rest else []
