"""Typed access to the fields of a JSON, TOML or YAML record, with errors that name the field."""

import math
import re
from pathlib import Path
from typing import Any

from testgen.support.errors import InputError

_SIZE = re.compile(r"(\d{1,12}(?:\.\d+)?) *([KMGT]?)i?B?", re.I)
_MEGABYTES = {"K": 1 / 1024, "": 1, "M": 1, "G": 1024, "T": 1024**2}


class Fields:
    """A record from a file. A field that is missing or null reads as nothing."""

    def __init__(self, values: Any, source: str | Path) -> None:
        if not isinstance(values, dict):
            raise InputError(f"{source}: expected named fields, not {type(values).__name__}. Correct it.")
        self.values: dict[str, Any] = values
        self.source = str(source)

    def has(self, *names: str) -> bool:
        return all(self.values.get(name) is not None for name in names)

    def table(self, name: str) -> "Fields":
        return Fields(self.values.get(name) or {}, f"{self.source}, `{name}`")

    def text(self, name: str) -> str | None:
        value = self.values.get(name)
        if not isinstance(value, str | int | float | None):
            raise self.wrong(name, "text")
        return None if value is None else str(value)

    def required(self, name: str) -> str:
        if not (value := self.text(name)) or not value.strip():
            raise InputError(f"{self.source}: `{name}` is missing or empty. Add it.")
        return value

    def words(self, name: str) -> tuple[str, ...]:
        value = self.values.get(name) or []
        items = value if isinstance(value, list) else [value]
        if not all(isinstance(item, str | int | float) for item in items):
            raise self.wrong(name, "a list of texts")
        return tuple(map(str, items))

    def number(self, name: str) -> float | None:
        if (text := self.text(name)) is None:
            return None
        try:
            number = float(text)
        except ValueError:
            raise self.wrong(name, "a number") from None
        if not math.isfinite(number) or number < 0:
            raise self.wrong(name, "a number, zero or more")
        return number

    def megabytes(self, name: str) -> int | None:
        if (text := self.text(name)) is None:
            return None
        if not (size := _SIZE.fullmatch(text.strip())):
            raise self.wrong(name, 'a size such as 2048 or "2G"')
        return math.ceil(float(size[1]) * _MEGABYTES[size[2].upper()])

    def wrong(self, name: str, expected: str) -> InputError:
        return InputError(f"{self.source}: `{name}` must be {expected}. Correct it.")
