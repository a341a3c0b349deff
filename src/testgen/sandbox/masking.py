"""Keep the values of granted variables out of whatever leaves the sandbox.

This guards against accidents, such as a password in a traceback. Code that encodes a value gets it past.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar
from urllib.parse import quote, unquote

T = TypeVar("T")

_SECRET_NAME = re.compile(r"SECRET|PASS|PWD|TOKEN|KEY|CREDENTIAL|AUTH", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
_SHORTEST, _SHORTEST_PASSWORD = 8, 4
"""Shorter values, such as `1` and `true`, occur in any message, and masking them would give them away."""
_SHORTEST_PIECE, _LONGEST_PIECE = 6, 120
_PROTOCOL_WORD = re.compile(r"[a-z]{1,8}")
_TEST_FUNCTION = re.compile(r"[^\s\[]+::[\w:.]+(?=\[|$)")


class Secrets:
    """Each value is replaced by `<$NAME>`. Those that are `public`, such as a module's name, are not."""

    def __init__(self, variables: Mapping[str, str], public: Callable[[str], bool] = lambda _: False) -> None:
        self._variables = variables
        self._names = {
            form: name
            for name, value in variables.items()
            for part in _secret_parts(name, value)
            if not public(part)
            for form in _forms(part)
        }
        forms = sorted(self._names, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(_pattern, forms))) if forms else None

    def hide(self, data: T) -> T:
        """Text, or anything read from JSON. Statuses and the names of tests stay as they are."""
        hidden: Any = data
        if self._pattern is None:
            return data
        if isinstance(data, str) and not _PROTOCOL_WORD.fullmatch(data):
            start = test.end() if (test := _TEST_FUNCTION.match(data)) else 0
            text = self._pattern.sub(lambda found: f"<${self._names[found[0]]}>", data[start:])
            hidden = data[:start] + self._without_pieces(text)
        elif isinstance(data, list):
            hidden = list(map(self.hide, data))
        elif isinstance(data, dict):
            hidden = {self.hide(key) if "::" in key else key: self.hide(value) for key, value in data.items()}
        return hidden  # type: ignore[no-any-return]

    def _without_pieces(self, text: str) -> str:
        """pytest shortens a long value to `start...end`."""
        parts = text.split("...")
        for index in range(len(parts) - 1):
            for form, name in self._names.items():
                for size in range(min(len(form), _LONGEST_PIECE), _SHORTEST_PIECE - 1, -1):
                    if parts[index].endswith(form[:size]):
                        parts[index] = f"{parts[index][:-size]}<${name}>"
                    if parts[index + 1].startswith(form[-size:]):
                        parts[index + 1] = f"<${name}>{parts[index + 1][size:]}"
        return "...".join(parts)

    def reveal(self, test: str) -> str:
        """The id of a test that has a value as its parameter, on its way back in."""
        return re.sub(r"<\$(\w+)>", lambda found: self._variables.get(found[1], found[0]), test)


def _secret_parts(name: str, value: str) -> Iterator[str]:
    shortest = _SHORTEST_PASSWORD if _SECRET_NAME.search(name) else _SHORTEST
    yield from (part for part in (value, *value.splitlines()) if len(part.strip()) >= shortest)
    passwords = _URL_PASSWORD.findall(value)
    yield from (part for part in (*passwords, *map(unquote, passwords)) if len(part) >= _SHORTEST_PASSWORD)


def _forms(part: str) -> set[str]:
    """The ways in which programs print a value."""
    return {
        part,
        repr(part)[1:-1],
        ascii(part)[1:-1],
        json.dumps(part)[1:-1],
        quote(part, safe="", errors="replace"),
    }


def _pattern(form: str) -> str:
    """A plain word or number counts only where it stands alone."""
    return rf"\b{form}\b" if form.isalpha() or form.isdigit() else re.escape(form)
