"""Find the code that a report bears on, from the words of both. No language is parsed.

Files are cut into passages at their definitions. A passage scores for the report's words, the rarer the more, and
most for defining one of them. A file scores likewise, and for a path that the report spells out.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

GAP = "⋮"
"""A line of its own, where lines are left out."""

_WORD = re.compile(r"[A-Za-z_]\w{2,}")
_PART = re.compile(r"[A-Z]?[a-z]{3,}")
_PATH = re.compile(r"\w+(?:[./\\]\w+)+")
DEFINITION = re.compile(
    r"(?m)^(\t?| {0,4})(?:(?:export|default|pub(?:\(\w+\))?|async|const|unsafe) )*"
    r"(?:(?:def|class|function\*?|func(?: \([^)\n]*\))?|fn|struct|impl|interface|enum|trait) "
    r"|(?<=export const )|(?<![ \t])(?:const|type) (?=\w+ (?:=|struct|interface)))(\w+)"
)
_PASSAGE_LINES = 120
"""A longer definition is shown in parts, so that one cannot take all the room."""
_OPENING_LINES = 30
"""Of what comes before a file's first definition. An edit often has to add an import."""
_FILES = 8
_DEFINES, _SPELT_OUT, _IN_PATH = 2.0, 6.0, 2.0
"""What counts beyond a mere use of a word, in units of that word's rarity or, for a path, of the greatest."""
_FILE_SHARE = 2
"""The power of a file's score in that of its passages. Most fixes touch one file, so the best one gets most room."""


@dataclass(frozen=True)
class Passage:
    path: str
    lines: range
    name: str = ""
    owner: int | None = None
    """The line of the class that it is part of."""


class Search:
    def __init__(self, report: str, files: Mapping[str, str]) -> None:
        self._files = files
        asked = Counter(_WORD.findall(report))
        self._uses = {path: _counts(text, asked) for path, text in files.items()}
        holders = Counter(word for uses in self._uses.values() for word in uses)
        self._weights = {
            word: math.log((len(files) + 1) / (holders[word] + 0.5)) * (1 + math.log(times))
            for word, times in asked.items()
        }
        self._parts = {part.lower().removesuffix("s") for part in _PART.findall(report)}
        self._spelt = {re.sub(r"[.\\]", "/", path) for path in _PATH.findall(report)}
        self._in_paths = Counter(part for path in files for part in _parts_of(path))

    def best(self, max_chars: int) -> list[Passage]:
        """The passages that fit, best first."""
        scores = {path: self._file_score(path) for path in self._files}
        files = sorted(scores, key=lambda path: -scores[path])[:_FILES]
        worth = {
            passage: (1 + self._passage_score(passage, lines)) * (1 + scores[path]) ** _FILE_SHARE
            for path in files
            for lines in [self._files[path].split("\n")]
            for passage in _passages(path, lines)
        }
        chosen: list[Passage] = []
        sizes: dict[str, int] = {}
        for passage in sorted(worth, key=lambda passage: -worth[passage]):
            path = passage.path
            size = len(path) + len(self._excerpt(path, [*chosen, passage]))
            if sum((sizes | {path: size}).values()) <= max_chars:
                chosen.append(passage)
                sizes[path] = size
        return chosen

    def excerpts(self, passages: list[Passage]) -> dict[str, str]:
        """By path, in the order of the passages."""
        return {path: self._excerpt(path, passages) for path in dict.fromkeys(p.path for p in passages)}

    def _excerpt(self, path: str, passages: list[Passage]) -> str:
        lines, own = self._files[path].split("\n"), [passage for passage in passages if passage.path == path]
        opening = next(_passages(path, lines)).lines[:_OPENING_LINES]
        shown = {*opening, *(n for p in own for n in p.lines), *(p.owner for p in own)}
        kept = (line if n in shown else GAP for n, line in enumerate(lines) if {n - 1, n} & shown)
        return "\n".join(kept).strip("\n")

    def _file_score(self, path: str) -> float:
        text, uses = self._files[path], self._uses[path]
        defined = {found[2] for found in DEFINITION.finditer(text)}
        used = sum(self._weights[word] * _saturated(times, len(text), 15_000) for word, times in uses.items())
        rarest = math.log(len(self._files) + 1)
        alike = sum(rarest - math.log(self._in_paths[part]) for part in _parts_of(path) & self._parts)
        defines = sum(self._weights[word] for word in uses if word in defined)
        return used + _DEFINES * defines + _IN_PATH * alike + _SPELT_OUT * rarest * self._is_spelt_out(path)

    def _is_spelt_out(self, path: str) -> bool:
        """As in a traceback or an import: its last two parts, at least."""
        tail = "/".join(path.rpartition(".")[0].removesuffix("/__init__").split("/")[-2:])
        return any(f"/{tail}/" in f"/{spelt}/" for spelt in self._spelt)

    def _passage_score(self, passage: Passage, lines: list[str]) -> float:
        text = "\n".join(lines[passage.lines.start : passage.lines.stop])
        uses = _counts(text, self._weights)
        used = sum(self._weights[word] * _saturated(times, len(text), 1000) for word, times in uses.items())
        owner = None if passage.owner is None else DEFINITION.match(lines[passage.owner])
        return (
            used
            + _DEFINES * self._weights.get(passage.name, 0)
            + self._weights.get(owner[2] if owner else "", 0)
        )


def _passages(path: str, lines: list[str]) -> Iterator[Passage]:
    """The first is what comes before any definition, and may be empty."""
    starts: list[tuple[int, str, int | None]] = [(0, "", None)]
    owner = None
    for number, line in enumerate(lines):
        if found := DEFINITION.match(line):
            first = number
            while first > starts[-1][0] and lines[first - 1].lstrip().startswith(("@", "#", "//")):
                first -= 1
            starts.append((first, found[2], owner if found[1] else None))
            owner = owner if found[1] else number
    for (start, name, within), (end, _, _) in pairwise([*starts, (len(lines), "", None)]):
        for at in range(start, max(end, 1), _PASSAGE_LINES):
            yield Passage(path, range(at, min(at + _PASSAGE_LINES, end)), name, within)


def _counts(text: str, asked: Mapping[str, float]) -> Counter[str]:
    return Counter(filter(asked.__contains__, _WORD.findall(text)))


def _saturated(times: int, chars: int, usual_chars: int) -> float:
    """As in BM25: a word's tenth use adds little, and a long text holds more words by chance."""
    return 2.2 * times / (times + 0.3 + 0.9 * chars / usual_chars)


def _parts_of(path: str) -> set[str]:
    return {part.lower().removesuffix("s") for part in _PART.findall(path.rpartition(".")[0])}
