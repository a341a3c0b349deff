"""Split what a model wrote into the sections of the assumptions, leaving out the prose around them."""

import re
from dataclasses import dataclass, field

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
_FENCE = re.compile(r"(`{3,}|~{3,}) ?([\w+-]*)")


@dataclass
class Section:
    """The lines under one heading. `kind` is a key of `_TITLES`, or "prose" for everything else."""

    kind: str
    level: int = 0
    lines: list[str] = field(default_factory=list)


def split_sections(text: str) -> list[Section]:
    """Every section in order. A code fence around them all, or around one's content, is dropped."""
    sections = [Section("prose")]
    wrapper = code = ""
    for line in text.expandtabs(4).replace("\u00a0", " ").split("\n"):
        line, current = re.sub(r"^> ?(?!>>)", "", line.rstrip()), sections[-1]
        fence = _FENCE.fullmatch(line.strip())
        if code:
            current.lines.append(line)
            code = "" if fence and fence[0].startswith(code) else code
        elif fence and current.kind == "interface" and (fence[2] or not wrapper or not any(current.lines)):
            current.lines.append(line)
            code = fence[1]
        elif fence:
            sections += [Section("prose")] if wrapper else []
            wrapper = "" if wrapper else fence[1]
        elif section := _opened(line.strip(), current):
            sections.append(section)
        else:
            current.lines.append(line)
    return sections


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
