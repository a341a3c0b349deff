"""Read a Dockerfile into instructions, and expand their words as a builder does."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from testgen.support.errors import InputError
from testgen.support.files import read_text
from testgen.support.text import clipped, one_line

_HEREDOC = re.compile(r"""(?<!<)<<-?(["']?)([A-Za-z_]\w*)\1""")
_VARIABLE = re.compile(r"\\\$|\$(\w+)|\$\{(\w+)(?::?([-+])([^{}]*))?\}")
_FLAG = re.compile(r"--([\w-]+)(?:=(\S*))?\s+")
_SHOWN_CHARS = 90


@dataclass(frozen=True)
class Instruction:
    place: str
    """The file and line, for messages."""
    keyword: str
    flags: Mapping[str, str]
    text: str
    """What follows the flags, with any here-documents."""

    def __str__(self) -> str:
        return clipped(one_line(f"{self.keyword} {self.text}"), _SHOWN_CHARS)

    @property
    def as_list(self) -> list[str] | None:
        """Its arguments, if it is in the JSON form."""
        try:
            words = json.loads(self.text)
        except (ValueError, RecursionError):
            return None
        return words if isinstance(words, list) and words and all(isinstance(w, str) for w in words) else None

    def words(self, variables: Mapping[str, str]) -> list[str]:
        try:
            return [expand(word, variables) for word in self.as_list or shlex.split(self.text)]
        except ValueError as error:
            raise InputError(f"{self.place}: {error} in `{self}`. Correct it.") from None


def read_dockerfile(path: Path) -> list[Instruction]:
    lines = enumerate(read_text(path).split("\n"), 1)
    return [_instruction(f"{path}, line {number}", line, lines) for number, line in lines if _counts(line)]


def base_images(instructions: list[Instruction]) -> list[str]:
    """The images that FROM lines name, as far as their text tells."""
    stages = [step.text.split() for step in instructions if step.keyword == "FROM" and step.text]
    own = {"scratch", *(words[2] for words in stages if len(words) > 2)}
    return [words[0] for words in stages if words[0] not in own and "$" not in words[0]]


def expand(word: str, variables: Mapping[str, str]) -> str:
    def value(match: re.Match[str]) -> str:
        if match[0] == r"\$":
            return "$"
        found = variables.get(match[1] or match[2], "")
        if match[3] == "+":
            return match[4] if found else ""
        return found or match[4] or ""

    return _VARIABLE.sub(value, word)


def _counts(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#")


def _instruction(place: str, first: str, lines: Iterator[tuple[int, str]]) -> Instruction:
    parts = [first.strip()]
    while parts[-1].endswith("\\"):
        parts[-1:] = [parts[-1][:-1], next((line.rstrip() for _, line in lines if _counts(line)), "")]
    keyword, text = [*"".join(parts).split(None, 1), "", ""][:2]
    flags, position = {}, 0
    while flag := _FLAG.match(text, position):
        flags[flag[1]], position = flag[2] or "", flag.end()
    body = [text[position:]]
    for heredoc in _HEREDOC.finditer(text) if keyword.upper() in ("RUN", "COPY", "ADD") else ():
        for _, line in lines:
            body.append(line)
            if line.strip() == heredoc[2]:
                break
    return Instruction(place, keyword.upper(), flags, "\n".join(body))
