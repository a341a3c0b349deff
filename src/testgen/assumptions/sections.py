"""Split what a model wrote into the sections of the assumptions, leaving out the prose around them."""

import re
from dataclasses import dataclass, field

from testgen.support.markdown import find_fences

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


def split_sections(text: str) -> list[Section]:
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
