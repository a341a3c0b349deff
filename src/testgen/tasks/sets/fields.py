"""Typed access to the fields of a JSON, TOML or YAML record, with errors that name the field."""

import math
import re
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from testgen.support.errors import InputError

Value = TypeVar("Value")
_LENIENT = ConfigDict(coerce_numbers_to_str=True)
_TEXT: TypeAdapter[str] = TypeAdapter(str, config=_LENIENT)
_TEXTS: TypeAdapter[list[str] | str] = TypeAdapter(list[str] | str, config=_LENIENT)
_NUMBER: TypeAdapter[float] = TypeAdapter(Annotated[float, Field(ge=0, allow_inf_nan=False)])
_FLAG: TypeAdapter[bool] = TypeAdapter(bool)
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
        return self._valid(name, _TEXT, "text")

    def required(self, name: str) -> str:
        if not (value := self.text(name)) or not value.strip():
            raise InputError(f"{self.source}: `{name}` is missing or empty. Add it.")
        return value

    def words(self, name: str) -> tuple[str, ...]:
        value = self._valid(name, _TEXTS, "a list of texts") or []
        return (value,) if isinstance(value, str) else tuple(value)

    def number(self, name: str) -> float | None:
        return self._valid(name, _NUMBER, "a number, zero or more")

    def flag(self, name: str) -> bool | None:
        return self._valid(name, _FLAG, "true or false")

    def megabytes(self, name: str) -> int | None:
        if (text := self.text(name)) is None:
            return None
        if not (size := _SIZE.fullmatch(text.strip())):
            raise self.wrong(name, 'a size such as 2048 or "2G"')
        return math.ceil(float(size[1]) * _MEGABYTES[size[2].upper()])

    def _valid(self, name: str, kind: TypeAdapter[Value], expected: str) -> Value | None:
        try:
            return kind.validate_python(self.values[name]) if self.has(name) else None
        except ValidationError:
            raise self.wrong(name, expected) from None

    def wrong(self, name: str, expected: str) -> InputError:
        return InputError(f"{self.source}: `{name}` must be {expected}. Correct it.")
