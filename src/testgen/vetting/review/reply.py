"""Read what a reviewer sent back, however it named its keys."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from testgen.support.extract import extract_code, extract_json

MAX_GAPS = 20
_VERDICT_KEYS = r"thorough.*|.*thorough|approved?|sufficient|verdict|ok"
_YES = {"true", "yes", "approved", "approve", "thorough", "thorough_enough", "pass"}
_NO = {"false", "no", "rejected", "reject", "not_thorough", "fail"}


@dataclass(frozen=True)
class Gap:
    """Something a reviewer says is untested, and what it offers to back that."""

    description: str
    quote: str = ""
    cell: str = ""
    wrong_solution: str = ""


@dataclass(frozen=True)
class Review:
    thorough_enough: bool
    gaps: tuple[Gap, ...] = ()
    suggestions: tuple[str, ...] = ()


def parse_review(text: str) -> Review | None:
    """The verdict in a reply, or None if it holds none."""
    found = extract_json(text)
    if not isinstance(found, dict):
        return None
    if len(found) == 1 and isinstance(inner := next(iter(found.values())), dict):
        found = inner
    said = str(_field(found, _VERDICT_KEYS)).strip().lower().replace(" ", "_")
    if said not in _YES | _NO:
        return None
    gaps = _items(_field(found, r".*gaps?(_.*)?|missing.*|issues"))[:MAX_GAPS]
    suggestions = _items(_field(found, r".*suggest.*|recommend.*"))[:MAX_GAPS]
    return Review(said in _YES, tuple(map(_gap, gaps)), tuple(map(_text, suggestions)))


def _gap(item: object) -> Gap:
    if not isinstance(item, dict):
        return Gap(_text(item))
    source = _field(item, r".*solution.*|code|counter_?example")
    code = source if isinstance(source, str) else ""
    return Gap(
        description=_text(
            _field(item, r"description|gap|text|issue|what|why|reason|missing|details?|summary")
        ),
        quote=_text(_field(item, r".*quot.*|requirement")),
        cell=_text(_field(item, r".*cell.*")),
        wrong_solution=extract_code(code) if "```" in code else code,
    )


def _field(record: Mapping[str, Any], pattern: str) -> Any:
    """The first value under a key like this one, in any letter case."""
    spelled = {re.sub(r"(?<=[a-z])(?=[A-Z])|[ -]", "_", key).lower(): value for key, value in record.items()}
    return next((value for key, value in spelled.items() if re.fullmatch(pattern, key)), None)


def _items(value: object) -> list[object]:
    return [item for item in (value if isinstance(value, list) else [value]) if item]


def _text(value: object) -> str:
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]
    return " ".join(" ".join(str(part) for part in parts if part is not None).split())[:1000]
