"""Put text from other tools, people and models into our Markdown, where it must stay text."""

import re
from collections.abc import Iterable

from testgen.support.templates import templates
from testgen.support.text import clipped

_SLUG_CHARS = 40
_NAMED = 5


def render(template: str, /, **values: object) -> str:
    """One of the files in `templates/`."""
    from testgen.generation.templates import fenced

    found = templates(
        __package__, "templates", line=one_line, quoted=quoted, fenced=fenced, some=some, clipped=clipped
    )
    return found.get_template(f"{template}.j2").render(values).strip() + "\n"


def one_line(text: str, width: int = 400) -> str:
    return clipped(" ".join(text[: 20 * width].split()), width)


def quoted(text: str) -> str:
    """A block quote, in which no line can pass for one of our headings or targets."""
    return "\n".join(f"> {line}".rstrip() for line in text.strip().splitlines())


def some(names: Iterable[str]) -> str:
    listed = list(names)
    more = f" and {len(listed) - _NAMED} more" if listed[_NAMED:] else ""
    return ", ".join(listed[:_NAMED]) + more


def slug(text: str) -> str:
    words = re.sub(r"[\W_]+", "-", text[:200].lower()).strip("-")
    return words if len(words) <= _SLUG_CHARS else words[: _SLUG_CHARS + 1].rsplit("-", 1)[0]
